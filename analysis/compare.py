"""Two runs side by side."""

import random
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

import torch
from torch import Tensor

from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.trace import Trace
from .maps import AttentionMaps, Tick


def align(first: Sequence[Tick], second: Sequence[Tick]) -> list[tuple[int, int]]:
    """Pair equal tokens in order, and stretches where each token was swapped for one other."""
    labels = (
        ["" if tick.special else tick.label for tick in first],
        ["" if tick.special else tick.label for tick in second],
    )
    return [
        pair
        for _, start, end, other_start, other_end in SequenceMatcher(None, *labels, autojunk=False).get_opcodes()
        if end - start == other_end - other_start
        for pair in zip(range(start, end), range(other_start, other_end), strict=True)
    ]


def aligned(first: AttentionMaps, second: AttentionMaps) -> tuple[AttentionMaps, AttentionMaps]:
    """Both views cut down to the tokens that align, under shared labels such as "cat → dog"."""
    rows, columns = align(first.queries, second.queries), align(first.keys, second.keys)
    if not rows or not columns:
        raise InputError("No tokens of the two runs align, so there is no difference to show.")

    def axis(pairs: list[tuple[int, int]], ours: Sequence[Tick], theirs: Sequence[Tick]) -> tuple[Tick, ...]:
        return tuple(
            ours[a]._replace(label=" → ".join(dict.fromkeys([ours[a].label, theirs[b].label]))) for a, b in pairs
        )

    queries, keys = axis(rows, first.queries, second.queries), axis(columns, first.keys, second.keys)

    def cut(view: AttentionMaps, side: int) -> AttentionMaps:
        values = view.values[:, :, [pair[side] for pair in rows]][..., [pair[side] for pair in columns]]
        return replace(view, values=values, queries=queries, keys=keys)

    return cut(first, 0), cut(second, 1)


def head_changes(first: AttentionMaps, second: AttentionMaps) -> Tensor:
    """[layer, head]: the weight that an aligned token moves, on average. It covers the heads that both models have."""
    ours, theirs = (view.values for view in aligned(first, second))
    layers, heads = min(len(ours), len(theirs)), min(ours.shape[1], theirs.shape[1])
    return (ours[:layers, :heads] - theirs[:layers, :heads]).abs().sum(-1).mean(-1) / 2


def shuffled_words(encoding: Encoding, seed: int) -> list[int]:
    """A new order for the tokens that moves whole words, and leaves special tokens where they are."""
    words = encoding.words
    moved = random.Random(seed).sample(words, len(words))
    if moved == words:
        moved = [*moved[1:], moved[0]]
    taken = iter(moved)
    units = (unit if unit.added else next(taken) for unit in encoding.units)
    return [token for unit in units for token in range(unit.start, unit.end)]


def order_sensitivity(trace: Trace, order: Sequence[int], experiment: Experiment) -> Tensor:
    """[layer + 1, token]: how far each token's vector moves, relative to its length, when tokens take this order."""
    encoding = trace.encodings["blocks"]
    shuffled = replace(encoding, pieces=tuple(encoding.pieces[token] for token in order))
    before, after = (
        torch.stack(trace.model.trace({"blocks": each}, experiment).stream()) for each in (encoding, shuffled)
    )
    return (after[:, torch.tensor(order).argsort()] - before).norm(dim=-1) / before.norm(dim=-1).clamp(min=1e-12)
