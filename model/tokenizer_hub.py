"""The tokenizers of Hugging Face checkpoints, run by `tokenizers` or `sentencepiece`."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import regex
import tokenizers
from sentencepiece import SentencePieceProcessor
from tokenizers import AddedToken, normalizers, pre_tokenizers, processors
from tokenizers.implementations import BertWordPieceTokenizer, ByteLevelBPETokenizer

from .checkpoint import damaged, read_json, read_optional_json
from .encoding import Piece
from .errors import LoadError
from .tokenizer import Tokenizer
from .words import Span

# Any one of these sets is a whole tokenizer. In order of preference.
_FILE_SETS = (
    ("tokenizer.json",),
    ("source.spm", "target.spm", "vocab.json"),
    ("vocab.txt",),
    ("vocab.json", "merges.txt"),
)
_OPTIONAL_FILES = ("tokenizer_config.json", "target_vocab.json")


class FastTokenizer(Tokenizer):
    def __init__(self, backend: tokenizers.Tokenizer, use_segments: bool) -> None:
        backend.no_truncation()  # some checkpoints ask for a silent cut
        backend.no_padding()
        self.backend, self.use_segments = backend, use_segments
        self._specials = {
            id_: token.content for id_, token in backend.get_added_tokens_decoder().items() if token.special
        }
        self.special_tokens = frozenset(self._specials.values())
        self.mask_token = next(
            (token for token in ("[MASK]", "<mask>", "<extra_id_0>") if token in self.special_tokens), None
        )
        self._unknown_ids = {id_ for id_, token in self._specials.items() if token in ("[UNK]", "<unk>")}

    def split(self, texts: Sequence[str], words: Sequence[Sequence[Span]]) -> list[Piece]:
        encoded = self.backend.encode(texts[0], texts[1] if len(texts) > 1 else None)
        pieces, part = [], 0
        rows = encoded.ids, encoded.offsets, encoded.sequence_ids, encoded.type_ids, encoded.special_tokens_mask
        for id_, span, sequence, segment, added in zip(*rows, strict=True):
            part = part if added else sequence or 0
            unknown = id_ in self._unknown_ids
            special = bool(added) or (id_ in self._specials and not unknown)
            place = None if added else span
            pieces.append(
                Piece(id_, self.spelling(id_), place, part, segment if self.use_segments else 0, special, unknown)
            )
        return pieces

    def decode(self, ids: Sequence[int], keep_special: bool = False) -> str:
        # T5 answers a masked text with sentinels, which are part of its answer.
        kept = [id_ for id_ in ids if keep_special or self._specials.get(id_, "<extra_id_").startswith("<extra_id_")]
        return self.backend.decode(kept, skip_special_tokens=False)

    def spelling(self, token_id: int) -> str:
        return self.backend.id_to_token(token_id) or f"<unused {token_id}>"


class MarianTokenizer(Tokenizer):
    """SentencePiece splits the text, and a separate vocabulary numbers the pieces."""

    def __init__(self, model_file: Path, vocabulary: dict[str, int]) -> None:
        try:
            self.processor = SentencePieceProcessor(model_file=str(model_file))
        except (RuntimeError, OSError) as error:
            raise damaged(model_file, error) from None
        self.ids = vocabulary
        self.spellings = {id_: piece for piece, id_ in vocabulary.items()}
        self.special_tokens = frozenset(
            {"</s>", "<pad>", "<unk>", *(piece for piece in vocabulary if piece.startswith(">>"))}
        )
        self._typed_special = regex.compile(f"({'|'.join(map(regex.escape, sorted(self.special_tokens)))})")

    def split(self, texts: Sequence[str], words: Sequence[Sequence[Span]]) -> list[Piece]:
        pieces, start = [], 0
        for chunk in self._typed_special.split(texts[0]):
            if chunk in self.special_tokens:
                pieces.append(Piece(self.ids[chunk], chunk, (start, start + len(chunk)), special=True))
            else:
                split = self.processor.encode(chunk, return_type="offset_mapping")
                for piece, (low, high) in zip(split["pieces"], split["offsets"], strict=True):
                    id_ = self.ids.get(piece, self.ids["<unk>"])
                    pieces.append(
                        Piece(id_, self.spelling(id_), (start + low, start + high), unknown=piece not in self.ids)
                    )
            start += len(chunk)
        return [*pieces, Piece(self.ids["</s>"], "</s>", special=True)]

    def decode(self, ids: Sequence[int], keep_special: bool = False) -> str:
        pieces = (piece for piece in map(self.spelling, ids) if keep_special or piece not in self.special_tokens)
        return "".join(pieces).replace("▁", " ").lstrip()

    def spelling(self, token_id: int) -> str:
        return self.spellings.get(token_id, "<unk>")


def tokenizer_files(files: Collection[str], where: object) -> list[str]:
    for required in _FILE_SETS:
        if all(name in files for name in required):
            return [*required, *(name for name in _OPTIONAL_FILES if name in files)]
    raise LoadError(
        f"{where} has no tokenizer.json. Save the tokenizer beside the model with tokenizer.save_pretrained()."
    )


def load_tokenizers(folder: Path, family: str) -> tuple[Tokenizer, Tokenizer]:
    """Return the tokenizers of the input and of the target, which are one but in Marian."""
    main_file = folder / tokenizer_files([path.name for path in folder.iterdir()], folder)[0]
    options = read_optional_json(folder / "tokenizer_config.json")
    if main_file.suffix == ".spm":
        source = read_json(folder / "vocab.json")
        target = read_json(folder / "target_vocab.json") if options.get("separate_vocabs") else source
        return MarianTokenizer(main_file, source), MarianTokenizer(folder / "target.spm", target)
    try:
        backend = _backend(main_file, family)
    except Exception as error:  # `tokenizers` raises bare Exception
        raise damaged(main_file, error) from None
    _apply_options(backend, options)
    tokenizer = FastTokenizer(backend, use_segments=family in ("bert", "albert"))
    return tokenizer, tokenizer


def _backend(path: Path, family: str) -> tokenizers.Tokenizer:
    if path.name == "tokenizer.json":
        return tokenizers.Tokenizer.from_file(str(path))
    if path.name == "vocab.txt":
        return tokenizers.Tokenizer.from_str(BertWordPieceTokenizer(str(path)).to_str())
    backend = tokenizers.Tokenizer.from_str(
        ByteLevelBPETokenizer(str(path), str(path.with_name("merges.txt"))).to_str()
    )
    specials = "<|endoftext|>", "<s>", "</s>", "<pad>", "<unk>", "<mask>"
    known = (token for token in specials if backend.token_to_id(token) is not None)
    backend.add_special_tokens([AddedToken(token, lstrip=token == "<mask>", special=True) for token in known])
    if family in ("roberta", "bart"):
        end, start = ((token, backend.get_vocab()[token]) for token in ("</s>", "<s>"))
        backend.post_processor = processors.RobertaProcessing(end, start, add_prefix_space=False)
    return backend


def _apply_options(backend: tokenizers.Tokenizer, options: dict[str, Any]) -> None:
    """As in `transformers`, tokenizer_config.json overrides the saved pipeline, and some classes fix how text is cut."""
    kind = str(options.get("tokenizer_class")).removesuffix("Fast")
    if kind == "GPT2Tokenizer":
        backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    if kind == "T5Tokenizer":
        backend.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()])
    if isinstance(backend.normalizer, normalizers.BertNormalizer):
        fields = {
            "do_lower_case": "lowercase",
            "tokenize_chinese_chars": "handle_chinese_chars",
            "strip_accents": "strip_accents",
        }
        for option, field in fields.items():
            if option in options:
                setattr(backend.normalizer, field, options[option])
    if isinstance(backend.pre_tokenizer, pre_tokenizers.ByteLevel) and "add_prefix_space" in options:
        backend.pre_tokenizer.add_prefix_space = bool(options["add_prefix_space"])
