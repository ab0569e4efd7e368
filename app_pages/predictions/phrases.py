"""A parser's output: the phrases that it finds, and how sure it is of each."""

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
        by_name[f"{name} at word {phrase.start + 1}" if name in by_name else name] = phrase
    chart = Ranking([(name, parse.confidence(phrase)) for name, phrase in by_name.items()], "phrase", "probability")
    shown = "each of its phrases" if len(parse.tree.brackets) <= _SHOWN else f"its {_SHOWN} most doubtful phrases"
    return Panel(
        "The phrases that it predicts",
        chart,
        f"How sure the parser is of {shown}. Click a bar to see which words made it say so.",
        of_run(sentence, "probability of the phrase"),
        picks=lambda name: {View.phrase: by_name[name]} if name in by_name else {},
        leads_to="why",
    )
