"""How each head of a model that Headscope trained came by its pattern: seeded, taught or free."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from .sites import Head, parse_head

TREES = "trees"


class Seeded(NamedTuple):
    """It started out looking at a neighbour, and was then free to change."""

    offset: int


class Taught(NamedTuple):
    """Training pulled its attention towards a target."""

    teacher: str  # a model's name, or TREES
    source: str  # that model's head, or a relation in the trees


Origins = Mapping[Head, Seeded | Taught]  # the heads that it leaves out were free


def seeded_heads(n_layers: int, taught: Collection[Head] = ()) -> dict[Head, Seeded]:
    """Those of a new parser's encoder."""
    offsets = {
        Head(layer, head): offset
        for layer in range(n_layers)
        for head, offset in enumerate((-1, 1, -2, 2) if layer < 2 else (-1, 1))
    }
    return {head: Seeded(offset) for head, offset in offsets.items() if head not in taught}


def write_origins(origins: Origins) -> dict[str, Any]:
    return {str(head): origins[head]._asdict() for head in sorted(origins)}


def read_origins(stored: Mapping[str, Any] | None, n_layers: int) -> Origins:
    """The first release recorded none, and seeded every encoder alike."""
    if stored is None:
        return seeded_heads(n_layers)
    return {parse_head(head): Seeded(**how) if "offset" in how else Taught(**how) for head, how in stored.items()}
