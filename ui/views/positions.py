"""The Positions page: whatever this model uses to tell positions apart, and a sandbox for the sinusoid."""

import plotly.graph_objects as go
from torch import Tensor

from ...analysis import positions
from ...analysis.heads import strongest_link
from ...model.config import Config
from ...model.positions import rotary_frequencies, sinusoid, sinusoid_frequencies
from ...model.sites import SITES, StackName, stack_config
from ...viz import positions as charts
from ...viz.residual import token_axis
from .. import cache, controls, display, state
from ..runs import Run
from ..text import paragraph

_INTRODUCTIONS = {
    "sinusoidal": "Attention alone can't tell order, so a fixed pattern of sines and cosines is added to each token's embedding.",
    "learned": "Attention alone can't tell order, so this model learned a vector for each position, which it adds to the token's embedding.",
    "relative": "This model adds nothing to the embeddings. Each head learned a bias for each distance, which it adds to its scores.",
    "rotary": "This model adds nothing to the embeddings. It turns q and k by angles that grow with position, so q·k depends on their distance.",
}
_FIRST_POSITIONS = 64  # about as many rows as a map has room to tell apart
_SANDBOX_POSITIONS = 128


def page(run: Run) -> None:
    with controls.row():
        section = controls.sections("positions", {"model": "This model", "sandbox": "Sinusoid sandbox"})
        site = controls.site(run.model.config, stacks_only=True)
    stack = SITES[site].stack
    config, tokens = stack_config(run.model.config, stack), list(token_axis(run.trace, stack).labels or ())
    if section == "sandbox":
        _sandbox(tokens)
        return
    off = " The experiment has turned this off, so the run used none of it." * ("positions" in run.trace.experiment.off)
    paragraph(_INTRODUCTIONS[config.positions] + off)
    if config.positions == "relative":
        display.charts(
            charts.bias_charts(*positions.bias_by_offset(run.model, stack, config.relative_max_distance + 12))
        )
    elif config.rotary:
        _rotary(run, config, tokens)
    else:
        _added(run, config, stack, tokens)


def _dimensions(width: int, label: str = "Dimensions") -> tuple[int, ...]:
    usual = sorted({min(each, width - 1) for each in (0, 1, width // 16 * 2, width // 8 * 2)})
    return controls.several("dimensions", label, range(width), usual, max_selections=6, width=520)


def _table_charts(table: Tensor, tokens: list[str], wavelengths: go.Figure) -> None:
    with controls.row():
        dimensions = _dimensions(table.shape[1])
        extents = {"start": f"First {_FIRST_POSITIONS}", "whole": f"All {len(table):,}"}
        whole = (
            len(table) <= _SANDBOX_POSITIONS or controls.segments("table", "Positions in the maps", extents) == "whole"
        )
    display.chart(charts.curves(table, dimensions, tokens))
    shown, title = (table, "The whole table") if whole else (table[:_FIRST_POSITIONS], "The start of the table")
    display.charts([charts.table_heatmap(shown, title), charts.similarity_heatmap(shown)])
    display.chart(wavelengths)


def _added(run: Run, config: Config, stack: StackName, tokens: list[str]) -> None:
    table = positions.position_table(run.model, stack)
    if config.positions == "learned":
        counts = cache.remember((run.model.name, "wavelengths", stack), lambda: positions.wavelength_counts(table))
        _table_charts(table, tokens, charts.learned_wavelength_chart(counts))
    else:
        _table_charts(table, tokens, _wavelengths(sinusoid_frequencies(config.embed_width)))


def _wavelengths(frequencies: Tensor) -> go.Figure:
    return charts.wavelength_chart(positions.wavelengths(frequencies))


def _sandbox(tokens: list[str]) -> None:
    paragraph(
        "Dimension 2i is sin(position / base^(2i / width)), and dimension 2i + 1 is the cosine. Changes here don't touch the model."
    )
    with controls.row():
        bases = sorted({2, 10, 100, 1000, 10_000, 100_000, 1_000_000, state.get("base")})
        base = controls.select("base", "Base", {base: f"{base:,}" for base in bases}, width=150)
        width = controls.slider("width", "Width", (2, 512, 2))
    table = sinusoid(max(_SANDBOX_POSITIONS, len(tokens)), width, base)
    _table_charts(table, tokens, _wavelengths(sinusoid_frequencies(width, base)))


def _rotary(run: Run, config: Config, tokens: list[str]) -> None:
    assert config.rotary is not None
    reach = run.model.token_limit - 1
    pairs = _dimensions(config.rotary.width // 2, "Pairs of dimensions")
    display.chart(charts.curves(positions.rotary_cosines(config.rotary, reach + 1), pairs, tokens, rotary=True))
    display.charts([charts.angle_heatmap(config.rotary, reach + 1), _wavelengths(rotary_frequencies(config.rotary))])
    with controls.row():
        head = controls.head(config)
        query, key = strongest_link(run.trace, head, state.index("token", len(tokens)), state.index("key", len(tokens)))
        controls.token("token", "Query", tokens, query)
        controls.token("key", "Key", tokens, key)
    same = "A query and a key that match perfectly, moved apart. The turns drift out of step, so q·k falls."
    real = "This head's real q and k for the two tokens, as if they stood at each distance."
    display.charts(
        [
            charts.distance_chart(
                positions.matching_product_by_distance(config, reach), "How q·k falls with distance", same
            ),
            charts.distance_chart(
                positions.head_product_by_distance(run.trace, head, query, key, reach), f"In head {head}", real
            ),
        ]
    )
