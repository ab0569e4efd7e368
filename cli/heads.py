"""`headscope heads`: every head against a treebank, as CSV."""

import sys
from argparse import Namespace
from collections import Counter

from ..model.files import check_writable
from ..syntax.survey import COLUMNS, survey
from ..syntax.treebank import describe_dropped, read_lines, read_treebank
from ..viz.tables import Table
from .common import counting, load_model, write_table


def run(arguments: Namespace) -> None:
    if arguments.output:
        check_writable(arguments.output)
    dropped: Counter[str] = Counter()
    sentences = read_treebank(read_lines(arguments.treebank), dropped)
    model = load_model(arguments)
    with counting("Scoring heads", "sentences", "Sentence") as on_sentence:
        from_head = arguments.direction == "head"
        report = survey(model, sentences, bias=arguments.bias or 0.0, from_head=from_head, on_sentence=on_sentence)
    write_table(Table(COLUMNS, report.rows()), arguments.output)
    parser = f" The parser's labelled F1 is {report.parser_score.labelled_f1:.1f}." if report.parser_score else ""
    print(f"Scored {report.sentences} sentences, and skipped {report.skipped} over a limit.{parser}", file=sys.stderr)
    if report.too_short:
        print(f"Too short to have a bracket to find: {report.too_short:,}.", file=sys.stderr)
    if dropped:
        print(describe_dropped(dropped), file=sys.stderr)
