"""Reading a vocabulary from each kind of file that holds one."""

from base64 import b64decode
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sentencepiece import SentencePieceProcessor
from tokenizers import models

from ..checkpoint import damaged


@dataclass
class Vocabulary:
    kind: str  # WordPiece, BPE or Unigram
    pieces: Any  # their ids; for Unigram, a list of (piece, score)
    merges: list[tuple[str, str]] = field(default_factory=list)
    character_map: bytes | None = None  # SentencePiece's normalisation
    reserved: dict[str, bool] = field(default_factory=dict)  # pieces that are never split, and if each is special


def from_tokenizer_json(saved: dict[str, Any]) -> Vocabulary:
    model, normalizer = saved["model"], saved.get("normalizer") or {}
    steps = normalizer.get("normalizers", [normalizer])
    maps = [b64decode(step["precompiled_charsmap"]) for step in steps if step.get("precompiled_charsmap")]
    if isinstance(model["vocab"], list):
        return Vocabulary("Unigram", list(map(tuple, model["vocab"])), character_map=next(iter(maps), None))
    merges: list[Any] = [tuple(each.split(" ") if isinstance(each, str) else each) for each in model.get("merges", ())]
    kind = model.get("type") or ("BPE" if "merges" in model else "WordPiece")  # old files don't say
    return Vocabulary(kind, model["vocab"], merges)


def from_word_list(path: Path) -> Vocabulary:
    lines = path.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
    return Vocabulary("WordPiece", {line.rstrip(): id_ for id_, line in enumerate(lines)})


def from_merges(path: Path) -> Vocabulary:
    return Vocabulary("BPE", *models.BPE.read_file(str(path), str(path.with_name("merges.txt"))))


def read_sentencepiece(path: Path) -> SentencePieceProcessor:
    try:
        return SentencePieceProcessor(model_file=str(path))
    except (RuntimeError, OSError) as error:
        raise damaged(path, error) from None


def from_sentencepiece(path: Path) -> Vocabulary:
    from sentencepiece import sentencepiece_model_pb2 as format_  # slow to import

    proto = format_.ModelProto.FromString(read_sentencepiece(path).serialized_model_proto())
    piece_kinds = format_.ModelProto.SentencePiece
    special = {each.piece: True for each in proto.pieces if each.type == piece_kinds.CONTROL}
    if proto.trainer_spec.model_type == format_.TrainerSpec.UNIGRAM:
        scored = [(each.piece, each.score) for each in proto.pieces]
        return Vocabulary("Unigram", scored, character_map=proto.normalizer_spec.precompiled_charsmap, reserved=special)
    ids = {each.piece: id_ for id_, each in enumerate(proto.pieces)}
    whole = {each.piece: False for each in proto.pieces if each.type == piece_kinds.USER_DEFINED}
    # SentencePiece joins any two pieces that make a third, and makes the earliest in the vocabulary first.
    halves = ((piece[:at], piece[at:]) for piece in ids for at in range(1, len(piece)))
    return Vocabulary("BPE", ids, [(a, b) for a, b in halves if a in ids and b in ids], reserved=whole | special)
