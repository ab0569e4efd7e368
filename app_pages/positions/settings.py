from ...model.config import Config
from ...model.sites import stack_config
from ...panels import Setting, View
from ...panels.codecs import INDEX, list_of, one_of, whole_number
from ...panels.limits import below

MOST_DIMENSIONS = 6

SECTION = Setting("positions", "model", one_of("model", "sandbox"))
EXTENT = Setting("table", "start", one_of("start", "whole"))
BASE = Setting("base", 10_000, whole_number(2, 1_000_000))
WIDTH = Setting("width", 64, whole_number(2, 512))
DIMENSIONS = Setting[tuple[int, ...] | None](
    "dimensions",
    None,
    list_of(INDEX, MOST_DIMENSIONS),
    resets_with=(View.model,),
    limit=lambda chosen, run, view: below(max(chosen, default=0), curve_count(run.model.config, view)),
)


def curve_count(config: Config, view: View) -> int:
    """How many dimensions there are to draw."""
    if view[SECTION] == "sandbox":
        return view[WIDTH]
    stack = stack_config(config, view.stack)
    rotary = stack.rule(view.layer).rotary
    return rotary.width // 2 if rotary else stack.position_width
