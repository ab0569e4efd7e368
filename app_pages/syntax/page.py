from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...language import CHINESE, ENGLISH, msg, sentences
from ...model.catalogue import BUNDLED, PARSER_EN, PARSER_ZH, model_title
from ...model.scripts import cannot_read, is_written_in, language_of
from ...panels import (
    Button,
    Choice,
    Group,
    Page,
    Panel,
    PanelMaker,
    Run,
    Section,
    View,
    choices,
    declared_in,
)
from ...panels.watching import controls as watching
from ...syntax.ambiguity import Rivals
from ...syntax.parser import find_parser
from . import examples, gold, induced, layers, marking, parses, phrase, readings, settings, splits, words

_MOST_OTHER_SENTENCES = 8
_WHICH_READINGS = msg("It compares the tree with its runner-up, unless you mark a bracket or use an example.")
_LEADS = {
    "tree": msg("Click a phrase to see which heads find it."),
    "runners": msg(
        "The parser gives every possible tree a probability. These are the likeliest rivals of the one that it chose."
    ),
    "layers": sentences(
        msg("A probe is a small parser that reads one layer's output. It shows what that layer already holds."),
        _WHICH_READINGS,
    ),
    "words": sentences(
        msg(
            "The parser reads the first word, then the first two, and so on, each time as if the sentence ended there."
        ),
        _WHICH_READINGS,
    ),
    "induced": msg(
        "This method needs no training. It cuts the sentence where two neighbouring words attend most differently, then cuts each part in the same way (Kim et al. 2020)."
    ),
}


def _shown(run: Run, view: View) -> str:
    return view[settings.SECTION] or next(iter(settings.sections(run)))


def _other_parsers(run: Run) -> Section:
    """Offer the models that can parse the text, if this one has no parser."""
    if find_parser(run.model):
        return Section()
    names = [PARSER_EN, BUNDLED]
    if not is_written_in(ENGLISH, run.text, run.model) and is_written_in(CHINESE, run.text, run.model):
        names = [] if language_of(run.model) == ENGLISH else [PARSER_ZH]  # the warning above has that button
    lead = msg("{model} has no trained parser, so its trees come from attention.", model=model_title(run.model.name))
    return Section(choices.model_buttons(*names), lead=lead)


def _tree_lead(run: Run) -> str:
    if cannot_read(run.model, run.text):
        return msg(
            "This parser wasn't trained on your text's language. It draws a tree for any words, but this one is only a guess."
        )
    return _LEADS["tree"]


def _sections(run: Run, view: View) -> Iterator[Section]:
    shown = _shown(run, view)
    lead = _LEADS.get(shown, "")
    yield _other_parsers(run)
    if shown == "gold":
        yield Section([_section], lead=lead)
        yield Section([gold.box], [gold.scores, gold.gold_tree, gold.predicted_tree])
        yield Section([induced.heads, induced.bias])
    elif shown == "runners":
        yield Section([_section, _sentence], lead=lead)
        yield Section([parses.rank, parses.follow_runner_up], [parses.chosen_tree, parses.runner_up])
    elif shown == "layers":
        yield Section([_section, _sentence], lead=lead)
        yield Section([layers.probe, examples.menu, marking.menu], [layers.by_layer, layers.probed_tree])
        yield Section(panels=[readings.first_tree, readings.second_tree, layers.finished_tree, layers.scores])
    elif shown == "words":
        yield Section([_section, _sentence], lead=lead)
        yield Section([examples.menu, marking.menu, words.surprisal_button], [words.by_word])
        yield Section(panels=[readings.first_tree, readings.second_tree])
    elif shown == "induced":
        yield Section([_section, _sentence], lead=lead)
        yield Section([induced.heads, induced.bias], [induced.tree, induced.baseline, induced.gaps])
    elif shown == "arcs":
        controls = _section, _sentence, choices.encoder_layer_number, choices.encoder_head_number
        yield Section(controls, [induced.arcs], lead)
    else:
        yield from _trees(run, view)


def _with_way_on(tree: PanelMaker, run: Run, view: View) -> Panel | None:
    """Offer to follow the chosen phrase, under the tree in which it was chosen."""
    panel = tree(run, view)
    if not (panel and view.phrase):
        return panel
    return replace(panel, controls=[parses.follow_button(run, view, Rivals((view.phrase,)))])


def _trees(run: Run, view: View) -> Iterator[Section]:
    trees: list[PanelMaker] = [parses.tree_before, parses.tree_after] if run.experiment else [parses.tree]
    if view.phrase:
        clear = Button(msg("Clear the phrase"), {View.phrase: None}, "close", quiet=True)
        trees[-1] = partial(_with_way_on, trees[-1])
        found = [*trees, readings.tree_with_phrase, phrase.inside, phrase.costliest]
        yield Section([_section, _sentence, marking.menu, clear], found)
        yield Section([choices.layer, choices.head], [phrase.heatmap, parses.span_chart])
    else:
        yield Section([_section, _sentence, marking.menu], [*trees, parses.span_chart], _tree_lead(run))
    others = [at for at in range(len(run.sentences)) if at != (view.sentence or 0)]
    if others:
        unshown = len(others) - _MOST_OTHER_SENTENCES
        lead = msg("The sentence menu above has {count} more.", count=unshown) if unshown > 0 else ""
        first = max(min(view.sentence or 0, unshown), 0)  # those that follow the chosen one
        panels = [partial(parses.other_sentence, index=at) for at in others[first : first + _MOST_OTHER_SENTENCES]]
        yield Section(panels=panels, lead=lead, title=msg("The other sentences"))


def _section(run: Run, view: View) -> Choice:
    return Choice(settings.SECTION, msg("Section"), settings.sections(run), _shown(run, view), style="tabs")


def _sentence(run: Run, view: View) -> Group:
    return Group("sentence", [choices.sentence_choice(run, view.sentence or 0), splits.menu])


PAGE = Page(
    "syntax",
    msg("Syntax"),
    _sections,
    declared_in(settings),
    prepare=readings.pinned,
    panels={
        "tree": parses.tree,
        "span_chart": parses.span_chart,
        "tree_before": parses.tree_before,
        "tree_after": parses.tree_after,
        "chosen_tree": parses.chosen_tree,
        "runner_up": parses.runner_up,
        "finished_tree": layers.finished_tree,
        "probed_tree": layers.probed_tree,
        "probe_scores": layers.scores,
        "readings_by_layer": layers.by_layer,
        "readings_by_word": words.by_word,
        "first_reading": readings.first_tree,
        "second_reading": readings.second_tree,
        "tree_with_phrase": readings.tree_with_phrase,
        "phrase_heatmap": phrase.heatmap,
        "phrase_heads": phrase.inside,
        "phrase_costs": phrase.costliest,
        "induced_tree": induced.tree,
        "baseline_tree": induced.baseline,
        "cuts": induced.gaps,
        "arcs": induced.arcs,
    },
    textless_panels={"gold_scores": gold.scores, "gold_tree": gold.gold_tree, "predicted_tree": gold.predicted_tree},
    controls={
        settings.SECTION: _section,
        settings.RANK: parses.rank,
        settings.TREE_HEADS: induced.heads,
        settings.BIAS: induced.bias,
        settings.GOLD: gold.box,
        View.sentence: _sentence,
        View.phrase: watching.phrase,
    },
)
