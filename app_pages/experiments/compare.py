"""Two sentences, or two models, side by side."""

from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import torch

from ...analysis.compare import aligned, have_a_word_in_common, head_changes, joint_bands
from ...analysis.maps import AttentionMaps
from ...language import CHINESE, listed, msg, sentences
from ...model.catalogue import PARSER_EN, PARSER_ZH, catalogue_base, model_title, split_revision
from ...model.costs import MOST_SHORT_TOKENS
from ...model.errors import HeadscopeError
from ...model.model import Model
from ...model.passages import PASSAGE_UNITS
from ...model.scripts import language_of
from ...model.sites import SITES, Head, site_config
from ...panels import Button, Choice, Group, MapOptions, Panel, Prompt, Run, Text, View, choices, of_run, of_runs
from ...panels.embedding import text_b_as_read
from ...panels.examples import two_text_buttons
from ...panels.host import current_host
from ...panels.inputs import own_answer_text
from ...panels.lean import ATTENTION, lean
from ...panels.passes import Maps
from ...panels.rankings import best_heads, switch_off_top
from ...scheduling.request import remembered_for_page
from ...syntax.parser import find_parser, note_on_unread_layers, require_parser
from ...viz import HeadRanking, Heatmap, attention_axes
from ...viz.heads import head_map
from ..attention.chosen import describe_reading
from ..attention.explorer import attention_heatmap
from .settings import HEAD_B, LAYER_B, MODEL_B, NEW_COMPARISON, SECTION

_ROUNDING = 1e-5  # in an attention weight
_MOST_PASSAGES = 100  # on an axis, since both sides hold every head
_PASSAGES = {"sentence": msg("Sentences"), "paragraph": msg("Paragraphs")}
_ANEW = {NEW_COMPARISON: True}
TEXT_B = Text(View.text_b, msg("Sentence B"), msg("the same sentence"), also=_ANEW)


class _Side(NamedTuple):
    run: Run
    maps: AttentionMaps
    head: Head


def model_b(run: Run, view: View) -> Choice:
    titles = {name: model_title(name) for name in (*current_host().offered, view[MODEL_B]) if name}
    return Choice(
        MODEL_B, msg("Model B (pick or type)"), {"": msg("the same model")} | titles, width=280, typed=True, also=_ANEW
    )


def _is_same_model(view: View) -> bool:
    return view[MODEL_B] in ("", view.model)


def _splits_alike(view: View) -> bool:
    """Whether both have one tokenizer, as the revisions of a model do, and a tuned model and its base."""
    return not view[MODEL_B] or _ancestor(view[MODEL_B]) == _ancestor(view.model)


def _ancestor(name: str) -> str:
    with suppress(HeadscopeError):  # the panels say why it doesn't open
        name = current_host().model(name).base or name
    return split_revision(name)[0]


def are_two_stages(view: View) -> bool:
    """Tell whether the sides are one model before and after some training, and differ in nothing else."""
    if view.text_b.strip() not in ("", view.text) or view.experiment or view.chat or _is_same_model(view):
        return False
    names = {split_revision(name)[0] for name in (view.model, view[MODEL_B])}
    return _splits_alike(view) and _ancestor(view.model) in names  # and so not two adapters of one base


def _tuning_example(run: Run) -> list[Button]:
    tuned = PARSER_ZH if language_of(run.model) == CHINESE else PARSER_EN
    base = catalogue_base(tuned)
    if not {tuned, base} <= set(current_host().offered):
        return []
    label = msg("See what learning to parse did to each head")
    return [Button(label, {View.model: base, MODEL_B: tuned, **_ANEW}, "lightbulb")]


def _run_of_b(run: Run, view: View) -> Run:
    text = view.text_b.strip()
    if not text and not view[MODEL_B] and not run.experiment:
        message = msg(
            "Type sentence B or choose model B. Model B may be a training checkpoint, such as EleutherAI/pythia-70m@step1000. If you have switched something off, leave both as they are to compare with the unchanged model."
        )
        examples = (replace(each, changes={**each.changes, **_ANEW}) for each in two_text_buttons(run.model))
        raise Prompt(message, *examples, *_tuning_example(run))
    if text and _is_same_model(view):
        unblocked = run.unblocked(msg("Blocked links count the tokens of A, so they apply to A alone."))
        text = text_b_as_read(view, run.model).strip()
        return replace(unblocked, text=text, written=(), begun=(), chosen=(), target=None, length=None)
    remark = msg("The experiment applies to A alone.") if run.experiment else ""
    if _is_same_model(view):
        return replace(run.unchanged, remark=remark)
    texts = {View.text: text or view.text, View.target: "" if text else view.target}
    plain = View({**texts, **view.values_of(View.second_text, View.prompt)})
    return replace(Run.of_view(plain, current_host().model(view[MODEL_B])), cuts=view.cuts, remark=remark)


def _has_long_axis(run: Run, site: str) -> bool:
    return any(len(run.encodings[stack]) > MOST_SHORT_TOKENS for stack in (SITES[site].stack, SITES[site].key_stack))


def _maps(a: Run, b: Run, options: MapOptions) -> tuple[AttentionMaps, AttentionMaps]:
    """Give both sides in one unit. If either is long, that is sentences or paragraphs."""
    if not any(_has_long_axis(run, options.site) for run in (a, b)):
        return _whole_maps(a, options), _whole_maps(b, options)
    options = options if options.unit in PASSAGE_UNITS else options._replace(unit="sentence")
    ours, theirs = a.axes(options), b.axes(options)
    rows = joint_bands(ours.queries, theirs.queries, _MOST_PASSAGES)
    columns = joint_bands(ours.keys, theirs.keys, _MOST_PASSAGES)
    first = a.excerpt(options, rows[0], columns[0]).result()
    second = b.excerpt(options, rows[1], columns[1]).result()
    if (len(rows[0]), len(columns[0]), len(columns[1])) == (len(ours.queries), len(ours.keys), len(theirs.keys)):
        return first, second
    note = msg("Neighbouring passages are joined, since there are so many.")
    return first.noted(note), second.noted(note)


def _whole_maps(run: Run, options: MapOptions) -> AttentionMaps:
    run.trace  # noqa: B018  # the pass is a job of its own, with its own memory
    return Maps(run, options).result()


@remembered_for_page
def _sides(run: Run, view: View) -> tuple[_Side, _Side]:
    other = lean(_run_of_b(run, view), ATTENTION)
    # Two tokenizers split differently, but they agree on words. Only encoder-decoders share more than one site.
    site = view.site if run.model.config.decoder and other.model.config.decoder else "self"
    unit = view.unit if _splits_alike(view) or view.unit in PASSAGE_UNITS else "word"
    ours = theirs = choices.nearest_head(run.model.config, Head(view.layer, view.head, site))
    if not _is_same_model(view):  # B follows A until it is set
        layer, head = view[LAYER_B], view[HEAD_B]
        wanted = Head(ours.layer if layer is None else layer, ours.head if head is None else head, site)
        theirs = choices.nearest_head(other.model.config, wanted)
    a, b = _maps(run, other, MapOptions(site, unit=unit, special=view.special))
    return _Side(run, a, ours), _Side(other, b, theirs)


def _numbers(side: _Side, letter: str) -> tuple[Choice, Choice]:
    """Make the menus of one side's layer and head."""
    config = site_config(side.run.model.config, side.head.site)
    layer, head = (View.layer, View.head) if letter == "A" else (LAYER_B, HEAD_B)
    return (
        choices.number(layer, msg("Layer") if letter == "A" else msg("B's layer"), config.n_layers, side.head.layer),
        choices.number(head, msg("Head") if letter == "A" else msg("B's head"), config.n_heads, side.head.head),
    )


def layer_b(run: Run, view: View) -> Choice | None:
    return None if _is_same_model(view) else _numbers(_sides(run, view)[1], "B")[0]


def head_b(run: Run, view: View) -> Choice | None:
    return None if _is_same_model(view) else _numbers(_sides(run, view)[1], "B")[1]


def _unit(a: _Side, b: _Side, view: View) -> Choice | None:
    """Offer the units in which these two sides can be compared."""
    choice = choices.UNIT(a.run, view)
    if any(_has_long_axis(side.run, side.head.site) for side in (a, b)):
        return replace(choice, options=_PASSAGES, value=a.maps.unit)
    options = {unit: name for unit, name in choice.options.items() if unit != "piece" or _splits_alike(view)}
    return replace(choice, options=options, value=a.maps.unit) if len(options) > 1 else None


def controls(run: Run, view: View) -> Group:
    a, b = _sides(run, view)
    more = Group("compare-menu", [layer_b, head_b, choices.SPECIAL], msg("More"), "tune")
    site = choices.site if b.run.model.config.decoder else None
    return Group("compare", [site, _unit(a, b, view), *_numbers(a, "A"), more])


def _heatmap(letter: str, side: _Side) -> Panel:
    title = msg("{side}: {model}, head {head}", side=letter, model=model_title(side.run.model.name), head=side.head)
    chart, caption = attention_heatmap(side.maps, *side.head[:2])
    if side.head.site != "self" and side.run.writes_answer:
        caption = sentences(
            caption, msg("{side} wrote its own target: “{target}”", side=letter, target=own_answer_text(side.run))
        )
    named = [side.head] if letter == "A" else []  # B's may be another model's
    return Panel(title, chart, caption, of_run(side.run, describe_reading(side.maps)), heads=named)


def first(run: Run, view: View) -> Panel:
    return _heatmap("A", _sides(run, view)[0])


def second(run: Run, view: View) -> Panel:
    return _heatmap("B", _sides(run, view)[1])


def difference(run: Run, view: View) -> Panel:
    a, b = _sides(run, view)
    title = (
        msg("The difference in head {head}, B − A", head=a.head) if a.head == b.head else msg("The difference, B − A")
    )
    measure = msg("B's head {b} − A's head {a}, in {reading}", b=b.head, a=a.head, reading=describe_reading(a.maps))
    provenance = of_runs(a.run, b.run, measure)
    by_passage = a.maps.unit in PASSAGE_UNITS
    if not have_a_word_in_common(a.maps, b.maps):
        reason = msg("Nothing aligns: the two texts have no word in common.")
        if by_passage:
            reason = msg("Nothing aligns: no passage has a partner in the other text that shares a word with it.")
        return Panel(title, None, reason, provenance)
    ours, theirs = aligned(a.maps, b.maps)
    change = theirs.matrix(*b.head[:2]) - ours.matrix(*a.head[:2])
    if change.abs().max() <= _ROUNDING:
        same = msg("No difference: the tokens that align get the same weights in this head.")
        if by_passage:
            same = msg("No difference: the passages that align get the same weights in this head.")
        return Panel(title, None, same, provenance)
    change = change.masked_fill(ours.masked(a.head.layer) & theirs.masked(b.head.layer), torch.nan)
    caption = msg(
        "Only tokens that have a partner in the other text are shown. Blue is more weight in B, and orange is less."
    )
    if by_passage:
        caption = msg(
            "Only passages that have a partner in the other text are shown. Blue is more weight in B, and orange is less."
        )
    return Panel(title, Heatmap(change, *attention_axes(ours), "B − A", "signed"), caption, provenance, heads=[a.head])


def _ranking(a: _Side, b: _Side) -> HeadRanking | None:
    if not have_a_word_in_common(a.maps, b.maps):
        return None
    moved = head_changes(a.maps, b.maps)
    if tuned := _tuned_parser(a, b):  # the later heads only get other inputs
        moved = moved[: require_parser(tuned).last_layer + 1]
    return best_heads(moved, msg("weight moved"), a.head.site, 12, above=_ROUNDING)


def _tuned_parser(a: _Side, b: _Side) -> Model | None:
    """Give the side that was made by tuning the other to parse, if there is one."""
    for tuned, base in permutations([a.run.model, b.run.model]):
        if tuned.base == base.name and (parser := find_parser(tuned)) and not parser.is_probe:
            return tuned
    return None


def _note_on_tuning(a: _Side, b: _Side) -> str:
    if not (tuned := _tuned_parser(a, b)):
        return ""
    origin = msg(
        "{tuned} is {base} after learning to parse.", tuned=model_title(tuned.name), base=model_title(tuned.base or "")
    )
    return sentences(origin, note_on_unread_layers(tuned))


def ranking(run: Run, view: View) -> Panel | None:
    a, b = _sides(run, view)
    if not (chart := _ranking(a, b)):
        return None
    title = msg("The heads that change most")
    provenance = of_runs(a.run, b.run, msg("weight moved, in {reading}", reading=describe_reading(a.maps)))
    if not chart.rows:
        return Panel(title, None, msg("No difference: every head gives the same weights in both."), provenance)
    paired = msg(
        "Heads are paired by number, which means something only if one model was made by training the other further."
    )
    meaning = msg(
        "Each bar is the share of a token's attention that goes somewhere else in B, averaged over the tokens that have a partner there. Weight on a word that only one text has counts as moved."
    )
    if a.maps.unit in PASSAGE_UNITS:
        meaning = msg(
            "Each bar is the share of a passage's attention that goes to other passages in B, averaged over those that have a partner there. Weight that moves within a passage isn't counted."
        )
    unread = msg("Heads after the layer that the parser reads are left out.") if _tuned_parser(a, b) else ""
    caption = sentences(meaning, "" if _splits_alike(view) else paired, unread)
    return Panel(title, chart, caption, provenance, controls=switch_off_top(chart, view))


def every_head(run: Run, view: View) -> Panel | None:
    a, b = _sides(run, view)
    if not are_two_stages(view) or not (ranked := _ranking(a, b)) or not ranked.rows:
        return None
    moved = head_changes(a.maps, b.maps)
    caption = msg("Each cell is the share of a token's attention that goes somewhere else in B, on this text.")
    if a.maps.unit in PASSAGE_UNITS:
        caption = msg("Each cell is the share of a passage's attention that goes to other passages in B, on this text.")
    if alike := [layer for layer, row in enumerate(moved) if row.max() <= _ROUNDING]:
        caption = sentences(caption, msg("Nothing changes in these layers: {layers}.", layers=listed(alike)))
    provenance = of_runs(a.run, b.run, msg("weight moved, in {reading}", reading=describe_reading(a.maps)))
    return Panel(
        msg("What training changed in each head"),
        head_map(moved, msg("weight moved"), a.head.site),
        sentences(caption, _note_on_tuning(a, b)),
        provenance,
    )


def on_top_head(run: Run, view: View) -> View:
    """Open a new comparison on the head that it ranks first."""
    if view[NEW_COMPARISON] and view[SECTION] == "compare":
        with suppress(HeadscopeError):  # the panels say what B still needs
            chart = _ranking(*_sides(run, view))
            layer, head, _ = chart.heads[0] if chart and chart.heads else view.chosen_head
            return view.replace({View.layer: layer, View.head: head, NEW_COMPARISON: False})
    return view
