"""The file formats that a run can be saved in."""

from typing import NamedTuple

from ..analysis.maps import AttentionMaps
from ..model.sites import site_names
from ..model.trace import Trace
from . import explorer, tables
from .payload import Selection


class Format(NamedTuple):
    title: str
    mime: str
    most_values: int | None


FORMATS = {
    "html": Format("Offline page", "text/html", explorer.MAX_VALUES),
    "csv": Format("CSV", "text/csv", tables.MAX_TEXT_VALUES),
    "json": Format("JSON", "application/json", tables.MAX_TEXT_VALUES),
    "npz": Format("NPZ", "application/octet-stream", None),
}


def fits(kind: str, trace: Trace) -> bool:
    limit = FORMATS[kind].most_values
    return limit is None or sum(trace.pattern(site).numel() for site in site_names(trace.config)) <= limit


def export(kind: str, trace: Trace, view: AttentionMaps, selection: Selection | None = None) -> bytes:
    """HTML and CSV hold the view as shown. JSON and NPZ hold the weights of every site, in the view's unit."""
    if kind == "html":
        return explorer.trace_explorer(trace, view, selection).page().encode()
    if kind == "csv":
        return tables.attention_csv(view)
    return (tables.trace_json if kind == "json" else tables.trace_npz)(trace, view.unit)
