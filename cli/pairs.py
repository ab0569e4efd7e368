"""`headscope pairs`: each minimal pair's margin, as CSV."""

import sys
from argparse import Namespace

import torch
from torch import Tensor

from ..model.errors import InputError
from ..model.progress import progress_bar, report
from ..pairs.pair import Pair, Undecided, Unusable
from ..pairs.reading import read_pairs
from ..pairs.scoring import Accuracy, by_group, score_pairs
from ..pairs.sheets import read_sheet
from ..viz.tables import Table
from .common import load_model, write_table

_ADVICE = {
    "columns": "Name the two with --columns GOOD BAD.",
    "order": "Give --alternate good-first or --alternate bad-first.",
}


def run(arguments: Namespace) -> None:
    read = _read(arguments)
    pairs, found = [], []
    for scored in progress_bar("Scoring", "pairs", score_pairs(load_model(arguments), read), total=len(read)):
        if isinstance(scored, Unusable):
            report(str(scored))
        else:
            pairs.append(scored[0])
            found.append(scored[1])
    if not pairs:
        raise InputError("No pair could be scored.")
    rows = ((pair.good, pair.bad, round(margin, 6)) for pair, margin in zip(pairs, found, strict=True))
    write_table(Table(("good", "bad", "margin"), rows), arguments.output)
    margins = torch.tensor(found)
    for group, own in by_group(pairs, margins).items():
        print(f"{group}: {_summary(own)}", file=sys.stderr)
    print(f"Right: {_summary(margins)} Rows left out: {len(read) - len(pairs):,}.", file=sys.stderr)


def _read(arguments: Namespace) -> list[Pair | Unusable]:
    columns = arguments.columns or ()
    try:
        return list(read_pairs(read_sheet(arguments.file.name, arguments.file, columns), columns, arguments.alternate))
    except Undecided as error:
        raise InputError(f"{error} {_ADVICE[error.about]}") from None


def _summary(margins: Tensor) -> str:
    accuracy = Accuracy.of(margins)
    low, high = accuracy.interval
    share = f"{accuracy.right:,} of {accuracy.total:,}, or {accuracy.share:.1%} (95% interval {low:.1%} to {high:.1%})"
    return f"{share}. Mean margin: {margins.mean():.3f} nats."
