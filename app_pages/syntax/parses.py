"""A trained parser's trees for one sentence."""

from collections.abc import Callable
from dataclasses import replace

from ...language import msg, sentences
from ...model.model import Model
from ...model.scripts import cannot_read
from ...panels import Button, Changes, Choice, Panel, Prompt, Provenance, Run, View, of_run
from ...panels.codecs import BRACKET
from ...panels.view import EXPERIMENT
from ...scheduling.request import remembered
from ...syntax.ambiguity import Rivals
from ...syntax.parser import require_parser
from ...syntax.phrases import only_in
from ...syntax.tree import Bracket, Tree
from ...viz import Axis, Frame, Heatmap, Table, trees
from .settings import RANK, RIVALS, RUNNERS_UP, SECTION

_MOST_WORDS_BESIDE = 14
_LEAST_LABELLED = 0.05
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def if_unreadable(provenance: Provenance) -> str:
    """Give a warning if the model can't read the sentence. It goes in the caption, so that a saved picture has it."""
    run = provenance.run
    if run is None or not cannot_read(run.model, run.text):
        return ""
    return msg("The model can't read this sentence's language, so this tells you nothing about its grammar.")


def if_derived(model: Model) -> str:
    note = msg("This parser learnt from phrases that were derived from dependencies by rules.")
    return note if require_parser(model).derived else ""


def about_parser(model: Model) -> str:
    """Say where a model's trees come from, if that isn't a full parser that learnt from a treebank's phrases."""
    return sentences(require_parser(model).note_on_probe, if_derived(model))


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


def parser_panel(
    title: str,
    tree: Tree,
    caption: str,
    sentence: Run,
    marks: trees.Marks | None = None,
    selected: Bracket | None = None,
    confidence: Callable[[Bracket], float] | None = None,
) -> Panel:
    caption = sentences(caption, about_parser(sentence.model))
    return tree_panel(title, tree, caption, of_run(sentence), marks, selected, confidence)


def clickable(sentence: Run, view: View, title: str, caption: str, marks: trees.Marks | None = None) -> Panel:
    def picks(key: str) -> Changes:
        phrase = BRACKET.read(key)
        return {View.phrase: None if phrase == view.phrase else phrase}

    parse = sentence.parse()
    panel = parser_panel(title, parse.tree, caption, sentence, marks, view.phrase, parse.confidence)
    return replace(panel, picks=picks)


def tree(run: Run, view: View) -> Panel:
    return clickable(
        run.sentence(view.sentence), view, msg("The parser's tree"), msg("Each label names the phrase under it.")
    )


def tree_before(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    unchanged = sentence.unchanged
    before = unchanged.parse().tree
    marks = trees.lost(only_in(before, sentence.parse().tree))
    caption = msg("Lost brackets are marked −.") if marks.brackets else msg("No bracket is lost.")
    return parser_panel(msg("Before the change"), before, caption, unchanged, marks, view.phrase)


def tree_after(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    marks = trees.gained(only_in(sentence.parse().tree, sentence.unchanged.parse().tree))
    caption = msg("Gained brackets are marked +.") if marks.brackets else msg("No bracket is gained.")
    return clickable(sentence, view, msg("After the change"), caption, marks)


def other_sentence(run: Run, view: View, index: int) -> Panel:
    sentence = run.sentence(index)
    after = sentence.parse().tree
    before = sentence.unchanged.parse().tree if sentence.experiment else after
    if before.brackets == after.brackets:
        caption = (
            msg("The experiment leaves this tree's brackets alone.") if run.experiment else msg("The parser's tree.")
        )
        return parser_panel(msg("Sentence {number}", number=index + 1), after, caption, sentence)
    caption = msg("Gained brackets are marked +. Brackets lost: {count}.", count=len(only_in(before, after)))
    title = msg("Sentence {number}, changed", number=index + 1)
    return parser_panel(title, after, caption, sentence, trees.gained(only_in(after, before)))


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
    caption = sentences(if_unreadable(provenance), caption, msg("Click any cell to mark it."), about_parser(run.model))
    chains, best = parse.config.labels, likeliest.tolist()

    def picks(cell: str) -> Changes:
        first, last = sorted(map(int, cell.split(",")))
        return {View.phrase: Bracket(chains[best[first][last]].split("+")[0], first, last + 1)}

    return Panel(msg("Span chart"), chart, caption, provenance, picks=picks)


def scientific(number: float) -> str:
    digits, _, power = f"{number:.1e}".partition("e")
    return f"{digits} × 10{str(int(power)).translate(_RAISED)}" if 0 < number < 1 else f"{number:g}"


def percent(probability: float) -> str:
    if probability < 1e-5:
        return scientific(probability)
    return f"{probability:.1%}" if probability >= 0.001 else f"{100 * probability:.1g}%"


def follow_button(run: Run, view: View, rivals: Rivals) -> Button:
    label = msg("Where is it settled?") if rivals.second is None else msg("Where does it choose between these two?")
    section = "layers" if require_parser(run.model).probes else "words"
    # A lesson has a view of its own, so the sentence must go along.
    subject = view.values_of(
        View.model, View.text, View.second_text, View.cuts, View.starts, View.sentence, *EXPERIMENT
    )
    return Button(label, {**subject, SECTION: section, RIVALS: rivals}, "timeline", page="syntax", primary=True)


@remembered
def _runners_up(sentence: Run) -> list[tuple[Tree, float]]:
    parse = sentence.parse()
    ranked = parse.ranked(RUNNERS_UP + 1)
    rivals = [(each, probability) for each, probability in ranked if each != parse.tree][:RUNNERS_UP]
    if not rivals:
        raise Prompt(msg("There is no other tree."))
    return rivals


def _rank(sentence: Run, view: View) -> int:
    return min(view[RANK], len(_runners_up(sentence)) - 1)


def chosen_runner_up(sentence: Run, view: View) -> tuple[Tree, float]:
    return _runners_up(sentence)[_rank(sentence, view)]


def follow_runner_up(run: Run, view: View) -> Button:
    sentence = run.sentence(view.sentence)
    return follow_button(run, view, Rivals.of_trees(sentence.parse().tree, chosen_runner_up(sentence, view)[0]))


def rank(run: Run, view: View) -> Choice:
    sentence = run.sentence(view.sentence)
    options = {at: f"{at + 1} · {percent(p)}" for at, (_, p) in enumerate(_runners_up(sentence))}
    return Choice(RANK, msg("Runner-up and its probability"), options, _rank(sentence, view), style="buttons")


def chosen_tree(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    parse = sentence.parse()
    marks = trees.lost(only_in(parse.tree, chosen_runner_up(sentence, view)[0]))
    caption = (
        msg("A bracket marked − is only in this tree.")
        if marks.brackets
        else msg("The other tree has all these brackets.")
    )
    title = msg("The parser's tree: {probability}", probability=percent(parse.probability))
    return parser_panel(title, parse.tree, caption, sentence, marks)


def runner_up(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    rival, probability = chosen_runner_up(sentence, view)
    marks = trees.gained(only_in(rival, sentence.parse().tree))
    caption = (
        msg("A bracket marked + is only in this tree.")
        if marks.brackets
        else msg("The other tree has all these brackets.")
    )
    title = msg("Runner-up {rank}: {probability}", rank=_rank(sentence, view) + 1, probability=percent(probability))
    return parser_panel(title, rival, caption, sentence, marks)
