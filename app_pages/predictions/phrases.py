"""A parser's output: the phrases that it finds, and how sure it is of each."""

from ...language import msg, sentences
from ...panels import Panel, Run, View, of_run
from ...panels.watching.watched import phrase_name
from ...syntax.tree import Bracket
from ...viz import Ranking

_SHOWN = 12


def found(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    parse = sentence.parse()
    least_sure = sorted(parse.tree.brackets, key=parse.confidence)[:_SHOWN]
    by_name: dict[str, Bracket] = {}
    for phrase in sorted(least_sure, key=parse.tree.brackets.index):
        name = phrase_name(sentence, phrase)
        by_name[msg("{phrase} at word {number}", phrase=name, number=phrase.start + 1) if name in by_name else name] = (
            phrase
        )
    rows = [(name, parse.confidence(phrase)) for name, phrase in by_name.items()]
    chart = Ranking(rows, msg("phrase"), msg("probability"))
    shown = msg("The bars show how sure the parser is of each of its phrases.")
    if len(parse.tree.brackets) > _SHOWN:
        shown = msg("The bars show how sure the parser is of its {count} most doubtful phrases.", count=_SHOWN)
    return Panel(
        msg("The phrases that it predicts"),
        chart,
        sentences(shown, msg("Click a bar to see which words made it say so.")),
        of_run(sentence, msg("probability of the phrase")),
        picks=lambda name: {View.phrase: by_name[name]} if name in by_name else {},
        leads_to="why",
    )
