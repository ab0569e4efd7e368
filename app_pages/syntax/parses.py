"""A trained parser's trees for one sentence."""

from collections.abc import Callable
from dataclasses import replace

from ...language import msg, sentences
from ...model.scripts import cannot_read
from ...panels import Changes, Choice, Panel, Prompt, Provenance, Run, View, of_run
from ...panels.codecs import BRACKET
from ...scheduling.request import remembered
from ...syntax.parser import require_parser
from ...syntax.phrases import only_in
from ...syntax.scoring import Score
from ...syntax.tree import Bracket, Tree
from ...viz import Axis, Frame, Heatmap, Lines, Series, Table, layer_axis, trees
from .settings import RANK, RUNNERS_UP

_MOST_WORDS_BESIDE = 14
_LEAST_LABELLED = 0.05


def if_unreadable(provenance: Provenance) -> str:
    """Give a warning if the model can't read the sentence. It goes in the caption, so that a saved picture has it."""
    run = provenance.run
    if run is None or not cannot_read(run.model, run.text):
        return ""
    return msg("The model can't read this sentence's language, so this tells you nothing about its grammar.")


def tree_panel(
    title: str,
    tree: Tree,
    caption: str,
    provenance: Provenance,
    marks: trees.Marks | None = None,
    selected: Bracket | None = None,
    confidence: Callable[[Bracket], float] | None = None,
) -> Panel:
    def brackets() -> Table:
        rows = [(*bracket, tree.text(bracket)) for bracket in tree.brackets]
        if confidence is None:
            return Table(("label", "start", "end", "words"), rows)
        sure = [(*row, confidence(bracket)) for row, bracket in zip(rows, tree.brackets, strict=True)]
        return Table(("label", "start", "end", "words", "probability"), sure)

    return Panel(
        title,
        trees.draw_tree(tree, selected, marks, confidence),
        sentences(if_unreadable(provenance), caption),
        provenance,
        size="half" if selected or len(tree.words) <= _MOST_WORDS_BESIDE else "wide",
        copies={msg("Brackets"): str(tree), "LaTeX": tree.forest()},
        behind=brackets,
    )


def _clickable(sentence: Run, view: View, title: str, caption: str, marks: trees.Marks | None = None) -> Panel:
    def picks(key: str) -> Changes:
        phrase = BRACKET.read(key)
        return {View.phrase: None if phrase == view.phrase else phrase}

    parse = sentence.parse()
    panel = tree_panel(title, parse.tree, caption, of_run(sentence), marks, view.phrase, parse.confidence)
    return replace(panel, picks=picks)


def tree(run: Run, view: View) -> Panel:
    return _clickable(
        run.sentence(view.sentence), view, msg("The parser's tree"), msg("Each label names the phrase under it.")
    )


def tree_before(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    unchanged = sentence.unchanged
    before = unchanged.parse().tree
    marks = trees.lost(only_in(before, sentence.parse().tree))
    caption = msg("Lost brackets are marked −.") if marks.brackets else msg("No bracket is lost.")
    return tree_panel(msg("Before the change"), before, caption, of_run(unchanged), marks, view.phrase)


def tree_after(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    marks = trees.gained(only_in(sentence.parse().tree, sentence.unchanged.parse().tree))
    caption = msg("Gained brackets are marked +.") if marks.brackets else msg("No bracket is gained.")
    return _clickable(sentence, view, msg("After the change"), caption, marks)


def other_sentence(run: Run, view: View, index: int) -> Panel:
    sentence = run.sentence(index)
    after = sentence.parse().tree
    before = sentence.unchanged.parse().tree if sentence.experiment else after
    if before.brackets == after.brackets:
        caption = (
            msg("The experiment leaves this tree's brackets alone.") if run.experiment else msg("The parser's tree.")
        )
        return tree_panel(msg("Sentence {number}", number=index + 1), after, caption, of_run(sentence))
    caption = msg("Gained brackets are marked +. Brackets lost: {count}.", count=len(only_in(before, after)))
    return tree_panel(
        msg("Sentence {number}, changed", number=index + 1),
        after,
        caption,
        of_run(sentence),
        trees.gained(only_in(after, before)),
    )


def span_chart(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    parse = sentence.parse()
    phrase = view.phrase
    probabilities, likeliest = parse.span_chart()
    labels = [
        [parse.config.labels[label] if p > _LEAST_LABELLED else "" for label, p in zip(*row, strict=True)]
        for row in zip(likeliest.tolist(), probabilities.tolist(), strict=True)
    ]
    frame = Frame((phrase.start, phrase.start + 1), (phrase.end - 1, phrase.end)) if phrase else None
    across, down = Axis(msg("last word"), parse.words), Axis(msg("first word"), parse.words)
    chart = Heatmap(
        probabilities, across, down, msg("probability of a phrase"), limits=(0, 1), labels=labels, frame=frame
    )
    caption = msg(
        "Each cell is a run of words, from its row to its column. Bright cells are phrases that the parser is sure of."
    )
    provenance = of_run(sentence, msg("probability of a phrase"))
    return Panel(msg("Span chart"), chart, sentences(if_unreadable(provenance), caption), provenance)


def _percent(probability: float) -> str:
    return f"{probability:.1%}" if probability >= 0.001 else f"{100 * probability:.1g}%"


@remembered
def _rivals(sentence: Run) -> list[tuple[Tree, float]]:
    parse = sentence.parse()
    ranked = parse.ranked(RUNNERS_UP + 1)
    rivals = [(each, probability) for each, probability in ranked if each != parse.tree][:RUNNERS_UP]
    if not rivals:
        raise Prompt(msg("There is no other tree."))
    return rivals


def _rank(sentence: Run, view: View) -> int:
    return min(view[RANK], len(_rivals(sentence)) - 1)


def rank(run: Run, view: View) -> Choice:
    sentence = run.sentence(view.sentence)
    options = {at: f"{at + 1} · {_percent(p)}" for at, (_, p) in enumerate(_rivals(sentence))}
    return Choice(RANK, msg("Runner-up and its probability"), options, _rank(sentence, view), style="buttons")


def _first_of_two(title: str, first: Tree, second: Tree, provenance: Provenance) -> Panel:
    marks = trees.lost(only_in(first, second))
    caption = (
        msg("A bracket marked − is only in this tree.")
        if marks.brackets
        else msg("The other tree has all these brackets.")
    )
    return tree_panel(title, first, caption, provenance, marks)


def _second_of_two(title: str, first: Tree, second: Tree, provenance: Provenance) -> Panel:
    marks = trees.gained(only_in(second, first))
    caption = (
        msg("A bracket marked + is only in this tree.")
        if marks.brackets
        else msg("The other tree has all these brackets.")
    )
    return tree_panel(title, second, caption, provenance, marks)


def chosen_tree(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    parse = sentence.parse()
    rival, _ = _rivals(sentence)[_rank(sentence, view)]
    return _first_of_two(
        msg("The parser's tree: {probability}", probability=_percent(parse.probability)),
        parse.tree,
        rival,
        of_run(sentence),
    )


def runner_up(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    at = _rank(sentence, view)
    rival, probability = _rivals(sentence)[at]
    title = msg("Runner-up {rank}: {probability}", rank=at + 1, probability=_percent(probability))
    return _second_of_two(title, sentence.parse().tree, rival, of_run(sentence))


def _probe_count(run: Run) -> int:
    count = len(require_parser(run.model).probes)
    if not count:
        raise Prompt(msg("This model's parser has no probe on each layer. The bundled model's has."))
    return count


def probe(run: Run, view: View) -> Choice:
    layers = {at: str(at) for at in range(_probe_count(run))}
    return Choice(View.layer, msg("Read after layer"), layers, style="buttons")


def _finished_and_probed(sentence: Run, view: View) -> tuple[Tree, Tree]:
    _probe_count(sentence)
    return sentence.parse().tree, sentence.parse(view.layer).tree


def finished_tree(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    return _first_of_two(msg("The finished tree"), *_finished_and_probed(sentence, view), of_run(sentence))


def probed_tree(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    return _second_of_two(
        msg("After layer {layer}", layer=view.layer), *_finished_and_probed(sentence, view), of_run(sentence)
    )


def probes(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    count = _probe_count(run)
    notes = require_parser(run.model).notes or {}
    final = sentence.parse().tree
    series = [
        Series(
            msg("this sentence's tree"),
            [Score().add(final, sentence.parse(at).tree).labelled_f1 for at in range(count)],
        )
    ]
    caption = msg("Each layer's probe is scored against the finished tree: 100 means that every bracket agrees.")
    if notes.get("probe_f1"):
        series.append(Series(msg("{count:,} gold trees", count=notes["dev_trees"]), notes["probe_f1"]))
        caption = sentences(caption, msg("The gold scores were measured in training, on the unchanged model."))
    chart = Lines(series, layer_axis(count), msg("labelled F1"))
    return Panel(msg("Syntax by layer"), chart, caption, of_run(sentence, msg("labelled F1")), size="wide")
