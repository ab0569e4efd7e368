from collections.abc import Iterator

from ...language import msg, sentences
from ...panels import Choice, Page, PanelMaker, Run, Section, View, choices, declared_in
from ...panels.window import WINDOW, window_choice
from . import norms, settings

_STREAM = msg("The residual stream is each token's vector on its way through the layers.")
_ADDING = msg("Every sub-layer reads it and adds to it.")
_REPLACING = msg("The residual paths are cut, so each sub-layer's output replaces it.")
_POST_NORM = msg(
    "LayerNorm follows each addition and resets every vector to about the same length. The sums just before it show what was really added."
)
_NORMALISES_READ = msg(
    "This model normalises the copy that a sub-layer reads, but never the stream, which is free to grow."
)
_NORMALISES = {
    "output": msg("This model normalises what a sub-layer writes, but never the stream, which is free to grow."),
    "both": msg(
        "This model normalises what a sub-layer reads and what it writes, but never the stream, which is free to grow."
    ),
}
_LAST_ROW = msg("The last row is taken before the final norm.")
_NO_NORM = msg("Normalisation is turned off, so nothing holds its length steady.")
_SECTIONS = {"norms": msg("Norms"), "writes": msg("What is written"), "cosines": msg("Cosine between layers")}
_SECTION = Choice(settings.SECTION, msg("Section"), _SECTIONS, style="tabs")
_WRITES: dict[str, PanelMaker] = {
    "attention_writes": norms.attention_writes,
    "cross_writes": norms.cross_writes,
    "feed_forward_writes": norms.feed_forward_writes,
    "head_writes": norms.head_writes,
}


def _sections(run: Run, view: View) -> Iterator[Section]:
    lead = sentences(_STREAM, _REPLACING if "residual" in run.parts_off else _ADDING)
    controls = _SECTION, choices.stack, window_choice
    if view[settings.SECTION] == "writes":
        yield Section([_SECTION, choices.site, window_choice], list(_WRITES.values()), lead)
    elif view[settings.SECTION] == "cosines":
        yield Section(controls, [norms.cosines], lead)
    elif norms.normalises_the_stream(run):
        yield Section(
            controls, [norms.norms, norms.sums, norms.norm_lines, norms.sum_lines], sentences(lead, _POST_NORM)
        )
    else:
        yield Section(controls, [norms.norms, norms.norm_lines], sentences(lead, _on_norms(run)))


def _on_norms(run: Run) -> str:
    config = run.model.config
    if not config.can("insides"):  # where its norms are isn't known
        return ""
    if "norm" in run.parts_off:
        return _NO_NORM
    return sentences(_NORMALISES.get(config.norm_placement, _NORMALISES_READ), _LAST_ROW)


PAGE = Page(
    "residual",
    msg("Residual stream"),
    _sections,
    (*declared_in(settings), WINDOW),
    panels={
        "norms": norms.norms,
        "norm_lines": norms.norm_lines,
        "sums": norms.sums,
        "sum_lines": norms.sum_lines,
        "cosines": norms.cosines,
        **_WRITES,
    },
    controls={settings.SECTION: _SECTION, WINDOW: window_choice},
)
