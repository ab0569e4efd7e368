from collections.abc import Iterator
from contextlib import suppress

from ...language import msg, msg_in, sentences
from ...model.abilities import UnableError
from ...model.errors import HeadscopeError
from ...panels import Choice, Page, Run, Section, Slider, View, choices, declared_in
from ...panels.window import window_choice
from . import distance, settings, vectors

_LEADS = {
    "sinusoidal": msg(
        "Attention alone can't tell order, so a fixed pattern of sines and cosines is added to each token's embedding."
    ),
    "learned": msg(
        "Attention alone can't tell order, so this model learned a vector for each position, which it adds to the token's embedding."
    ),
    "relative": msg(
        "This model adds nothing to the embeddings. Each head learned a bias for each distance, which it adds to its scores."
    ),
    "rotary": msg(
        "This model adds nothing to the embeddings. It turns q and k by angles that grow with position, so q·k depends on their distance."
    ),
    "sandbox": msg(
        "Dimension 2i is sin(position / base^(2i / width)), and dimension 2i + 1 is the cosine. Changes here don't touch the model."
    ),
}
_SECTION = Choice(
    settings.SECTION, msg("Section"), {"model": msg("This model"), "sandbox": msg("Sinusoid sandbox")}, style="tabs"
)


def _lead(run: Run, view: View) -> str:
    with suppress(UnableError):  # that is said under the tabs, which still lead to the sandbox
        kind = vectors.scheme(run, view)
        unused = kind != "sandbox" and "positions" in run.parts_off
        return sentences(_LEADS[kind], msg("Here this is turned off, so the run used none of it.") if unused else "")
    return ""


def _sections(run: Run, view: View) -> Iterator[Section]:
    yield Section([_SECTION, choices.stack], lead=_lead(run, view))
    kind = vectors.scheme(run, view)
    if kind == "relative":
        yield Section(panels=[distance.bias_curves, distance.bias_map])
    elif kind == "rotary":
        on_layer = vectors.on_this_layer(run, view)
        controls = [choices.layer if on_layer else None, vectors.dimensions, _window]
        yield Section(controls, [vectors.curves, vectors.angles, vectors.wavelengths], on_layer)
        yield Section(
            [choices.layer, choices.head, distance.tokens], [distance.matching_product, distance.real_product]
        )
    else:
        panels = [vectors.curves, vectors.table, vectors.similarity, vectors.wavelengths]
        yield Section([_base, _width, vectors.dimensions, _window, vectors.extent], panels)
        if kind != "sandbox" and run.model.config.also_relative:
            title = msg("Each head also learned a bias for each distance")
            yield Section(panels=[distance.bias_curves, distance.bias_map], title=title)


def _window(run: Run, view: View) -> Choice | None:
    with suppress(HeadscopeError):  # the curves say what is wrong with the text, and the rest doesn't need one
        return window_choice(run, view)
    return None


def _base(run: Run, view: View) -> Choice | None:
    bases = {each: f"{each:,}" for each in sorted({2, 10, 100, 1000, 10_000, 100_000, 1_000_000, view[settings.BASE]})}
    return (
        Choice(settings.BASE, msg_in("sinusoid", "Base"), bases, width=150)
        if view[settings.SECTION] == "sandbox"
        else None
    )


def _width(run: Run, view: View) -> Slider | None:
    return Slider(settings.WIDTH, msg("Width"), (2, 512, 2)) if view[settings.SECTION] == "sandbox" else None


PAGE = Page(
    "positions",
    msg_in("page", "Positions"),
    _sections,
    declared_in(settings),
    panels={
        "position_curves": vectors.curves,
        "position_table": vectors.table,
        "position_similarity": vectors.similarity,
        "wavelengths": vectors.wavelengths,
        "rotary_angles": vectors.angles,
        "matching_product": distance.matching_product,
        "real_product": distance.real_product,
        "bias_curves": distance.bias_curves,
        "bias_map": distance.bias_map,
    },
    controls={
        settings.SECTION: _SECTION,
        settings.DIMENSIONS: vectors.dimensions,
        settings.EXTENT: vectors.extent,
        settings.BASE: _base,
        settings.WIDTH: _width,
    },
)
