"""A pasted tree against the model's tree for the same words."""

from collections import Counter

from ...language import sentences
from ...panels import Button, Panel, Prompt, Run, Text, View, of_run
from ...syntax import induction
from ...syntax.parser import find_parser
from ...syntax.phrases import unmatched
from ...syntax.scoring import Score
from ...syntax.tree import Tree
from ...syntax.treebank import describe_dropped, read_one_tree
from ...viz import Table, trees
from .induced import of_induction, sentence_gaps
from .parses import tree_panel
from .settings import GOLD

_MOST_CHARACTERS = 50_000
_EXAMPLE = (
    "(S (NP (PRP I)) (VP (VBD saw) (NP (NP (DT the) (NN man)) (PP (IN with) (NP (DT the) (NN telescope))))) (. .))"
)
BOX = Text(GOLD, "A gold tree in Penn brackets", "(S (NP (PRP She)) (VP (VBD left)) (. .))")


def _gold(run: Run, view: View, dropped: Counter[str] | None = None) -> tuple[Tree, Run]:
    if not view[GOLD].strip():
        example = Button("Try an example tree", {GOLD: _EXAMPLE}, "lightbulb")
        raise Prompt("Paste a tree and press Enter. The model parses that tree's own words.", example)
    gold = read_one_tree(view[GOLD], _MOST_CHARACTERS, dropped)
    remark = "Blocked links count the tokens of the text at the top, so they don't apply to the gold tree's words."
    return gold, run.unblocked(remark).of_words(gold.words)


def _induced(sentence: Run, view: View) -> Tree:
    return induction.tree_from_gaps(sentence.trace.words, sentence_gaps(sentence, view))


def scores(run: Run, view: View) -> Panel:
    dropped: Counter[str] = Counter()
    gold, sentence = _gold(run, view, dropped)
    found = {}
    if find_parser(run.model):
        found["Parser, labelled F1"] = Score().add(gold, sentence.parse().tree).labelled_f1
    unlabelled = {
        "Induced tree, unlabelled F1": Score().add(gold, _induced(sentence, view)),
        "Right-branching, unlabelled F1": Score().add(gold, induction.right_branching(gold.words)),
    }
    found |= {name: score.unlabelled_f1 for name, score in unlabelled.items() if score.unlabelled_count}
    facts = dict.fromkeys([*found, *unlabelled], "too short") | {name: f"{f1:.1f}" for name, f1 in found.items()}
    return Panel(
        "Scores against the gold tree",
        None,
        sentences("100 means that every bracket agrees. Punctuation doesn't count.", describe_dropped(dropped)),
        of_induction(sentence, view),
        size="strip",
        facts=facts,
        behind=lambda: Table(("score", "value"), found.items()),
    )


def gold_tree(run: Run, view: View) -> Panel:
    gold, sentence = _gold(run, view)
    if not find_parser(run.model):
        return tree_panel("Gold", gold, "The tree that you gave.", of_run(sentence))
    missed = trees.lost(unmatched(gold, sentence.parse().tree, gold))
    caption = "The parser missed the brackets marked −." if missed.brackets else "The parser found every bracket."
    return tree_panel("Gold", gold, caption, of_run(sentence), missed)


def predicted_tree(run: Run, view: View) -> Panel:
    gold, sentence = _gold(run, view)
    if not find_parser(run.model):
        caption = "It comes from the heads chosen below."
        return tree_panel("Induced from attention", _induced(sentence, view), caption, of_induction(sentence, view))
    predicted = sentence.parse().tree
    extra = trees.gained(unmatched(predicted, gold, gold))
    caption = (
        "The brackets marked + aren't in the gold tree." if extra.brackets else "The gold tree has all these brackets."
    )
    return tree_panel("The parser's tree", predicted, caption, of_run(sentence), extra)
