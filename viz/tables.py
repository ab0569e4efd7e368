"""Numbers as files: CSV, JSON and NPZ. docs/formats.md describes them."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from ..analysis.maps import AttentionMaps, attention_maps
from ..model.errors import TooLongError
from ..model.trace import Trace

FORMAT_VERSION = 1
MAX_TEXT_VALUES = 5_000_000  # in a CSV or JSON file


def _as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula; a leading apostrophe stops that."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return _write_csv(header, (map(_as_text, row) for row in rows))


def _write_csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(rows)
    return buffer.getvalue()


def check_size(count: int, limit: int, kind: str) -> None:
    if count > limit:
        raise TooLongError(
            f"This is {count:,} numbers, and the limit for {kind} is {limit:,}. Use NPZ or a shorter text."
        )


def attention_csv(view: AttentionMaps) -> bytes:
    """A row for each layer, head, query and key."""
    check_size(view.values.numel(), MAX_TEXT_VALUES, "CSV")
    queries, keys = ([_as_text(tick.label) for tick in axis] for axis in (view.queries, view.keys))
    about = _as_text(view.model), view.site, view.unit, FORMAT_VERSION

    def rows() -> Iterator[tuple[object, ...]]:
        for layer, head in np.ndindex(*view.values.shape[:2]):
            for q, row in enumerate(view.values[layer, head].tolist()):
                yield from (
                    (layer, head, q, queries[q], k, keys[k], f"{value:.9g}", *about) for k, value in enumerate(row)
                )

    value = {"weights": "weight", "scores": "score", "norms": "weighted_norm", "rollout": "rollout"}[view.reading]
    header = (
        "layer",
        "head",
        "query_position",
        "query",
        "key_position",
        "key",
        value,
        "model",
        "site",
        "unit",
        "format_version",
    )
    # Excel reads a file as UTF-8 only if it starts with a byte-order mark. Plain ASCII needs none.
    table = _write_csv(header, rows())
    return table.encode("utf-8" if table.isascii() else "utf-8-sig")


def _contents(trace: Trace, unit: str) -> dict[str, Any]:
    view = attention_maps(trace, unit=unit)
    contents = {
        "format_version": FORMAT_VERSION,
        "model": trace.model.name,
        "experiment": str(trace.experiment),
        "unit": unit,
        "tokens": trace.tokens,
        "token_ids": trace.token_ids,
        "labels": [tick.label for tick in view.queries],
        "attention": view.values,
        "residual_norms": trace.residual_norms,
    }
    if trace.config.decoder:
        decoder, cross = (attention_maps(trace, site=site, unit=unit) for site in ("decoder", "cross"))
        labels = [tick.label for tick in decoder.queries]
        contents |= {"target_labels": labels, "decoder_attention": decoder.values, "cross_attention": cross.values}
    return contents


def trace_json(trace: Trace, unit: str = "piece") -> bytes:
    contents = _contents(trace, unit)
    check_size(
        sum(value.numel() for name, value in contents.items() if name.endswith("attention")), MAX_TEXT_VALUES, "JSON"
    )
    return json.dumps(contents, ensure_ascii=False, separators=(",", ":"), default=Tensor.tolist).encode()


def trace_npz(trace: Trace, unit: str = "piece") -> bytes:
    buffer = io.BytesIO()
    arrays: dict[str, Any] = {name: np.asarray(value) for name, value in _contents(trace, unit).items()}
    np.savez(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()
