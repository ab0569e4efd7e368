"""`headscope scan`: every head's scores over a file of texts, as CSV."""

import sys
from argparse import Namespace
from itertools import product

from ..atlas.scan import scan_scores
from ..model.reading import read_texts
from ..viz.tables import Table
from .common import counting, load_model, write_table


def run(arguments: Namespace) -> None:
    model = load_model(arguments)
    with counting("Scanning", "texts", "Line") as on_line:
        scores, count = scan_scores(model, read_texts(arguments.file.name, arguments.file), on_line)
    heads = product(model.config.attention_layers, range(model.config.n_heads))
    rows = ((*head, *(round(float(each[head]), 6) for each in scores.values())) for head in heads)
    write_table(Table(("layer", "head", *scores), rows), arguments.output)
    print(f"Texts scanned: {count.texts:,}. Skipped: {count.skipped:,}.", file=sys.stderr)
