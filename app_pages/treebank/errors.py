"""What the parser gets wrong on a treebank."""

from collections.abc import Iterator
from functools import partial

from ...language import msg, msg_in, plural, sentences
from ...panels import Button, Changes, Choice, Ordinal, Panel, Provenance, Run, Section, View, of_file
from ...syntax.error_kinds import KINDS
from ...syntax.error_report import DERIVED, note_on_growth
from ...syntax.parser import require_parser
from ...syntax.survey import note_on_scheme
from ...syntax.tree import Tree
from ...viz import Table, shorten
from ...viz.parse_errors import Counts, draw_error
from ..syntax import settings as syntax
from .meanings import KINDS_OF_ERROR, meaning_of
from .scores import caveat, change_in_f1
from .settings import ERROR_KIND, EXAMPLE, error_report, examples, parser_survey, report_before, shown_kind
from .surveys import Contents


def sections() -> Iterator[Section]:
    yield Section([_kind_menu, _example_number], [summary, by_kind, example])
    yield Section(panels=[by_label, confused, worst])


def _outcome(run: Run, view: View) -> str:
    before, after = error_report(run.unchanged, view), error_report(run, view)
    return sentences(change_in_f1(before.score, after.score), note_on_growth(before, after))


def _provenance(run: Run, view: View, measure: str) -> Provenance:
    return of_file(run, parser_survey(run, view).treebank, msg("a treebank"), measure, partial(_outcome, run, view))


def _on_syntax(gold: Tree) -> Changes:
    return {syntax.GOLD: str(gold), syntax.SECTION: "gold"}


def _example_index(run: Run, view: View) -> int:
    return min(view[EXAMPLE], len(examples(run, view)) - 1)


def _kind_menu(run: Run, view: View) -> Choice | None:
    report = error_report(run, view)
    options = {kind: msg("{label} ({count:,})", label=kind, count=report.count(kind)) for kind in KINDS}
    return Choice(ERROR_KIND, msg("Kind of error"), options, shown_kind(run, view)) if report.worst else None


def _example_number(run: Run, view: View) -> Ordinal | None:
    count = len(examples(run, view))
    return Ordinal(EXAMPLE, msg("Example, clearest first"), count, _example_index(run, view)) if count > 1 else None


def summary(run: Run, view: View) -> Panel:
    report, file = error_report(run, view), parser_survey(run, view).treebank
    parser, before = require_parser(run.model), report_before(run, view)
    scores = {
        msg("Labelled F1"): report.score.labelled_f1,
        msg("Precision: its phrases that are right (%)"): report.score.precision,
        msg("Recall: gold phrases that it finds (%)"): report.score.recall,
    }
    skipped = plural("One sentence was skipped.", "{count:,} sentences were skipped.", report.skipped)
    caption = sentences(
        note_on_scheme(report, parser),
        parser.note_on_probe,
        caveat(run, view),
        DERIVED if report.derived else "",
        skipped if report.skipped else "",
        *report.reasons,
        Contents(file).result().dropped,
    )
    return Panel(
        plural("One sentence from {file}", "{count:,} sentences from {file}", report.sentences, file=file.name),
        None,
        caption,
        _provenance(run, view, msg("score in percent")),
        size="strip",
        facts={name: f"{value:.1f}" for name, value in scores.items()},
        behind=lambda: Table(report.columns(before), report.rows(before)),
    )


def by_kind(run: Run, view: View) -> Panel:
    report, before = error_report(run, view), report_before(run, view)
    title, provenance = msg("Errors by kind"), _provenance(run, view, msg("number of errors"))
    if not report.worst and not (before and before.worst):
        return Panel(title, None, msg("The parser gets every bracket right."), provenance)
    rows = list(report.rows(before))
    chart = Counts(
        [row[:2] for row in rows],
        msg("kind of error"),
        msg("number of errors"),
        digits=0,
        chosen=shown_kind(run, view),
        before=[before.count(row[0]) for row in rows] if before else None,
    )
    caption = sentences(
        note_on_growth(before, report) if before else msg("One error may make several brackets wrong."),
        require_parser(run.model).note_on_reach(run.experiment),
        msg("Click a bar for its examples."),
    )
    table = Table(report.columns(before), rows)
    return Panel(title, chart, caption, provenance, picks=lambda kind: {ERROR_KIND: kind}, behind=table.table)


def example(run: Run, view: View) -> Panel | None:
    kind, provenance = shown_kind(run, view), _provenance(run, view, msg("brackets"))
    if not examples(run, view):
        none = Panel(msg("Examples: {kind}", kind=kind), None, msg("The parser makes no such error here."), provenance)
        return none if error_report(run, view).worst else None
    number, gold, predicted, error, _ = examples(run, view)[_example_index(run, view)]
    caption = sentences(
        KINDS_OF_ERROR[kind],
        msg("The parser missed the brackets marked −.") if error.missing else "",
        msg("The brackets marked + aren't in the gold tree.") if error.extra else "",
        msg("The shaded words are in the wrong place.") if error.moved else "",
    )
    sides = ("missing", gold, error.missing), ("extra", predicted, error.extra)
    rows = [(side, *bracket, tree.text(bracket)) for side, tree, brackets in sides for bracket in brackets]
    return Panel(
        msg("Sentence {number}: {error}", number=number, error=kind),
        draw_error(gold, predicted, error),
        caption,
        provenance,
        controls=[Button(msg("See both trees on Syntax"), _on_syntax(gold), "account_tree", page="syntax", quiet=True)],
        behind=Table(("bracket", "label", "start", "end", "words"), rows).table,
    )


def _percent(part: int, whole: int) -> str:
    return f"{100 * part / whole:.1f}" if whole else ""


def by_label(run: Run, view: View) -> Panel | None:
    report = error_report(run, view)
    gold, found, matched = report.gold_labels, report.predicted_labels, report.matched_labels
    rows = [
        (label, gold[label], _percent(matched[label], found[label]), _percent(matched[label], gold[label]))
        for label in sorted(gold | found, key=lambda label: (-gold[label], label))
    ]
    if not rows:
        return None
    columns = msg("label"), msg("gold phrases"), msg("precision (%)"), msg("recall (%)")
    spelt_out = [(label, meaning_of(label), *rest) for label, *rest in rows]
    return Panel(
        msg("Precision and recall by label"),
        Table((columns[0], msg_in("of a label", "meaning"), *columns[1:]), spelt_out),
        msg("A low precision means that the parser gives a label wrongly, and a low recall that it misses it."),
        _provenance(run, view, msg("score in percent")),
        behind=Table(columns, rows).table,
    )


def confused(run: Run, view: View) -> Panel:
    title, provenance = msg("Confused labels"), _provenance(run, view, msg("number of errors"))
    rows = [(*labels, count) for labels, count in error_report(run, view).confusions.most_common()]
    if not rows:
        return Panel(title, None, msg("No phrase has the right words and the wrong label."), provenance)
    table = Table((msg("gold label"), msg("the parser's label"), msg("count")), rows)
    return Panel(title, table, msg("These phrases have the right words and the wrong label."), provenance)


def worst(run: Run, view: View) -> Panel | None:
    misses = error_report(run, view).worst
    if not misses:
        return None
    rows = [(miss.number, miss.f1, " ".join(miss.gold.words)) for miss in misses]
    buttons = [
        Button(f"F1 {f1:.0f} · {shorten(text, 140)}", _on_syntax(miss.gold), "account_tree", page="syntax", quiet=True)
        for miss, (_, f1, text) in zip(misses, rows, strict=True)
    ]
    return Panel(
        msg("The parser's worst sentences"),
        None,
        msg("Click one to see its tree beside the treebank's."),
        _provenance(run, view, msg("labelled F1")),
        size="wide",
        controls=buttons,
        behind=Table(("sentence", "labelled F1", "words"), rows).table,
    )
