"""The files that a run's attention can be saved as, whichever page is open."""

from collections.abc import Callable
from typing import NamedTuple

from ..viz import explorer
from ..viz.exports import trace_json, trace_npz
from ..viz.tables import MAX_TEXT_VALUES, attention_table, csv_file
from .pages.attention import standalone_explorer
from .run import Run
from .view import View


class Format(NamedTuple):
    mime: str
    most_values: int | None
    write: Callable[[Run, View], bytes]


FORMATS = {
    "html": Format("text/html", explorer.MAX_VALUES, lambda run, view: standalone_explorer(run, view).page().encode()),
    "csv": Format("text/csv", MAX_TEXT_VALUES, lambda run, view: csv_file(attention_table(run.maps(view)))),
    "json": Format("application/json", MAX_TEXT_VALUES, lambda run, view: trace_json(run.trace, view.unit)),
    "npz": Format("application/octet-stream", None, lambda run, view: trace_npz(run.trace, view.unit)),
}
