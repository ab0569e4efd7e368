"""The tokens that a checkpoint adds to its vocabulary. Four files may list them, and each overrides the one before."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenizers import AddedToken

from ..checkpoint import Settings, read_optional_json
from .classes import sentinels

_ROLES = tuple(f"{role}_token" for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"))
_FLAGS = "content", "single_word", "lstrip", "rstrip", "normalized", "special"


def _token(saved: str | Mapping[str, Any], **flags: bool) -> AddedToken:
    fields = {"content": saved} if isinstance(saved, str) else {name: saved[name] for name in _FLAGS if name in saved}
    return AddedToken(**fields | flags)


def read_options(folder: Path) -> dict[str, Any]:
    """tokenizer_config.json, with each special token as an AddedToken. Old folders keep those in a file apart."""
    options = read_optional_json(folder / "tokenizer_config.json")
    if "added_tokens_decoder" not in options:
        options |= read_optional_json(folder / "special_tokens_map.json")
    extra = options.get("extra_special_tokens") or options.get("additional_special_tokens") or []
    if isinstance(extra, dict):
        options, extra = options | extra, options.get("additional_special_tokens") or []
    named = {
        name: value for name, value in options.items() if name.endswith("_token") and isinstance(value, str | dict)
    }
    options |= {name: _token(value, special=True) for name, value in named.items()}
    return options | {"extra_special_tokens": [_token(each, special=True) for each in extra]}


def added_tokens(
    folder: Path, options: Settings, saved: Mapping[str, Any], reserved: Mapping[str, bool]
) -> list[AddedToken]:
    """In the order that numbers the new ones. `saved` is tokenizer.json, and `reserved` come from SentencePiece."""
    roles = [*_ROLES, *(name for name, value in options.values.items() if isinstance(value, AddedToken))]
    named = [options.get(role) for role in roles if options.get(role)]
    named = [_token(each, special=True) if isinstance(each, str) else each for each in named]
    extra = (
        options.get("extra_special_tokens")
        or options.get("usual_extra_tokens")
        or [_token(piece, special=flag, normalized=False) for piece, flag in reserved.items()]
    )
    extra = [*extra, *(_token(each, special=True) for each in sentinels(options))]

    if "added_tokens_decoder" in options.values:
        by_id = {int(id_): _token(each) for id_, each in options.get("added_tokens_decoder", {}).items()}
    else:
        special = set(map(str, [*named, *extra]))
        listed = read_optional_json(folder / "added_tokens.json")
        by_id = {id_: _token(text, special=text in special) for text, id_ in listed.items()}
        by_id |= {each["id"]: _token(each) for each in saved.get("added_tokens", ())}

    tokens = {str(token): token for _, token in sorted(by_id.items())}
    tokens |= {str(token): token for token in dict.fromkeys(named) if str(token) not in tokens}
    for token in named:
        tokens[str(token)].special = True
    for token in extra:
        tokens.setdefault(str(token), token)
    if options.get("plain_special_tokens"):
        tokens |= {str(token): _token(str(token), special=True) for token in (*named, *extra)}
    return list(tokens.values())
