"""The bytes that feed the explorer: a JSON header, then typed arrays.

The first picture needs only the bulk (labels and thumbnails) and the focus (the selection, and its heads in full).
The detail (every head in full) is much larger, so in the app it follows on its own.
The bulk and the focus are in the language that is being drawn in. The thumbnails and the detail suit every language.
"""

import json
import math
import struct
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..analysis.maps import AttentionMaps
from ..analysis.readings import SHARES
from ..analysis.ticks import tick_at
from ..language import current_language
from ..model.passages import PASSAGE_UNITS
from .axes import COLOURS
from .labels import explorer_labels, worded

EXACT_VALUES = 400_000  # up to here every head goes as float32
APP_VALUES = 2_500_000  # up to here every head goes in 16 bits; past it the app sends heads when they are picked
MAX_OVERLAY = len(COLOURS) - 1
_THUMBNAIL = 40
_LINKING_HEADS = 4
_MASKED_BYTE, _MASKED_CODE = 255, 65535


@dataclass(frozen=True)
class Selection:
    layer: int = 0
    head: int = 0
    mean: bool = False  # show the layer's mean instead of the head
    overlay: tuple[tuple[int, int], ...] = ()
    token: int | None = None  # pinned, by token position
    key: int | None = None


@dataclass(frozen=True, eq=False)
class GridScores:
    """A number for each head, to colour or sort the grid by. It is -inf where a window masks what is scored."""

    title: str
    values: Tensor
    sort: bool


def _pack(header: dict[str, Any], arrays: Mapping[str, Tensor]) -> bytes:
    blobs, places, offset = [], {}, 0
    for name, array in arrays.items():
        blob = array.contiguous().numpy().tobytes()
        places[name] = [str(array.dtype).removeprefix("torch."), offset, array.numel()]
        blobs += [blob, bytes(-len(blob) % 4)]  # typed arrays must start on a multiple of their size
        offset += len(blob) + -len(blob) % 4
    text = json.dumps({**worded(header), "arrays": places, "arrayBytes": offset}).encode()
    text += b" " * (-len(text) % 4)
    return b"".join([struct.pack("<I", len(text)), text, *blobs])


def _hidden(values: Tensor, masks: Tensor) -> Tensor:
    """Masked cells as -inf, whatever the reading."""
    return values.masked_fill(masks, -torch.inf) if masks.any() else values


def _ranges(maps: AttentionMaps, values: Tensor) -> tuple[Tensor, Tensor]:
    """Each head's lowest and highest value. Only scores can be negative."""
    high = values.amax((2, 3), keepdim=True)
    if maps.reading != "scores":
        return torch.zeros_like(high), high
    return torch.stack([layer.nan_to_num(neginf=torch.inf).amin((1, 2), keepdim=True) for layer in values]), high


def thumbnails(maps: AttentionMaps) -> Tensor:
    values = maps.values.float()
    shade = pooled = _hidden(_pooled(_pooled(values).mT).mT, ~_pooled(_pooled(~maps.masks[:, None]).mT).mT)
    if maps.reading not in SHARES:
        low, high = _ranges(maps, values)
        shade = (pooled - low) / (high - low).clamp(min=1e-30)
    shade = shade.clamp(0, 1) ** (1 if maps.reading == "scores" else 0.5)
    return shade.mul_(254).round_().masked_fill_(pooled.isneginf(), _MASKED_BYTE).to(torch.uint8)


def _pooled(values: Tensor) -> Tensor:
    """The maximum over bands of rows, which keeps a sharp head visible.

    NumPy does this on one thread. torch's threads would wait at every band for a core that the browser has taken.
    """
    rows = values.shape[-2]
    if rows <= _THUMBNAIL:
        return values
    edges = ((band * rows // _THUMBNAIL, -(-(band + 1) * rows // _THUMBNAIL)) for band in range(_THUMBNAIL))
    array = np.ascontiguousarray(values.numpy())
    return torch.from_numpy(np.stack([array[..., start:end, :].max(-2) for start, end in edges], axis=-2))


def _in_full(maps: AttentionMaps) -> dict[str, Tensor]:
    values = maps.values.float()
    if values.numel() <= EXACT_VALUES:
        return {"exact": _hidden(values, maps.masks[:, None])}
    low, high = _ranges(maps, values)
    codes = (
        (_hidden(values, maps.masks[:, None]) - low).mul_((_MASKED_CODE - 1) / (high - low).clamp(min=1e-30)).round_()
    )
    return {"low": low, "high": high, "codes": codes.nan_to_num_(0, neginf=_MASKED_CODE).to(torch.uint16)}


def detail(maps: AttentionMaps, digest: str) -> bytes:
    """Every head in full, for the bulk that has this digest."""
    return _pack({"digest": digest}, _in_full(maps) if maps.values.numel() <= APP_VALUES else {})


def bulk(maps: AttentionMaps, with_detail: bool = False, small: Tensor | None = None) -> bytes:
    """The labels, and every head as a thumbnail. `small` is the thumbnails, if they have been made already."""
    layers, heads = maps.values.shape[:2]
    small = thumbnails(maps) if small is None else small
    header = {
        "layers": layers,
        "heads": heads,
        "noAttention": maps.no_attention,
        "queries": [tick._asdict() for tick in maps.queries],
        "keys": [tick._asdict() for tick in maps.keys],
        "thumbnail": small.shape[2:],
        "reading": maps.reading,
        "quantity": maps.quantity,
        "isShare": maps.reading in SHARES,
        "hasMasks": bool(maps.masks.any()),
        "causal": maps.causal,
        "site": maps.site,
        "colours": COLOURS,
        "labels": explorer_labels(maps.site, maps.unit in PASSAGE_UNITS),
    }
    return _pack(header, {"thumbnails": small, **(_in_full(maps) if with_detail else {})})


def _linking(maps: AttentionMaps, selection: Selection) -> dict[str, Any] | None:
    """The heads that link the pinned pair most strongly. With a long text, the browser lacks the numbers to tell."""
    query = tick_at(maps.queries, selection.token)
    key = tick_at(maps.keys, selection.key)
    if query is None or key is None:
        return None
    values = _hidden(maps.values[:, :, query, key].float(), maps.masks[:, query, key, None])
    seen = [(*head, float(value)) for head, value in np.ndenumerate(values.numpy()) if np.isfinite(value)]
    seen = [each for each in seen if each[0] not in maps.no_attention]
    return {"query": query, "key": key, "heads": sorted(seen, key=lambda each: -each[-1])[:_LINKING_HEADS]}


def focus(
    maps: AttentionMaps,
    selection: Selection,
    scores: GridScores | None = None,
    off: Collection[tuple[int, int]] = (),
    **extra: object,
) -> bytes:
    """The selection, with its heads in float32."""
    head = None if selection.mean else 0 if maps.reading == "rollout" else selection.head
    shown = [(selection.layer, head), *(() if selection.mean or maps.reading == "rollout" else selection.overlay)]
    arrays = {
        f"{layer}.{'mean' if head is None else head}": _hidden(maps.matrix(layer, head).float(), maps.masked(layer))
        for layer, head in shown
    }
    listed = scores and {
        "title": scores.title,
        "values": [
            None if each == -math.inf else each
            for each in scores.values.nan_to_num(neginf=-math.inf).flatten().tolist()
        ],
        "sort": scores.sort,
    }
    header = {
        "language": current_language(),
        "selection": asdict(selection),
        "scores": listed,
        "off": sorted(off),
        "linking": _linking(maps, selection),
    }
    return _pack(header | extra, arrays)
