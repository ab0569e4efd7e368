"""A checkpoint's tokenizer: one that gives the same ids as `transformers`, or a refusal that names the cause."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import tokenizers
from tokenizers.processors import TemplateProcessing

from ...language import msg
from ..chat import ChatTemplate
from ..checkpoint import Settings, damaged, read_json, read_optional_json
from ..errors import LoadError
from . import marian, vocabularies
from .added import added_tokens, read_options
from .classes import ALWAYS_AS_SAVED, AS_SAVED, CLASSES, FAMILY_CLASSES, MARIAN, TokenizerClass
from .fast import FastTokenizer
from .tokenizer import Tokenizer
from .vocabularies import Vocabulary

WHOLE = "tokenizer.json"
SETTINGS_FILES = "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "chat_template.jinja"
_MARIAN_FILES = "source.spm", "target.spm", "vocab.json"
# Of the tokenizers that only `transformers` runs.
_OTHER_FILES = "spm.model", "sentencepiece.model", "tekken.json", "vocab-src.json", "vocab-tgt.json", "emoji.json"
_CLASS_FILES = (name for each in CLASSES.values() for name in each.files)
VOCABULARY_FILES = {"target_vocab.json", *_MARIAN_FILES, *_CLASS_FILES, *_OTHER_FILES}
_READERS = {
    ".txt": vocabularies.from_word_list,
    ".json": vocabularies.from_merges,
    ".model": vocabularies.from_sentencepiece,
}


def tokenizer_files(files: Collection[str], where: object) -> list[str]:
    """Those of a checkpoint's files that its tokenizer may need."""
    if WHOLE not in files and "bpe.codes" in files:
        raise LoadError(
            msg(
                "{where} has a fastBPE tokenizer (bpe.codes), as PhoBERT and BERTweet do, which Headscope doesn't support.",
                where=where,
            )
        )
    vocabulary = [WHOLE] if WHOLE in files else sorted(VOCABULARY_FILES.intersection(files))
    if not vocabulary:
        raise _missing(where, WHOLE)
    return [*vocabulary, *(name for name in SETTINGS_FILES if name in files)]


def _missing(where: object, name: str) -> LoadError:
    return LoadError(
        msg(
            "{where} has no {name}. Save the tokenizer beside the model with tokenizer.save_pretrained().",
            where=where,
            name=name,
        )
    )


def load_tokenizers(folder: Path, config: Settings, as_saved: bool = False) -> tuple[Tokenizer, Tokenizer]:
    """The tokenizers of the input and of the target, which are one but in Marian.

    `as_saved` trusts tokenizer.json over the class's defaults, for a folder whose settings may be missing.
    """
    files = tokenizer_files([path.name for path in folder.iterdir()], folder)
    try:
        options = Settings(read_options(folder), "tokenizer_config.json")
        for field in "auto_map", "init_inputs", "fast_tokenizer_files", "fix_mistral_regex", "sp_model_kwargs":
            options.only(field, {}, [], False)
        saved = read_optional_json(folder / WHOLE)
        name = AS_SAVED[0] if as_saved else _class_name(options, config, saved)
        if name == MARIAN:
            return _marian(folder, options)
        tokenizer = _fast(folder, name, options, saved, config.get("model_type") in ("bert", "albert", "electra"))
    except LoadError:
        raise
    except Exception as error:  # `tokenizers` raises bare Exception
        raise damaged(folder / files[0], error) from None
    return tokenizer, tokenizer


def _class_name(options: Settings, config: Settings, saved: dict[str, Any]) -> str:
    family = config.get("model_type")
    if family in ALWAYS_AS_SAVED:
        return AS_SAVED[0]
    named = str(options.get("tokenizer_class", config.get("tokenizer_class", ""))).removesuffix("Fast")
    if named and named not in (*CLASSES, *AS_SAVED, MARIAN):
        known = ", ".join([*CLASSES, MARIAN, "PreTrainedTokenizerFast"])
        raise LoadError(
            msg(
                "Headscope doesn't support the tokenizer {named}, and would misread text. It has {known}.",
                named=named[:80],
                known=known,
            )
        )
    # `transformers` knows these two names to be wrong on the hub.
    if family == "qwen2":
        named = ""
    if named == "LlamaTokenizer" and "'ByteLevel'" in str([saved.get("pre_tokenizer"), saved.get("decoder")]):
        return AS_SAVED[0]
    usual = FAMILY_CLASSES.get(family, AS_SAVED[0])
    fits = not saved or (usual in CLASSES and CLASSES[usual].kind == vocabularies.from_tokenizer_json(saved).kind)
    return named or (usual if fits else AS_SAVED[0])


def _require(folder: Path, files: Collection[str], name: str) -> None:
    if absent := [file for file in files if not (folder / file).exists()]:
        raise _missing(folder, msg("{file}, which its {tokenizer} needs", file=absent[0], tokenizer=name))


def _marian(folder: Path, options: Settings) -> tuple[Tokenizer, Tokenizer]:
    _require(folder, _MARIAN_FILES, MARIAN)
    known = set(marian.SPECIAL_TOKENS.values())
    if others := [str(token) for token in added_tokens(folder, options, {}, {}) if str(token) not in known]:
        raise LoadError(
            msg(
                "Headscope doesn't support added tokens in a {marian}, and this one adds {others!r}.",
                marian=MARIAN,
                others=others[0],
            )
        )
    source = read_json(folder / "vocab.json")
    target = read_json(folder / "target_vocab.json") if options.get("separate_vocabs") else source
    return marian.MarianTokenizer(folder / "source.spm", source), marian.MarianTokenizer(folder / "target.spm", target)


def _fast(folder: Path, name: str, options: Settings, saved: dict[str, Any], has_segments: bool) -> FastTokenizer:
    reserved: dict[str, bool] = {}
    start = str(options.get("bos_token", ""))  # a class's default may be a token that the model never met
    if name in AS_SAVED:
        _require(folder, [WHOLE], "tokenizer")
        backend = tokenizers.Tokenizer.from_str(json.dumps(saved))
    else:
        kind = CLASSES[name]
        options = Settings({**kind.defaults, **options.values}, options.file)
        vocabulary = _vocabulary(folder, name, options, saved)
        backend, reserved = kind.build(vocabulary, options), vocabulary.reserved
    backend.add_tokens(added_tokens(folder, options, saved, reserved))
    if name not in AS_SAVED:
        backend.post_processor = _frames(backend, CLASSES[name], options, saved)
    backend.encode_special_tokens = options.get("split_special_tokens", False)

    segments = has_segments and "token_type_ids" in options.get("model_input_names", ["token_type_ids"])
    mask, unknown, end = (str(options.get(f"{role}_token", "")) for role in ("mask", "unk", "eos"))
    unknowns = "[UNK]", "<unk>", "" if unknown == end else unknown  # GPT-2 has none, and names its end token
    tokenizer = FastTokenizer(backend, segments, (mask, "[MASK]", "<mask>", "<extra_id_0>"), unknowns)
    tokenizer.start_token = start or None
    tokenizer.end_token = end or None
    tokenizer.chat_template = _chat_template(folder / SETTINGS_FILES[-1], options)
    return tokenizer


def _chat_template(path: Path, options: Settings) -> ChatTemplate | None:
    source = path.read_text(encoding="utf-8-sig") if path.exists() else options.get("chat_template")
    if isinstance(source, list):
        source = next((each["template"] for each in source if each["name"] == "default"), None)
    named = {name: value for name, value in options.values.items() if name.endswith("_token")}
    tokens = {name: str(value) for name, value in named.items() if isinstance(value, str | tokenizers.AddedToken)}
    return ChatTemplate(source, tokens) if source else None


def _vocabulary(folder: Path, name: str, options: Settings, saved: dict[str, Any]) -> Vocabulary:
    kind = CLASSES[name]
    if saved:
        vocabulary = vocabularies.from_tokenizer_json(saved)
    else:
        _require(folder, kind.files, name)
        path = folder / kind.files[0]
        vocabulary = _READERS[path.suffix](path)
    if vocabulary.kind != kind.kind:
        raise LoadError(
            msg(
                "{folder} has a {found} vocabulary, and its {name} needs a {needed} one.",
                folder=folder,
                found=vocabulary.kind,
                name=name,
                needed=kind.kind,
            )
        )
    if kind.renumber and not saved:
        vocabulary.pieces = kind.renumber(vocabulary.pieces, options)
    return vocabulary


def _frames(backend: tokenizers.Tokenizer, kind: TokenizerClass, options: Settings, saved: dict[str, Any]) -> Any:
    """What adds the special tokens round a text."""
    if kind.keeps_saved_frames and saved.get("post_processor"):
        bare = {"model": {"type": "BPE", "vocab": {}, "merges": []}, "post_processor": saved["post_processor"]}
        return tokenizers.Tokenizer.from_str(json.dumps(bare)).post_processor
    tokens = {role: str(token) for role in ("bos", "eos", "cls", "sep") if (token := options.get(f"{role}_token"))}
    if kind.frames:
        one, pair = kind.frames
    else:  # beside a tokenizer.json, `transformers` ignores these two settings
        start, end = (
            role if role in tokens and options.get(f"add_{role}_token") and not saved else "" for role in ("bos", "eos")
        )
        one, pair = f"{start} $A {end}", f"{start} $A {end} {start} $B {end}"
    used = [{"id": role, "ids": [backend.token_to_id(token)], "tokens": [token]} for role, token in tokens.items()]
    return TemplateProcessing(one.split(), pair.split(), used)
