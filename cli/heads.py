"""`headscope heads`: every head against a treebank, as CSV."""

import sys
from argparse import Namespace
from collections import Counter

from ..model.reading import read_lines
from ..syntax.survey import COLUMNS, note_on_direction, survey, usual_direction
from ..syntax.treebank import describe_dropped, read_treebank
from ..viz.tables import Table
from .common import counting, load_model, write_table


def run(arguments: Namespace) -> None:
    dropped: Counter[str] = Counter()
    sentences = read_treebank(read_lines(arguments.treebank), dropped)
    model = load_model(arguments)
    direction = arguments.direction or usual_direction(model)
    with counting("Scoring heads", "sentences", "Sentence") as on_sentence:
        report = survey(model, sentences, bias=arguments.bias or 0.0, direction=direction, on_sentence=on_sentence)
    write_table(Table(COLUMNS, report.rows()), arguments.output)
    parser = f" The parser's labelled F1 is {report.parser_score.labelled_f1:.1f}." if report.parser_score else ""
    print(f"Scored {report.sentences} sentences, and skipped {report.skipped} over a limit.{parser}", file=sys.stderr)
    if not report.of_trees and (note := note_on_direction(model, direction)):
        print(note, file=sys.stderr)
    if report.too_short:
        print(f"Too short to have a bracket to find: {report.too_short:,}.", file=sys.stderr)
    if dropped:
        print(describe_dropped(dropped), file=sys.stderr)
