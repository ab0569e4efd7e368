"""How the heads and the parser do on a treebank."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from ...analysis.heads import rank_heads
from ...language import sentences
from ...model.sites import Head
from ...panels import Button, Panel, Provenance, Run, View, for_many_texts, of_file
from ...panels.origins import origin
from ...panels.rankings import best_heads, switch_off_top
from ...syntax.dependencies import Dependencies
from ...syntax.survey import ALL, COLUMNS, Result, Survey, note_on_direction
from ...syntax.treebank import read_treebank
from ...viz import Table, head_map, shorten
from ...viz.trees import Dependency
from ..syntax import settings as syntax
from ..syntax.induced import arcs_panel
from .settings import ARCS_HEAD, BIAS, LABEL, SENTENCE, UPLOAD, direction, head_survey, treebank
from .surveys import Contents, Summary

_LOOKING = {"dependent": "dependent", "head": "head", "later": "later word"}


def contents(view: View) -> Summary:
    return Contents(treebank(view)).result()


def shown_label(report: Survey, view: View) -> str:
    return view[LABEL] if view[LABEL] in report.results else ALL


def _outcome(run: Run, view: View) -> str:
    before, after = (head_survey(each, view).result().parser_score for each in (run.unchanged, run))
    assert before and after
    return f"On this treebank the parser's labelled F1 goes from {before.labelled_f1:.1f} to {after.labelled_f1:.1f}."


def _provenance(run: Run, view: View, measure: str) -> Provenance:
    report = head_survey(run, view).result()
    how = f"bias {view[BIAS]:g}" if report.of_trees else f"looking from the {_LOOKING[direction(run, view)]}"
    outcome = partial(_outcome, run, view) if report.parser_score else None
    return of_file(run, treebank(view), "a treebank", f"{measure}; {how}", outcome)


def _on_label(run: Run, view: View) -> tuple[Result, str, str, Provenance]:
    """Give the heads' result on the chosen label, that label's title, the quantity and their provenance."""
    report = head_survey(run, view).result()
    label = shown_label(report, view)
    title = "all labels" if label == ALL else label
    quantity = "accuracy (%)" if not report.of_trees else "unlabelled F1" if label == ALL else "recall (%)"
    return report.results[label], title, quantity, _provenance(run, view, f"{quantity} on {title}")


def _count(number: int, one: str, several: str) -> str:
    return "" if not number else one if number == 1 else several.format(f"{number:,}")


def summary(run: Run, view: View) -> Panel:
    report = head_survey(run, view).result()
    result, label, quantity, _ = _on_label(run, view)
    first, score = rank_heads(result.scores, 1)[0]
    scores = {f"Best head on {label} ({first}), {quantity}": score}
    scores |= {baseline.capitalize(): value for baseline, value in result.baselines.items()}
    if report.parser_score:
        scores["Parser on all labels, labelled F1"] = report.parser_score.labelled_f1
    trained_on = "The parser's score means something only for the language and labels that it was trained on."
    easy = "These few are short and plain, so scores on them are far higher than on real text."
    caption = sentences(
        easy if not view[UPLOAD] else trained_on if report.parser_score else "",
        "" if report.of_trees else note_on_direction(run.model, direction(run, view)),
        _count(report.skipped, "One sentence was over a limit.", "{} sentences were over a limit."),
        *report.reasons,
        _count(
            report.too_short,
            "One sentence is too short to have a phrase inside it, so no head is scored on it.",
            "{} sentences are too short to have a phrase inside them, so no head is scored on those.",
        ),
        contents(view).dropped,
    )
    return Panel(
        f"{_count(report.sentences, 'One sentence', '{} sentences') or 'No sentence'} from {treebank(view).name}",
        None,
        caption,
        _provenance(run, view, "score in percent"),
        size="strip",
        facts={name: f"{value:.1f}" for name, value in scores.items()},
        heads=[first],
        behind=lambda: Table(COLUMNS, report.rows()),
    )


def every_head(run: Run, view: View) -> Panel:
    result, label, quantity, provenance = _on_label(run, view)
    caption = (
        f"Every head's score over {_count(result.total, 'one case', '{} cases') or 'no case'}; brighter is better."
    )
    return Panel(f"Every head on {label}", head_map(result.scores, quantity), caption, provenance)


def best(run: Run, view: View) -> Panel:
    result, label, quantity, provenance = _on_label(run, view)
    title = f"The best heads on {label}"
    baseline = next(iter(result.baselines.items()))
    chart = best_heads(result.scores, quantity, above=0, digits=1, baseline=baseline)
    if not chart.rows:
        return Panel(title, None, "No head gets any of these right.", provenance)
    caption = sentences(
        "Only a head that passes the dashed baseline has found something.", origin(run.model, chart.heads[0])
    )
    return Panel(title, chart, caption, provenance, heads=chart.heads[:1], controls=switch_off_top(chart, view))


def labels(run: Run, view: View) -> Panel:
    rows: list[Sequence[object]] = []
    for name, result in head_survey(run, view).result().results.items():
        first, score = rank_heads(result.scores, 1)[0]
        baseline, value = next(iter(result.baselines.items()))
        rows.append((name, result.total, first, f"{score:.1f}", f"{value:.1f}", baseline))
    table = Table(("label", "count", "best head", "its score", "baseline", "baseline is"), rows)
    caption = "Scores are in percent. Save gives every head's score on every label."
    return Panel("Every label", table, caption, _provenance(run, view, "score in percent"), size="wide")


def worst(run: Run, view: View) -> Panel | None:
    misses = [miss for miss in head_survey(run, view).result().worst if miss.f1 < 100]
    if not misses:
        return None
    rows = [(miss.number, miss.f1, " ".join(miss.gold.words)) for miss in misses]
    buttons = [
        Button(
            f"F1 {f1:.0f} · {shorten(text, 140)}",
            {syntax.GOLD: str(miss.gold), syntax.SECTION: "gold"},
            "account_tree",
            page="syntax",
            quiet=True,
        )
        for miss, (_, f1, text) in zip(misses, rows, strict=True)
    ]
    return Panel(
        "The parser's worst sentences",
        None,
        "Click one to see its tree beside the treebank's.",
        _provenance(run, view, "labelled F1"),
        size="wide",
        controls=buttons,
        behind=Table(("sentence", "labelled F1", "words"), rows).table,
    )


def arcs_head(run: Run, view: View) -> Head:
    return view[ARCS_HEAD] or rank_heads(_on_label(run, view)[0].scores, 1)[0][0]


def arcs_sentence(view: View) -> int:
    chosen = view[SENTENCE]
    return contents(view).first_with.get(view[LABEL], 0) if chosen is None else chosen


def arcs(run: Run, view: View) -> Panel:
    label = shown_label(head_survey(run, view).result(), view)
    shown = next(islice(read_treebank(treebank(view).lines()), arcs_sentence(view), None))
    assert isinstance(shown, Dependencies)
    every = map(Dependency, range(len(shown.words)), shown.heads, shown.relations)
    gold = [each for each in every if each.head >= 0 and label in (ALL, each.relation)]
    caption = "Above: the word that each word attends to most. Below: the treebank. Solid blue arcs are in both, and dashed orange ones in one only. Pale ones start at a word that isn't judged."
    if not gold:
        caption = f"Each arrow goes to the word that a word attends to most. This sentence has no {label} to check them against."
    words = run.under(for_many_texts(run)).of_words(shown.words)
    panel = arcs_panel(words, arcs_head(run, view), caption, gold, direction(run, view))
    return replace(panel, provenance=panel.provenance._replace(run=None))  # the banner isn't about this sentence
