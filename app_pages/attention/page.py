from collections.abc import Iterator

from ...analysis.heads import HEAD_SCORES
from ...analysis.readings import readings_of
from ...analysis.windows import describe_windows, felt_windows
from ...language import capitalised, msg, sentences
from ...model.sites import SITES, Head, site_config
from ...panels import Button, Choice, Group, Page, Run, Section, Several, View, choices, declared_in, inputs
from ...panels.origins import origin
from ...panels.panel import PanelMaker
from ...viz.payload import MAX_OVERLAY
from ..heads.corpus import known_line
from ..learn.settings import LESSON, SLIDE
from . import arithmetic, chosen, document, explorer, heatmaps, long_text, scores, settings, values, vectors

_WELCOME = msg("Attention lets each word look at the others. Each square is one “head” doing so.")
_READINGS = {
    "weights": msg("Weights"),
    "scores": msg("Scores before the softmax"),
    "norms": msg("Norm-weighted"),
    "rollout": msg("Rollout"),
}
_SCORES = {
    "": msg("Layer and head"),
    **{name: capitalised(score.title) for name, score in HEAD_SCORES.items()},
    "retrieval": capitalised(scores.RETRIEVAL.title),
    "link": msg("Weight on the chosen pair"),
}
_SCORE = Choice(settings.SCORE, msg("Arrange the grid by"), _SCORES, width=280)
_GRID = Choice(
    settings.GRID, msg("Show the score by"), {"sort": msg("Sorting"), "colour": msg("Colouring")}, style="buttons"
)
_MEAN = Choice(View.mean, msg("Heads"), {False: msg("One head"), True: msg("Layer mean")}, style="tabs")
_FIRST_LESSON = Button(
    msg("New to this? Take the first lesson"), {LESSON: "attention", SLIDE: 0}, "school", page="learn", quiet=True
)


def _reading(run: Run, view: View) -> Choice:
    options = {name: _READINGS[name] for name in readings_of(run.model.config)}
    return Choice(View.reading, msg("Reading of attention"), options, width=280)


CONTROLS = (
    choices.site,
    choices.UNIT,
    Group("view-menu", [_reading, choices.SPECIAL], msg("View"), "tune"),
    Group("find-menu", [_SCORE, _GRID], msg("Find heads"), "search"),
)


def _sections(run: Run, view: View) -> Iterator[Section]:
    on_head = "" if view.single_head is None else known_line(run, view) or origin(run.model, view.chosen_head)
    welcome = "" if run.is_long else _WELCOME
    yield Section(lead=sentences(welcome, on_head, _on_windows(run, view), _on_unknown(run)), heads=[view.chosen_head])
    if not run.is_long:
        yield Section([*CONTROLS, _FIRST_LESSON], [explorer.all_heads])
    elif view.reading == "rollout":
        yield Section(CONTROLS, [long_text.refuse_rollout])
        return
    else:
        query = chosen.query if view.site == "cross" else None  # the document doesn't hold those queries
        yield Section([*CONTROLS, choices.layer, choices.head, query], [document.document, explorer.all_heads])
    panels: list[PanelMaker] = [heatmaps.chosen_heatmap, arithmetic.steps, vectors.query_and_key, vectors.linking_heads]
    panels += [vectors.scores, vectors.softmax, values.value_vectors, values.weighted_sum]
    yield Section([chosen.query, chosen.key], panels, title=msg("Why does one token look at another?"))


def _on_windows(run: Run, view: View) -> str:
    """Describe the windows without a trace, so that the controls are drawn while the model runs."""
    config = run.model.config
    windows = felt_windows(config, view.site, len(run.encodings[SITES[view.site].key_stack]))
    return "" if view.reading == "rollout" else describe_windows(windows, site_config(config, view.site).causal)


def _on_unknown(run: Run) -> str:
    if not any(encoding.doubt(word) for encoding in run.encodings.values() for word in encoding.words):
        return ""
    return msg(
        "A token marked “(unknown)” isn't in the model's vocabulary, so the model reads the same stand-in for every such token."
    )


def _overlay(run: Run, view: View) -> Several:
    heads = {Head(*head[:2]): name for head, name in choices.all_heads(run.model.config, [view.site]).items()}
    overlaid = tuple(dict.fromkeys(Head(*head[:2]) for head in view.overlay))
    return Several(View.overlay, msg("Overlay"), heads, overlaid, most=MAX_OVERLAY, width=280)


PAGE = Page(
    "attention",
    msg("Attention"),
    _sections,
    declared_in(settings),
    panels={
        "explorer": explorer.all_heads,
        "document": document.document,
        "heatmap": heatmaps.chosen_heatmap,
        "arithmetic": arithmetic.steps,
        "vectors": vectors.query_and_key,
        "scores": vectors.scores,
        "softmax": vectors.softmax,
        "linking_heads": vectors.linking_heads,
        "values": values.value_vectors,
        "weighted_sum": values.weighted_sum,
    },
    controls={
        View.second_text: inputs.second_text_box,
        View.target: inputs.target_box,
        View.system: inputs.system_box,
        View.site: choices.site,
        View.layer: choices.layer,
        View.head: choices.head,
        View.mean: _MEAN,
        View.overlay: _overlay,
        View.query: chosen.query,
        View.key: chosen.key,
        View.reading: _reading,
        View.unit: choices.UNIT,
        View.special: choices.SPECIAL,
        settings.SCORE: _SCORE,
        settings.GRID: _GRID,
    },
)
