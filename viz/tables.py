"""Tables, and how they are written as CSV. docs/formats.md describes the files."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..analysis.maps import AttentionMaps
from ..language import msg
from ..model.errors import TooLongError
from ..model.passages import PASSAGE_UNITS
from ..model.pausing import pause

FORMAT_VERSION = 1
MAX_TEXT_VALUES = 5_000_000  # in a CSV or JSON file
_LONGEST_PASSAGE = 24
_VALUE_COLUMNS = {"weights": "weight", "scores": "score", "norms": "weighted_norm", "rollout": "rollout"}


class Table(NamedTuple):
    columns: Sequence[str]
    rows: Iterable[Sequence[Any]]

    def table(self) -> "Table":
        """As a figure, a table is its own table."""
        return self


def _as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula; a leading apostrophe stops that. So would `-inf`."""
    if isinstance(cell, float | np.floating):
        return cell if math.isfinite(cell) else ""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def to_csv(table: Table) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_as_text, table.columns))
    for row in table.rows:
        pause()
        writer.writerow(map(_as_text, row))
    return buffer.getvalue()


def csv_file(table: Table) -> bytes:
    """Excel reads a file as UTF-8 only if it starts with a byte-order mark. Plain ASCII needs none."""
    text = to_csv(table)
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")


def described(table: Table, about: Mapping[str, object]) -> Table:
    """`table` with further columns that say what it shows. A text can be long, so only the first row fills them."""
    about = {name: value for name, value in about.items() if name not in table.columns}
    first, blank = tuple(about.values()), ("",) * len(about)
    rows = ((*row, *(blank if at else first)) for at, row in enumerate(table.rows))
    return Table((*table.columns, *about), rows)


def check_size(count: int, limit: int, kind: str) -> None:
    if count > limit:
        raise TooLongError(
            msg(
                "This is {count:,} numbers, and the limit for {kind} is {limit:,}. Use NPZ or a shorter text.",
                count=count,
                kind=kind,
                limit=limit,
            )
        )


def _csv_label(label: str, unit: str) -> str:
    """A passage would be written out in every one of its rows, so only its start is."""
    return f"{label[:_LONGEST_PASSAGE]}…" if unit in PASSAGE_UNITS and len(label) > _LONGEST_PASSAGE else label


def attention_table(maps: AttentionMaps) -> Table:
    """A row for each layer, head, query and key."""
    check_size(maps.values.numel(), MAX_TEXT_VALUES, "CSV")
    about = maps.model, maps.site, maps.unit, FORMAT_VERSION

    queries, keys = ([_csv_label(tick.label, maps.unit) for tick in side] for side in (maps.queries, maps.keys))

    def rows() -> Iterator[tuple[object, ...]]:
        for layer, head in np.ndindex(*maps.values.shape[:2]):
            if layer in maps.no_attention:
                continue
            for (q, k), value in np.ndenumerate(maps.values[layer, head].float().numpy()):
                yield layer, head, q, queries[q], k, keys[k], value, *about

    places = "layer", "head", "query_position", "query", "key_position", "key"
    return Table((*places, _VALUE_COLUMNS[maps.reading], "model", "site", "unit", "format_version"), rows())
