"""Charts whose cells, bars or points are heads. In the app, a click on one chooses that head."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch
from torch import Tensor

from ..language import joined, msg
from ..model.sites import Head, named_at
from .axes import Axis, layer_axis, with_key
from .charts import Frame, Heatmap, Ranking
from .marks import OFF_SIGN, HeadMarks, clickable, crosses, row_frame
from .scatter import HeadScatter

__all__ = ["HeadChart", "HeadMap", "HeadMarks", "HeadRanking", "HeadScatter", "head_map", "head_maps", "head_ranking"]

_HALO = {"color": "white", "width": 6}  # so that the frame shows on an orange cell


@dataclass(frozen=True, eq=False, kw_only=True)
class HeadMap(Heatmap):
    heads: tuple[Head, ...]  # row by row
    marks: HeadMarks = field(default_factory=HeadMarks)

    def without(self, absent: Collection[Head]) -> "HeadMap":
        """Blank the rows of the layers that have no attention, and say so beside them."""
        gaps = torch.tensor([head in absent for head in self.heads]).view(self.values.shape)
        names = [msg("{layer} (no attention)", layer=at) if row.all() else str(at) for at, row in enumerate(gaps)]
        return replace(self, values=self.values.masked_fill(gaps, torch.nan), y=self.y._replace(labels=names))

    def plotly(self) -> dict[str, Any]:
        spec = super().plotly()
        cells = spec["data"][0]
        cells |= clickable("cells", self.heads, self.marks)
        chosen, off = self.marks.among(self.heads)
        width = self.values.shape[1]
        if chosen is not None:
            row, column = divmod(chosen, width)
            frame = Frame((row, row + 1), (column, column + 1)).shape()
            spec["layout"]["shapes"] += [frame | {"line": _HALO}, frame]
        if not off:
            return spec
        return with_key(spec, crosses([cells["x"][at % width] for at in off], [cells["y"][at // width] for at in off]))


@dataclass(frozen=True, eq=False, kw_only=True)
class HeadRanking(Ranking):
    heads: tuple[Head, ...]  # in the order of the rows
    marks: HeadMarks = field(default_factory=HeadMarks)

    def without(self, absent: Collection[Head]) -> "HeadRanking":
        kept = [at for at, head in enumerate(self.heads) if head not in absent]
        errors = self.errors and [self.errors[at] for at in kept]
        return replace(
            self, rows=[self.rows[at] for at in kept], heads=tuple(self.heads[at] for at in kept), errors=errors
        )

    def labels(self) -> list[str]:
        labelled = zip(self.heads, super().labels(), strict=True)
        return [joined(" ", [OFF_SIGN, label]) if head in self.marks.off else label for head, label in labelled]

    def plotly(self) -> dict[str, Any]:
        spec = super().plotly()
        bars = spec["data"][0]
        bars |= clickable("rows", self.heads, self.marks)
        chosen, off = self.marks.among(self.heads)
        if chosen is not None:
            spec["layout"].setdefault("shapes", []).append(row_frame(chosen))
        return with_key(spec, crosses([None], [None])) if off else spec  # the signs themselves are in the labels


HeadChart = HeadMap | HeadRanking | HeadScatter


def head_map(values: Tensor, quantity: str, site: str = "self", signed: bool = False) -> HeadMap:
    """A number for every head, laid out like the explorer's grid."""
    return head_maps({site: values}, quantity, signed)


def head_maps(by_site: Mapping[str, Tensor], quantity: str, signed: bool = False) -> HeadMap:
    """The heads of sites that share their layers, side by side."""
    columns = [(site, head) for site, values in by_site.items() for head in range(values.shape[1])]
    names = [named_at(site, str(head)) if site == "cross" and len(by_site) > 1 else str(head) for site, head in columns]
    beside = torch.cat(list(by_site.values()), dim=1)
    heads = tuple(Head(layer, head, site) for layer in range(len(beside)) for site, head in columns)
    axes = Axis(msg("head"), names), layer_axis(len(beside))
    return HeadMap(beside, *axes, quantity, "signed" if signed else "plain", heads=heads)


def head_ranking(
    rows: Sequence[tuple[Head, float]],
    quantity: str,
    digits: int = 3,
    baseline: tuple[str, float] | None = None,
    errors: Sequence[float] | None = None,
) -> HeadRanking:
    """A bar for each head, in the given order."""
    named = [(str(head), value) for head, value in rows]
    return HeadRanking(named, msg("head"), quantity, digits, baseline, errors, heads=tuple(head for head, _ in rows))
