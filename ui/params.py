"""Everything that makes a view, as it is written in a link or a lesson. docs/links.md lists these names."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..analysis.heads import HEAD_SCORES
from ..analysis.readings import READINGS
from ..model.catalogue import BUNDLED, canonical
from ..model.experiment import PARTS, Layer, Link
from ..model.sites import SITES, parse_head
from ..syntax.tree import Bracket
from ..viz.payload import MAX_OVERLAY
from ..viz.trees import bracket_key

FIRST_SENTENCE = "The little girl who found the key opened the garden door."


class Param(NamedTuple):
    default: Any
    read: Callable[[str], Any] = str  # raises ValueError for a bad value
    write: Callable[[Any], str] = str


def _choice(options: Iterable[str], default: str | None = None) -> Param:
    allowed = list(options)

    def read(text: str) -> str:
        if text not in allowed:
            raise ValueError(f"it must be one of {', '.join(filter(None, allowed))}")
        return text

    return Param(allowed[0] if default is None else default, read)


def _number(default: float | None, least: float = 0, most: float = 100_000, kind: type = int) -> Param:
    def read(text: str) -> float:
        if not re.fullmatch(r"[0-9]{1,9}" + r"(\.[0-9]+)?" * (kind is float), text) or not least <= kind(text) <= most:
            raise ValueError(f"it must be a {'whole ' * (kind is int)}number from {least} to {most:,}")
        return kind(text)

    return Param(default, read)


def _flag() -> Param:
    return Param(False, lambda text: _choice("01").read(text) == "1", lambda value: str(int(value)))


def _list(read: Callable[[str], Any], write: Callable[[Any], str] = str, most: int = 2000, default: Any = ()) -> Param:
    def read_all(text: str) -> tuple[Any, ...]:
        parts = text.split(",") if text else []
        if len(parts) > most:
            raise ValueError(f"it may list at most {most}")
        return tuple(dict.fromkeys(map(read, parts)))

    return Param(default, read_all, lambda values: ",".join(map(write, values)))


def _matched(pattern: str, text: str, example: str) -> re.Match[str]:
    match = re.fullmatch(pattern, text.strip())
    if not match:
        raise ValueError(f"it must look like {example}")
    return match


def _layer(text: str) -> Layer:
    site, layer = _matched(r"(?:(decoder|cross) )?(\d{1,4})", text, "3").groups()
    return Layer(int(layer), site or "self")


def _link(text: str) -> Link:
    site, query, key = _matched(r"(?:(decoder|cross) )?(\d{1,6})-(\d{1,6})", text, "5-2").groups()
    return Link(int(query), int(key), site or "self")


def _link_text(link: Link) -> str:
    return f"{link.site} {link.query}-{link.key}".removeprefix("self ")


def _bracket(text: str) -> Bracket:
    label, start, end = _matched(r"(\S+):(\d{1,4})-(\d{1,4})", text, "NP:0-2").groups()
    return Bracket(label, int(start), int(end))


PARAMS: dict[str, Param] = {
    "model": Param(BUNDLED, lambda text: canonical(text.strip()) or BUNDLED),
    "text": Param(FIRST_SENTENCE),
    "pair": Param(""),
    "target": Param(""),
    # The selection
    "site": _choice(SITES),
    "layer": _number(2),
    "head": _number(1),
    "mean": _flag(),
    "overlay": _list(parse_head, most=MAX_OVERLAY),
    "token": _number(None),
    "key": _number(None),
    # Attention
    "reading": _choice(READINGS),
    "unit": _choice(["piece", "word"]),
    "special": _choice(["shown", "renormalised", "hidden"]),
    "score": _choice(["", *HEAD_SCORES, "link"]),
    "grid": _choice(["sort", "colour"]),
    # The experiment
    "ablate": _list(parse_head),
    "ablate_attention": _list(_layer),
    "ablate_mlp": _list(_layer),
    "by": _choice(["zero", "mean"]),
    "block": _list(_link, _link_text, most=50),
    "off": _list(_choice(PARTS).read),
    # Positions, the residual stream and the block
    "positions": _choice(["model", "sandbox"]),
    "dimensions": _list(_number(0).read, most=6, default=None),
    "table": _choice(["start", "whole"]),
    "base": _number(10000, 2, 1_000_000),
    "width": _number(64, 2, 512),
    "residual": _choice(["norms", "writes", "cosines"]),
    "step": Param("X"),
    "position": _number(None),
    # Syntax and treebanks
    "syntax": _choice(["tree", "runners", "layers", "induced", "arcs", "gold"]),
    "sentence": _number(0),
    "phrase": Param(None, _bracket, bracket_key),
    "rank": _number(0),
    "tree_heads": _list(parse_head, default=None),
    "bias": _number(None, 0, 3, float),
    "gold": Param(""),
    "label": Param("all"),
    "direction": _choice(["dependent", "head"]),
    "survey_bias": _number(0.0, 0, 3, float),
    # Experiments
    "experiment": _choice(["heads", "compare", "patch", "order"]),
    "watch": Param(""),
    "versus": Param(""),
    "other": Param(""),
    "other_model": Param("", lambda text: canonical(text.strip())),
    "other_layer": _number(0),
    "other_head": _number(0),
    "shuffle": _number(0),
    # Lessons
    "lesson": Param(""),
    "slide": _number(0),
    "language": _choice(["en", "zh"]),
    "present": _flag(),
}
EXPERIMENT = ("ablate", "ablate_attention", "ablate_mlp", "by", "block", "off")
LESSON = ("lesson", "slide", "language", "present")
# These point into one text, or into one model, so a new one resets them.
OF_THE_TEXT = ("token", "key", "block", "position", "sentence", "phrase", "rank")
OF_THE_MODEL = (
    *OF_THE_TEXT,
    "site",
    "overlay",
    "ablate",
    "ablate_attention",
    "ablate_mlp",
    "tree_heads",
    "bias",
    "dimensions",
)
