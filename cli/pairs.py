"""`headscope pairs`: each minimal pair's margin, as CSV."""

import sys
from argparse import Namespace

import torch
from tqdm import tqdm

from ..model.errors import InputError
from ..model.files import check_writable
from ..pairs.reading import Unusable, read_pairs
from ..pairs.scoring import Accuracy, score_pairs
from ..syntax.treebank import read_lines
from ..viz.tables import Table
from .common import load_model, write_table


def run(arguments: Namespace) -> None:
    if arguments.output:
        check_writable(arguments.output)
    pairs = read_pairs(read_lines(arguments.file))
    rows, unusable = [], 0
    for scored in tqdm(score_pairs(load_model(arguments), pairs), "Scoring", unit=" pairs", delay=1):
        if isinstance(scored, Unusable):
            unusable += 1
            tqdm.write(str(scored), file=sys.stderr)
        else:
            rows.append((scored[0].good, scored[0].bad, scored[1]))
    if not rows:
        raise InputError("No pair could be scored.")
    write_table(Table(("good", "bad", "margin"), ((good, bad, round(m, 6)) for good, bad, m in rows)), arguments.output)
    margins = torch.tensor([margin for _, _, margin in rows])
    accuracy = Accuracy.of(margins)
    low, high = accuracy.interval
    print(
        f"Right: {accuracy.right:,} of {accuracy.total:,}, or {accuracy.share:.1%} (95% interval {low:.1%} to {high:.1%}).",
        f"Mean margin: {margins.mean():.3f} nats. Rows left out: {unusable:,}.",
        file=sys.stderr,
    )
