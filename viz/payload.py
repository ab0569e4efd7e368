"""The bytes that feed the explorer: a JSON header, then typed arrays.

The bulk (every head) and the focus (the selection, and its heads in full) travel apart, so that picking another
head doesn't send the bulk again.
"""

import json
import struct
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import adaptive_max_pool2d

from headscope.analysis.view import AttentionView
from headscope.viz.attention import MEANINGS
from headscope.viz.charts import COLOURS

EXACT_VALUES = 400_000  # up to here every head goes as float32
APP_VALUES = 2_500_000  # up to here every head goes in 16 bits; past it the app sends heads when they are picked
MAX_OVERLAY = len(COLOURS) - 1
_THUMBNAIL = 40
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
    """A number for each head, to colour or sort the grid by."""

    title: str
    values: Tensor
    sort: bool


def _pack(header: Mapping[str, Any], arrays: Mapping[str, Tensor]) -> bytes:
    blobs, places, offset = [], {}, 0
    for name, array in arrays.items():
        blob = array.contiguous().numpy().tobytes()
        places[name] = [str(array.dtype).removeprefix("torch."), offset, array.numel()]
        blobs += [blob, bytes(-len(blob) % 4)]  # typed arrays must start on a multiple of their size
        offset += len(blob) + -len(blob) % 4
    text = json.dumps({**header, "arrays": places}).encode()
    text += b" " * (-len(text) % 4)
    return b"".join([struct.pack("<I", len(text)), text, *blobs])


def _hidden(view: AttentionView, values: Tensor) -> Tensor:
    """Masked cells as -inf, whatever the reading."""
    if not view.causal:
        return values
    return values.masked_fill(torch.ones(values.shape[-2:], dtype=torch.bool).triu(1), -torch.inf)


def bulk(view: AttentionView, most_values: int = APP_VALUES) -> tuple[str, bytes]:
    """Every head as a thumbnail, and in full if there are at most `most_values` numbers. Also returns its id."""
    values = view.values.float()
    layers, heads, queries, keys = values.shape
    is_share = view.reading in ("weights", "rollout")
    high = values.amax((2, 3), keepdim=True)
    low = (
        values.nan_to_num(neginf=torch.inf).amin((2, 3), keepdim=True)
        if view.reading == "scores"
        else torch.zeros_like(high)
    )
    spread = (high - low).clamp(min=1e-30)

    # Pooling by the maximum keeps a sharp head visible at any length.
    size = min(queries, _THUMBNAIL), min(keys, _THUMBNAIL)
    pooled = _hidden(view, adaptive_max_pool2d(values, size))
    shade = pooled if is_share else (pooled - low) / spread
    shade = shade.clamp(0, 1) ** (1 if view.reading == "scores" else 0.5)
    arrays = {
        "thumbnails": (shade * 254).round().masked_fill(pooled.isneginf(), _MASKED_BYTE).to(torch.uint8),
        "low": low,
        "high": high,
    }
    if values.numel() <= min(EXACT_VALUES, most_values):
        arrays["exact"] = _hidden(view, values)
    elif values.numel() <= most_values:
        codes = (_hidden(view, values) - low).mul_((_MASKED_CODE - 1) / spread).round_()
        arrays["codes"] = codes.nan_to_num_(0, neginf=_MASKED_CODE).to(torch.uint16)
    header = {
        "model": view.model,
        "layers": layers,
        "heads": heads,
        "queries": [tick._asdict() for tick in view.queries],
        "keys": [tick._asdict() for tick in view.keys],
        "thumbnail": size,
        "reading": view.reading,
        "quantity": view.quantity,
        "meaning": MEANINGS[view.reading],
        "isShare": is_share,
        "causal": view.causal,
        "cross": view.site == "cross",
        "note": view.note,
        "colours": COLOURS,
    }
    packed = _pack(header, arrays)
    return f"{zlib.crc32(packed):x}-{len(packed):x}", packed


def focus(view: AttentionView, selection: Selection, scores: GridScores | None = None, **extra: object) -> bytes:
    """The selection, with its heads in float32."""
    head = None if selection.mean else 0 if view.reading == "rollout" else selection.head
    shown = [(selection.layer, head), *(() if selection.mean or view.reading == "rollout" else selection.overlay)]
    arrays = {
        f"{layer}.{'mean' if head is None else head}": _hidden(view, view.matrix(layer, head).float())
        for layer, head in shown
    }
    listed = scores and {
        "title": scores.title,
        "values": scores.values.nan_to_num().flatten().tolist(),
        "sort": scores.sort,
    }
    return _pack({"selection": asdict(selection), "scores": listed, **extra}, arrays)
