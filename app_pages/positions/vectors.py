"""The position schemes that have a vector for each position."""

import torch
from torch import Tensor

from ...analysis import positions
from ...language import joined, msg, sentences
from ...model.config import Config
from ...model.corpus import corpus_inputs
from ...model.model import Model
from ...model.positions import rotary_frequencies, sinusoid, sinusoid_frequencies
from ...model.sites import StackName, stack_config
from ...panels import Choice, Panel, Prompt, Provenance, Run, Several, View, of_run
from ...panels.window import window_axis, window_of
from ...scheduling.request import remembered
from ...viz import Axis, Heatmap, Lines, Series, shorten
from ...viz.scales import clipping_note, signed_limits
from .settings import BASE, DIMENSIONS, EXTENT, MOST_DIMENSIONS, SECTION, WIDTH, curve_count

_FIRST_POSITIONS = 64  # about as many rows as a map has room to tell apart
_ANGLE_POSITIONS = 256  # a map with more rows than pixels is blurred
_SANDBOX_POSITIONS = 128
_FEWEST_POSITIONS = 20  # a short text's curves go on, so that their shape shows
_MOST_NAMED_TOKENS = 24
_SAMPLES = 6  # for each position; the fastest wave turns a radian in one


def _config(run: Run, view: View) -> Config:
    return stack_config(run.model.config, view.stack)


def scheme(run: Run, view: View) -> str:
    if view[SECTION] == "sandbox":
        return "sandbox"
    run.model.config.require("insides")
    return _config(run, view).positions


def on_this_layer(run: Run, view: View) -> str:
    """Say how this layer turns its vectors, unless all layers are alike."""
    config = _config(run, view)
    rule = config.rule(view.layer)
    if len({each.rotary for each in config.rules}) == 1 or not rule.rotary:
        return ""
    return msg(
        "Its layers turn at different speeds. Layer {layer} has a base of {base:,.0f}.",
        layer=view.layer,
        base=rule.rotary.base,
    )


def _dimensions(run: Run, view: View) -> tuple[int, ...]:
    count = curve_count(run.model.config, view)
    usual = sorted({min(each, count - 1) for each in (0, 1, count // 16 * 2, count // 8 * 2)})
    chosen = view[DIMENSIONS]
    return tuple(usual) if chosen is None else chosen


def dimensions(run: Run, view: View) -> Several:
    label = msg("Pairs of dimensions") if scheme(run, view) == "rotary" else msg("Dimensions")
    options = {each: str(each) for each in range(curve_count(run.model.config, view))}
    return Several(DIMENSIONS, label, options, _dimensions(run, view), most=MOST_DIMENSIONS, width=460)


def _length(run: Run, view: View) -> int:
    if view[SECTION] == "sandbox":
        return _SANDBOX_POSITIONS
    return _config(run, view).n_positions or corpus_inputs(run.model).token_limit


def extent(run: Run, view: View) -> Choice | None:
    length = _length(run, view)
    options = {"start": msg("First {count}", count=_FIRST_POSITIONS), "whole": msg("All {count:,}", count=length)}
    whole_anyway = length <= _SANDBOX_POSITIONS
    return None if whole_anyway else Choice(EXTENT, msg("Positions in the maps"), options, style="buttons")


def _provenance(run: Run, view: View, measure: str) -> Provenance:
    if view[SECTION] == "sandbox":
        described = msg(
            "{measure} of a sinusoid with base {base} and width {width}",
            measure=measure,
            base=view[BASE],
            width=view[WIDTH],
        )
        return Provenance("", "", "", described)
    if on_this_layer(run, view):
        return of_run(run, msg("{measure} in layer {layer}", measure=measure, layer=view.layer))
    return of_run(run, measure)


def _vectors(run: Run, view: View, places: Tensor) -> Tensor:
    """[place, dimension]. A learned table has nothing between whole positions."""
    config = _config(run, view)
    kind = scheme(run, view)
    if kind == "sandbox":
        return sinusoid(places, view[WIDTH], view[BASE])
    if rotary := config.rule(view.layer).rotary:
        return positions.rotary_cosines(rotary, places)
    if kind == "sinusoidal":
        return sinusoid(places, config.embed_width, sines_first=config.sines_first)
    return positions.position_table(run.model, view.stack)[places]


def curves(run: Run, view: View) -> Panel | None:
    kind = scheme(run, view)
    if kind == "relative":
        return None
    if not (chosen := _dimensions(run, view)):
        raise Prompt(msg("Choose one or more dimensions to draw."))
    window = window_of(run, view)
    tokens, first = window_axis(run, window, view.stack).labels or [], window.start
    length = max(len(tokens), min(_FEWEST_POSITIONS, _length(run, view))) if window.is_whole else len(tokens)
    steps = torch.arange(length) if kind == "learned" else torch.arange((length - 1) * _SAMPLES + 1) / _SAMPLES
    places = first + steps
    dots = _vectors(run, view, torch.arange(first, window.stop))
    lines = _vectors(run, view, places)
    named = {
        first + at: joined(" ", [shorten(tokens[at], 12), first + at])
        for at in range(0, len(tokens), -(-len(tokens) // _MOST_NAMED_TOKENS))
    }
    if length > len(tokens) + 3:
        named[length - 1] = str(length - 1)
    quantity = msg("cos(angle)") if kind == "rotary" else msg("value")
    legend = msg("pair of dimensions") if kind == "rotary" else msg("dimension")
    series = [Series(str(each), dots[:, each], lines[:, each]) for each in chosen]
    chart = Lines(series, Axis(msg("token and position"), first=first, named=named), quantity, legend, curves_at=places)
    caption = msg(
        "Dots mark this text's tokens. The dots above one token, taken together, are the pattern that marks its position."
    )
    return Panel(
        msg("Chosen dimensions across positions"),
        chart,
        sentences(caption, window.note),
        _provenance(run, view, msg("position vectors")),
        size="wide",
    )


def _shown_table(run: Run, view: View) -> Tensor:
    length = _length(run, view)
    whole = view[EXTENT] == "whole" or length <= _SANDBOX_POSITIONS
    return _vectors(run, view, torch.arange(length if whole else _FIRST_POSITIONS))


def table(run: Run, view: View) -> Panel | None:
    if scheme(run, view) in ("relative", "rotary"):
        return None
    values = _shown_table(run, view)
    limits = signed_limits(values)
    chart = Heatmap(values, Axis(msg("dimension")), Axis(msg("position")), msg("value"), "signed", limits)
    meaning = msg("Each row is the vector added to the token at that position. Blue is positive, orange negative.")
    title = msg("The whole table") if len(values) == _length(run, view) else msg("The start of the table")
    return Panel(
        title, chart, sentences(meaning, clipping_note(values, limits)), _provenance(run, view, msg("position vectors"))
    )


def similarity(run: Run, view: View) -> Panel | None:
    if scheme(run, view) in ("relative", "rotary"):
        return None
    cosines = positions.similarity(_shown_table(run, view))
    chart = Heatmap(cosines, Axis(msg("position")), Axis(msg("other position")), msg("cosine"), "signed", (-1, 1))
    caption = msg(
        "The cosine between two positions' vectors. A blue diagonal band means that near positions look alike."
    )
    return Panel(
        msg("Position-to-position similarity"), chart, caption, _provenance(run, view, msg("cosine between positions"))
    )


def angles(run: Run, view: View) -> Panel | None:
    if scheme(run, view) != "rotary":
        return None
    cosines = _vectors(run, view, torch.arange(min(run.model.token_limit, _ANGLE_POSITIONS)))
    chart = Heatmap(
        cosines, Axis(msg("pair of dimensions")), Axis(msg("position")), msg("cos(angle)"), "signed", (-1, 1)
    )
    caption = msg(
        "The cosine of the angle by which each pair of dimensions of q and k is turned. Early pairs spin fast."
    )
    return Panel(msg("Rotary angles"), chart, caption, _provenance(run, view, msg("cosine of the rotary angle")))


@remembered
def _wavelength_counts(model: Model, stack: StackName) -> Tensor:
    return positions.wavelength_counts(positions.position_table(model, stack))


def wavelengths(run: Run, view: View) -> Panel | None:
    config = _config(run, view)
    kind = scheme(run, view)
    if kind == "relative":
        return None
    if kind == "learned":
        counts = _wavelength_counts(run.model, view.stack)
        ranges = [msg("{low} to {high}", low=2**power, high=2 ** (power + 1)) for power in range(len(counts))]
        bands = Axis(msg("wavelength (positions)"), ranges)
        chart = Lines([Series(msg("dimensions"), counts)], bands, msg("dimensions"), bars=True)
        meaning = msg(
            "A learned table has no fixed waves, so each dimension is counted under the strongest wave in it (its largest Fourier component)."
        )
    else:
        if kind == "sandbox":
            frequencies = sinusoid_frequencies(view[WIDTH], view[BASE])
        else:
            rotary = config.rule(view.layer).rotary
            frequencies = rotary_frequencies(rotary) if rotary else sinusoid_frequencies(config.embed_width)
        series = [Series(msg("wavelength"), positions.wavelengths(frequencies))]
        chart = Lines(series, Axis(msg("pair of dimensions")), msg("wavelength (positions)"), log=True)
        meaning = msg("A wavelength is how many positions a wave takes to repeat.")
    caption = sentences(meaning, msg("Short waves tell neighbours apart; long ones tell early from late."))
    return Panel(msg("Wavelengths"), chart, caption, _provenance(run, view, msg("wavelengths")), size="wide")
