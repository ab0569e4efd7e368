"""The files that a run's attention can be saved as, whichever page is open."""

from collections.abc import Callable
from typing import NamedTuple

from ..language import msg
from ..panels import Run, View
from ..viz import explorer
from ..viz.exports import trace_json, trace_npz
from ..viz.tables import MAX_TEXT_VALUES, attention_table, check_size, csv_file
from .attention.explorer import standalone_explorer


class Format(NamedTuple):
    title: str
    mime: str
    most_values: int | None
    bytes_per_value: int  # while the file is being built
    write: Callable[[Run, View], bytes]

    def check(self, count: int) -> None:
        if self.most_values:
            check_size(count, self.most_values, self.title)


FORMATS = {
    "html": Format(
        msg("an HTML explorer"),
        "text/html",
        explorer.MAX_VALUES,
        24,
        lambda run, view: standalone_explorer(run, view).page().encode(),
    ),
    "csv": Format(
        "CSV", "text/csv", MAX_TEXT_VALUES, 200, lambda run, view: csv_file(attention_table(run.maps(view.map_options)))
    ),
    "json": Format("JSON", "application/json", MAX_TEXT_VALUES, 80, lambda run, view: trace_json(run.trace, view.unit)),
    "npz": Format("NPZ", "application/octet-stream", None, 5, lambda run, view: trace_npz(run.trace, view.unit)),
}
