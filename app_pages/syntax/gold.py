"""A pasted tree against the model's tree for the same words."""

from collections import Counter
from dataclasses import replace

from ...language import CHINESE, msg, sentences
from ...model.scripts import language_of
from ...panels import Button, Panel, Prompt, Run, Text, View, of_run
from ...syntax import induction
from ...syntax.parser import find_parser
from ...syntax.phrases import unmatched
from ...syntax.scoring import Score
from ...syntax.tree import Tree
from ...syntax.treebank import SHORT_CHINESE_TREE, SHORT_TREE, describe_dropped, read_one_tree
from ...viz import Table, trees
from .induced import of_induction, sentence_gaps
from .parses import if_unreadable, parser_panel, tree_panel
from .settings import GOLD

_MOST_CHARACTERS = 50_000
_EXAMPLE = (
    "(S (NP (PRP I)) (VP (VBD saw) (NP (NP (DT the) (NN man)) (PP (IN with) (NP (DT the) (NN telescope))))) (. .))"
)
_CHINESE_EXAMPLE = (
    "(IP (NP (PN 我)) (VP (VV 喜欢) (NP (CP (IP (NP (PN 她)) (VP (VV 写))) (DEC 的)) (NP (NN 小说)))) (PU 。))"
)


def _short_tree(run: Run, view: View) -> str:
    return SHORT_CHINESE_TREE if CHINESE in (language_of(run.model), view.language) else SHORT_TREE


def box(run: Run, view: View) -> Text:
    return Text(GOLD, msg("A gold tree in Penn brackets"), _short_tree(run, view))


def _gold(run: Run, view: View, dropped: Counter[str] | None = None) -> tuple[Tree, Run]:
    if not view[GOLD].strip():
        # The model parses this one, so its language comes before the page's.
        brackets = _CHINESE_EXAMPLE if (language_of(run.model) or view.language) == CHINESE else _EXAMPLE
        example = Button(msg("Try an example tree"), {GOLD: brackets}, "lightbulb")
        raise Prompt(msg("Paste a tree and press Enter. The model parses that tree's own words."), example)
    gold = read_one_tree(view[GOLD], _MOST_CHARACTERS, dropped, _short_tree(run, view))
    remark = msg("Blocked links count the tokens of the text at the top, so they don't apply to the gold tree's words.")
    return gold, run.unblocked(remark).of_words(gold.words)


def _induced(sentence: Run, view: View) -> Tree:
    return induction.tree_from_gaps(sentence.trace.words, sentence_gaps(sentence, view))


def scores(run: Run, view: View) -> Panel:
    dropped: Counter[str] = Counter()
    gold, sentence = _gold(run, view, dropped)
    found = {}
    if find_parser(run.model):
        found[msg("Parser, labelled F1")] = Score().add(gold, sentence.parse().tree).labelled_f1
    unlabelled = {
        msg("Induced tree, unlabelled F1"): Score().add(gold, _induced(sentence, view)),
        msg("Right-branching, unlabelled F1"): Score().add(gold, induction.right_branching(gold.words)),
    }
    found |= {name: score.unlabelled_f1 for name, score in unlabelled.items() if score.unlabelled_count}
    facts = dict.fromkeys([*found, *unlabelled], msg("too short")) | {name: f"{f1:.1f}" for name, f1 in found.items()}
    provenance = of_induction(sentence, view)
    caption = msg("100 means that every bracket agrees. Punctuation doesn't count.")
    return Panel(
        msg("Scores against the gold tree"),
        None,
        sentences(if_unreadable(provenance), caption, describe_dropped(dropped)),
        provenance,
        size="strip",
        facts=facts,
        behind=lambda: Table(("score", "value"), found.items()),
    )


def _given(gold: Tree, caption: str, sentence: Run, marks: trees.Marks | None = None) -> Panel:
    """The visitor's own tree is right whatever the model reads, so its caption has no warning."""
    return replace(tree_panel(msg("Gold"), gold, "", of_run(sentence), marks), caption=caption)


def gold_tree(run: Run, view: View) -> Panel:
    gold, sentence = _gold(run, view)
    if not find_parser(run.model):
        return _given(gold, msg("The tree that you gave."), sentence)
    missed = trees.lost(unmatched(gold, sentence.parse().tree, gold))
    caption = (
        msg("The parser missed the brackets marked −.") if missed.brackets else msg("The parser found every bracket.")
    )
    return _given(gold, caption, sentence, missed)


def predicted_tree(run: Run, view: View) -> Panel:
    gold, sentence = _gold(run, view)
    if not find_parser(run.model):
        caption = msg("It comes from the heads chosen below.")
        return tree_panel(
            msg("Induced from attention"), _induced(sentence, view), caption, of_induction(sentence, view)
        )
    predicted = sentence.parse().tree
    extra = trees.gained(unmatched(predicted, gold, gold))
    caption = (
        msg("The brackets marked + aren't in the gold tree.")
        if extra.brackets
        else msg("The gold tree has all these brackets.")
    )
    return parser_panel(msg("The parser's tree"), predicted, caption, sentence, extra)
