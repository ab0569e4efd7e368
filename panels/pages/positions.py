"""The Positions page: whatever this model uses to tell positions apart, and a sandbox for the sinusoid."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ...analysis import positions
from ...model.config import Config
from ...model.positions import rotary_frequencies, sinusoid, sinusoid_frequencies
from ...model.sites import stack_config
from ...viz.axes import Axis, shorten
from ...viz.charts import Heatmap, Lines, Series
from ...viz.scales import clipping_note, signed_limits
from .. import choices
from ..controls import Choice, Prompt, Several, Slider
from ..panel import Panel, Section, Shows, sentences, shows
from ..run import Run
from ..view import MOST_DIMENSIONS, View
from . import distance

_LEADS = {
    "sinusoidal": "Attention alone can't tell order, so a fixed pattern of sines and cosines is added to each token's embedding.",
    "learned": "Attention alone can't tell order, so this model learned a vector for each position, which it adds to the token's embedding.",
    "relative": "This model adds nothing to the embeddings. Each head learned a bias for each distance, which it adds to its scores.",
    "rotary": "This model adds nothing to the embeddings. It turns q and k by angles that grow with position, so q·k depends on their distance.",
    "sandbox": "Dimension 2i is sin(position / base^(2i / width)), and dimension 2i + 1 is the cosine. Changes here don't touch the model.",
}
_FIRST_POSITIONS = 64  # about as many rows as a map has room to tell apart
_ANGLE_POSITIONS = 256  # a map with more rows than pixels is blurred
_SANDBOX_POSITIONS = 128
_FEWEST_POSITIONS = 20  # a short text's curves go on, so that their shape shows
_MOST_NAMED_TOKENS = 24
_SAMPLES = 6  # for each position; the fastest wave turns a radian in one


def _config(run: Run, view: View) -> Config:
    return stack_config(run.model.config, view.stack)


def scheme(run: Run, view: View) -> str:
    return "sandbox" if view.positions == "sandbox" else _config(run, view).positions


def page(run: Run, view: View) -> Iterator[Section]:
    kind = scheme(run, view)
    unused = kind != "sandbox" and "positions" in run.parts_off
    lead = sentences(_LEADS[kind], "Here this is turned off, so the run used none of it." if unused else "")
    yield Section([section, choices.stack], lead=lead)
    if kind == "relative":
        yield Section(panels=[distance.bias_curves, distance.bias_map])
    elif kind == "rotary":
        on_layer = _on_this_layer(run, view)
        controls = (choices.layer, dimensions) if on_layer else (dimensions,)
        yield Section(controls, [curves, angles, wavelengths], on_layer)
        yield distance.rotary_section(bool(on_layer))
    else:
        yield Section([base, width, dimensions, extent], [curves, table, similarity, wavelengths])


def _on_this_layer(run: Run, view: View) -> str:
    """Nothing, where all layers are alike."""
    config = _config(run, view)
    rule = config.rule(view.layer)
    if len({each.rotary for each in config.rules}) == 1 or not rule.rotary:
        return ""
    return f"Its layers turn at different speeds. Layer {view.layer} has a base of {rule.rotary.base:,.0f}."


def section(run: Run, view: View) -> Choice:
    options = {"model": "This model", "sandbox": "Sinusoid sandbox"}
    return Choice("positions", "Section", options, view.positions, style="tabs")


def base(run: Run, view: View) -> Choice | None:
    bases = {each: f"{each:,}" for each in sorted({2, 10, 100, 1000, 10_000, 100_000, 1_000_000, view.base})}
    return Choice("base", "Base", bases, view.base, width=150) if view.positions == "sandbox" else None


def width(run: Run, view: View) -> Slider | None:
    return Slider("width", "Width", (2, 512, 2), view.width) if view.positions == "sandbox" else None


def _dimensions(run: Run, view: View) -> tuple[int, ...]:
    count = choices.curve_count(run.model.config, view)
    usual = sorted({min(each, count - 1) for each in (0, 1, count // 16 * 2, count // 8 * 2)})
    return tuple(usual) if view.dimensions is None else view.dimensions


def dimensions(run: Run, view: View) -> Several:
    label = "Pairs of dimensions" if scheme(run, view) == "rotary" else "Dimensions"
    options = {each: str(each) for each in range(choices.curve_count(run.model.config, view))}
    return Several("dimensions", label, options, _dimensions(run, view), most=MOST_DIMENSIONS, width=460)


def _length(run: Run, view: View) -> int:
    if view.positions == "sandbox":
        return _SANDBOX_POSITIONS
    return _config(run, view).n_positions or run.model.token_limit


def extent(run: Run, view: View) -> Choice | None:
    length = _length(run, view)
    options = {"start": f"First {_FIRST_POSITIONS}", "whole": f"All {length:,}"}
    whole_anyway = length <= _SANDBOX_POSITIONS
    return None if whole_anyway else Choice("table", "Positions in the maps", options, view.table, style="buttons")


def _shows(run: Run, view: View, measure: str) -> Shows:
    if view.positions == "sandbox":
        return Shows("", "", "", f"{measure} of a sinusoid with base {view.base} and width {view.width}")
    return shows(run, f"{measure} in layer {view.layer}" if _on_this_layer(run, view) else measure)


def _vectors(run: Run, view: View, places: Tensor) -> Tensor:
    """[place, dimension]. A learned table has nothing between whole positions."""
    config, kind = _config(run, view), scheme(run, view)
    if kind == "sandbox":
        return sinusoid(places, view.width, view.base)
    if rotary := config.rule(view.layer).rotary:
        return positions.rotary_cosines(rotary, places)
    if kind == "sinusoidal":
        return sinusoid(places, config.embed_width, sines_first=config.sines_first)
    return positions.position_table(run.model, view.stack)[places]


def curves(run: Run, view: View) -> Panel | None:
    kind, chosen = scheme(run, view), _dimensions(run, view)
    if kind == "relative":
        return None
    if not chosen:
        raise Prompt("Choose one or more dimensions to draw.")
    tokens = choices.token_axis(run, view.stack).labels or []
    length = max(len(tokens), min(_FEWEST_POSITIONS, _length(run, view)))
    places = torch.arange(length) if kind == "learned" else torch.arange((length - 1) * _SAMPLES + 1) / _SAMPLES
    dots, lines = _vectors(run, view, torch.arange(len(tokens))), _vectors(run, view, places)
    named = {
        at: f"{shorten(tokens[at], 12)} {at}" for at in range(0, len(tokens), -(-len(tokens) // _MOST_NAMED_TOKENS))
    }
    if length > len(tokens) + 3:
        named[length - 1] = str(length - 1)
    quantity, legend = ("cos(angle)", "pair of dimensions") if kind == "rotary" else ("value", "dimension")
    series = [Series(str(each), dots[:, each], lines[:, each]) for each in chosen]
    chart = Lines(series, Axis("token and position", named=named), quantity, legend, curves_at=places)
    caption = "Dots mark this text's tokens. The dots above one token, taken together, are that position's signature."
    return Panel(
        "Chosen dimensions across positions", chart, caption, _shows(run, view, "position vectors"), size="wide"
    )


def _shown_table(run: Run, view: View) -> Tensor:
    length = _length(run, view)
    whole = view.table == "whole" or length <= _SANDBOX_POSITIONS
    return _vectors(run, view, torch.arange(length if whole else _FIRST_POSITIONS))


def table(run: Run, view: View) -> Panel | None:
    if scheme(run, view) in ("relative", "rotary"):
        return None
    values = _shown_table(run, view)
    limits = signed_limits(values)
    chart = Heatmap(values, Axis("dimension"), Axis("position"), "value", "signed", limits)
    meaning = "Each row is the vector added to the token at that position. Blue is positive, orange negative."
    title = "The whole table" if len(values) == _length(run, view) else "The start of the table"
    return Panel(title, chart, sentences(meaning, clipping_note(values, limits)), _shows(run, view, "position vectors"))


def similarity(run: Run, view: View) -> Panel | None:
    if scheme(run, view) in ("relative", "rotary"):
        return None
    cosines = positions.similarity(_shown_table(run, view))
    chart = Heatmap(cosines, Axis("position"), Axis("other position"), "cosine", "signed", (-1, 1))
    caption = "The cosine between two positions' vectors. A blue diagonal band means that near positions look alike."
    return Panel("Position-to-position similarity", chart, caption, _shows(run, view, "cosine between positions"))


def angles(run: Run, view: View) -> Panel | None:
    if scheme(run, view) != "rotary":
        return None
    cosines = _vectors(run, view, torch.arange(min(run.model.token_limit, _ANGLE_POSITIONS)))
    chart = Heatmap(cosines, Axis("pair of dimensions"), Axis("position"), "cos(angle)", "signed", (-1, 1))
    caption = "The cosine of the angle by which each pair of dimensions of q and k is turned. Early pairs spin fast."
    return Panel("Rotary angles", chart, caption, _shows(run, view, "cosine of the rotary angle"))


def wavelengths(run: Run, view: View) -> Panel | None:
    config, kind = _config(run, view), scheme(run, view)
    if kind == "relative":
        return None
    if kind == "learned":
        whole = positions.position_table(run.model, view.stack)
        counts = run.bench.remember((run.model.name, "waves", view.stack), lambda: positions.wavelength_counts(whole))
        bands = Axis("wavelength (positions)", [f"{2**power} to {2 ** (power + 1)}" for power in range(len(counts))])
        chart = Lines([Series("dimensions", counts)], bands, "dimensions", bars=True)
        meaning = (
            "A learned table has no fixed waves, so each dimension is counted under its strongest Fourier component."
        )
    else:
        if kind == "sandbox":
            frequencies = sinusoid_frequencies(view.width, view.base)
        else:
            rotary = config.rule(view.layer).rotary
            frequencies = rotary_frequencies(rotary) if rotary else sinusoid_frequencies(config.embed_width)
        series = [Series("wavelength", positions.wavelengths(frequencies))]
        chart = Lines(series, Axis("pair of dimensions"), "wavelength (positions)", log=True)
        meaning = "How many positions a wave takes to repeat."
    caption = sentences(meaning, "Short waves tell neighbours apart; long ones tell early from late.")
    return Panel("Wavelengths", chart, caption, _shows(run, view, "wavelengths"), size="wide")
