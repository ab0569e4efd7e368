"""The files that a run's attention can be saved as, whichever page is open."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..language import msg
from ..model.sites import site_config, site_names
from ..model.trace import Trace
from ..panels import MapOptions, Run, View
from ..panels.passes import weight_count
from ..viz import explorer
from ..viz.exports import Summaries, trace_json, trace_npz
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


def value_count(run: Run, view: View, site: str) -> int:
    """Count the numbers that a file holds of one site."""
    if not run.is_long:
        return weight_count(run, site)
    summary, config = run.summary(MapOptions(site, unit=view.unit)), site_config(run.model.config, site)
    return config.n_layers * config.n_heads * len(summary.queries) * len(summary.keys)


def _of_whole_run(write: Callable[[Trace, str, Summaries], bytes], run: Run, view: View) -> bytes:
    sites = site_names(run.model.config) if run.is_long else ()
    return write(run.trace, view.unit, {site: run.maps(MapOptions(site, unit=view.unit)) for site in sites})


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
    "json": Format("JSON", "application/json", MAX_TEXT_VALUES, 80, partial(_of_whole_run, trace_json)),
    "npz": Format("NPZ", "application/octet-stream", None, 5, partial(_of_whole_run, trace_npz)),
}
