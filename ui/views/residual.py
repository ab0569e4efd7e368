"""The Residual stream page."""

from ...model.sites import SITES
from ...viz import residual
from .. import controls, display, state
from ..runs import Run
from ..text import paragraph

_STREAM = (
    "The residual stream is each token's vector on its way through the layers. Every sub-layer reads it and adds to it."
)
_POST_NORM = (
    "This model applies LayerNorm after each addition, which resets every vector to about the same length. That pins the "
    "stream's norm nearly flat, up to each LayerNorm's learned gain and bias. The sums just before it show what was really added."
)
_PRE_NORM = "This model normalises only the copy that a sub-layer reads, so the stream itself is free to grow. The last row is taken before the final norm."


def page(run: Run) -> None:
    trace = run.trace
    with controls.row():
        section = controls.sections(
            "residual", {"norms": "Norms", "writes": "What is written", "cosines": "Cosine between layers"}
        )
        site = controls.site(trace.config, stacks_only=section != "writes")
    stack = SITES[site].stack
    token = state.index("token", len(trace.encodings[stack]))
    if section == "writes":
        paragraph(_STREAM)
        display.charts(residual.write_charts(trace, stack))
        display.chart(residual.head_write_chart(trace, site, token))
    elif section == "cosines":
        paragraph(_STREAM)
        display.chart(residual.cosine_chart(trace, stack))
    elif trace.config.norm_placement == "post":
        paragraph(f"{_STREAM} {_POST_NORM}")
        for pair in zip(
            residual.norm_charts(trace, stack, token), residual.sum_charts(trace, stack, token), strict=True
        ):
            display.charts(pair)
    else:
        paragraph(f"{_STREAM} {_PRE_NORM}")
        display.charts(residual.norm_charts(trace, stack, token))
