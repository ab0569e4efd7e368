"""How the heads do on a treebank."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from ...analysis.heads import rank_heads
from ...language import capitalised, joined, msg, msg_in, plural, sentences
from ...model.scripts import cannot_read
from ...model.sites import Head
from ...panels import Panel, Provenance, Run, View, for_many_texts, of_file
from ...panels.origins import origin
from ...panels.rankings import best_heads, switch_off_top
from ...syntax.dependencies import Dependencies
from ...syntax.parser import require_parser
from ...syntax.scoring import Score
from ...syntax.survey import ALL, COLUMNS, Result, Survey, note_on_direction
from ...syntax.treebank import read_treebank
from ...viz import Table, head_map
from ...viz.trees import Dependency
from ..syntax.induced import arcs_panel
from .meanings import meaning_of
from .settings import ARCS_HEAD, BIAS, LABEL, SENTENCE, UPLOAD, direction, head_survey, treebank
from .surveys import Contents, Summary

_LOOKING = {
    "dependent": msg("looking from the dependent"),
    "head": msg("looking from the head"),
    "later": msg("looking from the later word"),
}


def contents(view: View) -> Summary:
    return Contents(treebank(view)).result()


def shown_label(report: Survey, view: View) -> str:
    return view[LABEL] if view[LABEL] in report.results else ALL


def _outcome(run: Run, view: View) -> str:
    before, after = (head_survey(each, view).result().parser_score for each in (run.unchanged, run))
    assert before and after
    return change_in_f1(before, after)


def change_in_f1(before: Score, after: Score) -> str:
    return msg(
        "On this treebank the parser's labelled F1 goes from {before:.1f} to {after:.1f}.",
        before=before.labelled_f1,
        after=after.labelled_f1,
    )


def _provenance(run: Run, view: View, measure: str) -> Provenance:
    report = head_survey(run, view).result()
    how = msg("bias {bias:g}", bias=view[BIAS]) if report.of_trees else _LOOKING[direction(run, view)]
    outcome = partial(_outcome, run, view) if report.parser_score else None
    return of_file(run, treebank(view), msg("a treebank"), joined(msg("; "), [measure, how]), outcome)


def _on_label(run: Run, view: View) -> tuple[Result, str, str, Provenance]:
    """Give the heads' result on the chosen label, that label's title, the quantity and their provenance."""
    report = head_survey(run, view).result()
    label = shown_label(report, view)
    title = msg("all labels") if label == ALL else label
    quantity = (
        msg("accuracy (%)") if not report.of_trees else msg("unlabelled F1") if label == ALL else msg("recall (%)")
    )
    return (
        report.results[label],
        title,
        quantity,
        _provenance(run, view, msg("{quantity} on {label}", quantity=quantity, label=title)),
    )


def label_name(label: str) -> str:
    return msg_in("every label", "all") if label == ALL else label


def caveat(run: Run, view: View) -> str:
    if cannot_read(run.model, contents(view).sample):
        if not view[UPLOAD]:
            return msg("The bundled sentences are English, which this model doesn't read, so these scores mean little.")
        return msg("This model doesn't read the treebank's language, so these scores mean little.")
    if not view[UPLOAD]:
        return msg("These few are short and plain, so scores on them are far higher than on real text.")
    return ""


def summary(run: Run, view: View) -> Panel:
    report = head_survey(run, view).result()
    result, label, quantity, _ = _on_label(run, view)
    first, score = rank_heads(result.scores, 1)[0]
    scores = {msg("Best head on {label} ({head}), {quantity}", label=label, head=first, quantity=quantity): score}
    scores |= {capitalised(baseline): value for baseline, value in result.baselines.items()}
    if report.parser_score:
        scores[msg("Parser on all labels, labelled F1")] = report.parser_score.labelled_f1
    skipped = plural("One sentence was over a limit.", "{count:,} sentences were over a limit.", report.skipped)
    too_short = plural(
        "One sentence is too short to have a phrase inside it, so no head is scored on it.",
        "{count:,} sentences are too short to have a phrase inside them, so no head is scored on those.",
        report.too_short,
    )
    trained_on = msg("The parser's score means something only for the language and labels that it was trained on.")
    caption = sentences(
        caveat(run, view) or (trained_on if report.parser_score else ""),
        require_parser(run.model).note_on_probe if report.parser_score else "",
        "" if report.of_trees else note_on_direction(run.model, direction(run, view)),
        skipped if report.skipped else "",
        *report.reasons,
        too_short if report.too_short else "",
        contents(view).dropped,
    )
    return Panel(
        plural(
            "One sentence from {file}", "{count:,} sentences from {file}", report.sentences, file=treebank(view).name
        ),
        None,
        caption,
        _provenance(run, view, msg("score in percent")),
        size="strip",
        facts={name: f"{value:.1f}" for name, value in scores.items()},
        heads=[first],
        behind=lambda: Table(COLUMNS, report.rows()),
    )


def every_head(run: Run, view: View) -> Panel:
    result, label, quantity, provenance = _on_label(run, view)
    caption = plural(
        "Every head's score over one case; brighter is better.",
        "Every head's score over {count:,} cases; brighter is better.",
        result.total,
    )
    return Panel(msg("Every head on {label}", label=label), head_map(result.scores, quantity), caption, provenance)


def best(run: Run, view: View) -> Panel:
    result, label, quantity, provenance = _on_label(run, view)
    title = msg("The best heads on {label}", label=label)
    baseline = next(iter(result.baselines.items()))
    chart = best_heads(result.scores, quantity, above=0, digits=1, baseline=baseline)
    if not chart.rows:
        return Panel(title, None, msg("No head gets any of these right."), provenance)
    if cannot_read(run.model, contents(view).sample):
        on_line = msg("The model doesn't read these sentences, so even a bar past the dashed baseline means little.")
    else:
        on_line = msg("Only a head that passes the dashed baseline has found something.")
    caption = sentences(on_line, origin(run.model, chart.heads[0]))
    return Panel(title, chart, caption, provenance, heads=chart.heads[:1], controls=switch_off_top(chart, view))


def labels(run: Run, view: View) -> Panel:
    rows: list[Sequence[object]] = []
    results = head_survey(run, view).result().results
    for name, result in results.items():
        first, score = rank_heads(result.scores, 1)[0]
        baseline, value = next(iter(result.baselines.items()))
        rows.append((label_name(name), result.total, first, f"{score:.1f}", f"{value:.1f}", baseline))
    columns = msg("label"), msg("count"), msg("best head"), msg("its score"), msg("baseline"), msg("baseline is")
    spelt_out = [(row[0], meaning_of(name), *row[1:]) for name, row in zip(results, rows, strict=True)]
    table = Table((columns[0], msg_in("of a label", "meaning"), *columns[1:]), spelt_out)
    caption = msg("Scores are in percent. Save gives every head's score on every label.")
    provenance = _provenance(run, view, msg("score in percent"))
    return Panel(msg("Every label"), table, caption, provenance, size="wide", behind=Table(columns, rows).table)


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
    caption = msg(
        "The arcs above go to the word that each word attends to most, and those below are the treebank's. Solid blue arcs are in both, and dashed orange ones in one only. Pale ones start at a word that isn't judged."
    )
    if not gold:
        caption = msg(
            "Each arrow goes to the word that a word attends to most. This sentence has no {label} to check them against.",
            label=label_name(label),
        )
    words = run.under(for_many_texts(run)).of_words(shown.words)
    panel = arcs_panel(words, arcs_head(run, view), caption, gold, direction(run, view))
    return replace(panel, provenance=panel.provenance._replace(run=None))  # the banner isn't about this sentence
