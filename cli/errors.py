"""`headscope errors`: a parser's errors by kind, as CSV."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence

from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.scripts import cannot_read
from ..model.sites import check_head, parse_head
from ..syntax.error_report import DERIVED, ErrorReport, note_on_growth, note_on_labels, report_errors
from ..syntax.parser import require_parser
from ..syntax.survey import note_on_scheme, survey_parser
from ..syntax.treebank import describe_dropped
from ..viz.tables import Table
from .common import counting, load_model, unread_script, write_table
from .predicted import Sentence, paired, read_sentences

_ENOUGH_BRACKETS = 200  # to tell a parser's labels from its output
_SAMPLE_SENTENCES = 20


def run(arguments: Namespace) -> None:
    if arguments.predicted and (arguments.model or arguments.ablate):
        raise InputError("--predicted scores trees that are already made, so it takes neither --model nor --ablate.")
    dropped: Counter[str] = Counter()
    gold = list(read_sentences(arguments.gold, dropped))
    if arguments.predicted:
        before = None
        pairs = list(paired(gold, read_sentences(arguments.predicted, Counter())))
        with counting("Sorting errors", "sentences", "Sentence") as on_sentence:
            report = report_errors(pairs, on_sentence)
        is_enough = report.score.predicted_count >= _ENOUGH_BRACKETS
        notes = [note_on_labels(report, report.predicted_labels)] if is_enough else []
    else:
        before, report, notes = _by_model(arguments, list(filter(None, gold)))
    write_table(Table(report.columns(before), report.rows(before)), arguments.output)
    score = report.score
    lines = [
        f"Scored {report.sentences:,} sentences, and skipped {report.skipped:,}. "
        f"Labelled F1 {score.labelled_f1:.1f}, precision {score.precision:.1f}, recall {score.recall:.1f}.",
        f"With no head off, F1 is {before.score.labelled_f1:.1f}. {note_on_growth(before, report)}" if before else "",
        DERIVED if report.derived else "",
        *notes,
        describe_dropped(dropped),
    ]
    print(*filter(None, lines), sep="\n", file=sys.stderr)


def _by_model(arguments: Namespace, gold: Sequence[Sentence]) -> tuple[ErrorReport | None, ErrorReport, list[str]]:
    """Give the reports before and after heads are switched off, and any warnings."""
    heads = tuple(map(parse_head, arguments.ablate))
    model = load_model(arguments)
    parser = require_parser(model)
    for head in heads:
        check_head(model.config, head)
    with counting("Parsing", "sentences", "Sentence") as on_sentence:
        report = survey_parser(model, gold, Experiment(heads), on_sentence)
    before = None
    if heads:
        with counting("Parsing with no head off", "sentences", "Sentence") as on_sentence:
            before = survey_parser(model, gold, on_sentence=lambda number, _skipped: on_sentence(number, None))
    notes = [note_on_scheme(report, parser), parser.note_on_probe, parser.note_on_reach(Experiment(heads))]
    if cannot_read(model, " ".join(word for sentence in gold[:_SAMPLE_SENTENCES] for word in sentence.words)):
        notes.append(f"Warning: the treebank is in {unread_script(model)}.")
    return before, report, notes
