"""Two sentences, or two models, side by side."""

from dataclasses import replace
from typing import NamedTuple

import torch

from ...analysis.compare import aligned, have_a_word_in_common, head_changes
from ...analysis.maps import AttentionMaps
from ...model.catalogue import model_title, split_revision
from ...model.experiment import Experiment
from ...model.sites import Head, site_config
from ...viz.axes import attention_axes
from ...viz.charts import Heatmap
from .. import choices
from ..controls import Choice, Group, Prompt, Text
from ..inputs import written_text
from ..panel import Panel, sentences, shows, shows_both
from ..run import Run
from ..view import SETTINGS, View
from .attention import attention_heatmap
from .rankings import best_heads
from .selection import describe_reading

_ROUNDING = 1e-5  # in an attention weight


def other_sentence(run: Run, view: View) -> Text:
    return Text("other", "Sentence B", view.other, "the same sentence")


def other_model(run: Run, view: View) -> Choice:
    titles = {name: model_title(name) for name in (*run.bench.offered, view.other_model) if name}
    options, read = {"": "the same model"} | titles, SETTINGS["other_model"].read
    return Choice("other_model", "Model B (pick or type)", options, view.other_model, width=280, typed=read)


def _is_same_model(view: View) -> bool:
    return view.other_model in ("", view.model)


def _splits_alike(view: View) -> bool:
    """Revisions of one model, such as its training checkpoints, share a tokenizer."""
    return split_revision(view.other_model)[0] in ("", split_revision(view.model)[0])


def _other_run(run: Run, view: View) -> Run:
    text = view.other.strip()
    if not text and not view.other_model and not run.experiment:
        raise Prompt(
            "Type sentence B or choose model B, which may be a training checkpoint such as EleutherAI/pythia-70m@step1000. With an experiment on, leave both as they are to compare with the unchanged model."
        )
    if text and _is_same_model(view):
        unblocked = run.unblocked("Blocked links count the tokens of A, so they apply to A alone.")
        return replace(unblocked, text=text, written=(), target=None, length=None)
    remark = "The experiment applies to A alone." if run.experiment else ""
    if _is_same_model(view):
        return replace(run, experiment=Experiment(), remark=remark)
    plain = View(text=text or view.text, pair=view.pair, target="" if text else view.target)
    return replace(Run.of_view(plain, run.bench.model(view.other_model), run.bench), remark=remark)


class _Side(NamedTuple):
    run: Run
    maps: AttentionMaps
    head: Head


def _shared_view(run: Run, view: View) -> View:
    """Two tokenizers split differently, but they agree on words. Only encoder-decoders share more than one site."""
    both_decode = run.model.config.decoder and _other_run(run, view).model.config.decoder
    unit = view.unit if _splits_alike(view) else "word"
    return View(site=view.site if both_decode else "self", unit=unit, special=view.special)


def _heads(run: Run, view: View) -> tuple[Head, Head]:
    """B follows A until it is set."""
    site = _shared_view(run, view).site

    def within(each: Run, layer: int, head: int) -> Head:
        config = site_config(each.model.config, site)
        return Head(min(layer, config.n_layers - 1), min(head, config.n_heads - 1), site)

    ours = within(run, view.layer, view.head)
    if _is_same_model(view):
        return ours, ours
    layer = ours.layer if view.other_layer is None else view.other_layer
    return ours, within(_other_run(run, view), layer, ours.head if view.other_head is None else view.other_head)


def _sides(run: Run, view: View) -> tuple[_Side, _Side]:
    other, shared, (ours, theirs) = _other_run(run, view), _shared_view(run, view), _heads(run, view)
    return _Side(run, run.maps(shared), ours), _Side(other, other.maps(shared), theirs)


def site(run: Run, view: View) -> Choice | None:
    return choices.site(run, view) if _other_run(run, view).model.config.decoder else None


def unit(run: Run, view: View) -> Choice | None:
    _other_run(run, view)
    return choices.unit(run, view) if _splits_alike(view) else None


def layer(run: Run, view: View) -> Choice:
    ours = _heads(run, view)[0]
    return choices.number("layer", "Layer", site_config(run.model.config, ours.site).n_layers, ours.layer)


def head(run: Run, view: View) -> Choice:
    ours = _heads(run, view)[0]
    return choices.number("head", "Head", site_config(run.model.config, ours.site).n_heads, ours.head)


def other_layer(run: Run, view: View) -> Choice | None:
    theirs = _heads(run, view)[1]
    count = site_config(_other_run(run, view).model.config, theirs.site).n_layers
    return None if _is_same_model(view) else choices.number("other_layer", "B's layer", count, theirs.layer)


def other_head(run: Run, view: View) -> Choice | None:
    theirs = _heads(run, view)[1]
    count = site_config(_other_run(run, view).model.config, theirs.site).n_heads
    return None if _is_same_model(view) else choices.number("other_head", "B's head", count, theirs.head)


def special(run: Run, view: View) -> Choice:
    _other_run(run, view)
    return choices.special(run, view)


def _more(run: Run, view: View) -> Group:
    return Group("compare-menu", [each(run, view) for each in (other_layer, other_head, special)], "More", "tune")


CONTROLS = (site, unit, layer, head, _more)


def _heatmap(letter: str, side: _Side) -> Panel:
    title = f"{letter}: {model_title(side.run.model.name)}, head {side.head}"
    chart, caption = attention_heatmap(side.maps, *side.head[:2])
    if side.head.site != "self" and side.run.writes_answer:
        caption = sentences(caption, f"{letter} wrote its own target: “{written_text(side.run)}”")
    return Panel(title, chart, caption, shows(side.run, describe_reading(side.maps)))


def first(run: Run, view: View) -> Panel:
    return _heatmap("A", _sides(run, view)[0])


def second(run: Run, view: View) -> Panel:
    return _heatmap("B", _sides(run, view)[1])


def difference(run: Run, view: View) -> Panel:
    a, b = _sides(run, view)
    title = f"The difference in head {a.head}, B − A" if a.head == b.head else "The difference, B − A"
    about = shows_both(a.run, b.run, f"B's head {b.head} − A's head {a.head}, in {describe_reading(a.maps)}")
    if not have_a_word_in_common(a.maps, b.maps):
        return Panel(title, None, "Nothing aligns: the two texts have no word in common.", about)
    ours, theirs = aligned(a.maps, b.maps)
    change = theirs.matrix(*b.head[:2]) - ours.matrix(*a.head[:2])
    if change.abs().max() <= _ROUNDING:
        return Panel(title, None, "No difference: the tokens that align get the same weights in this head.", about)
    change = change.masked_fill(ours.masked(a.head.layer) & theirs.masked(b.head.layer), torch.nan)
    caption = "Only tokens that align are shown. Blue: more weight in B. Orange: more weight in A."
    return Panel(title, Heatmap(change, *attention_axes(ours), "B − A", "signed"), caption, about)


def ranking(run: Run, view: View) -> Panel | None:
    a, b = _sides(run, view)
    if not have_a_word_in_common(a.maps, b.maps):
        return None
    title, about = (
        "The heads that change most",
        shows_both(a.run, b.run, f"weight moved, in {describe_reading(a.maps)}"),
    )
    chart = best_heads(head_changes(a.maps, b.maps), "weight moved", a.head.site, 12, above=_ROUNDING)
    if not chart.rows:
        return Panel(title, None, "No difference: every head gives the same weights in both.", about)
    caption = sentences(
        "The share of its weight that an aligned token moves, on average. Weight on a word that only one text has counts as moved.",
        ""
        if _splits_alike(view)
        else "Heads are paired by number, which means something only if one model was tuned from the other.",
    )
    return Panel(title, chart, caption, about)
