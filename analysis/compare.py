"""Two runs side by side."""

import random
from collections.abc import Sequence
from dataclasses import replace
from difflib import SequenceMatcher

import torch
from torch import Tensor

from ..language import joined
from ..model.encoding import Encoding
from ..model.experiment import Experiment
from ..model.model import Model
from ..model.runner import pad, run_batch
from .maps import AttentionMaps
from .ticks import Tick


def align(first: Sequence[Tick], second: Sequence[Tick]) -> list[tuple[int, int]]:
    """Pair equal tokens in order, and stretches where each token was swapped for one other."""
    labels = (
        ["" if tick.special else tick.writes or tick.label for tick in first],
        ["" if tick.special else tick.writes or tick.label for tick in second],
    )
    return [
        pair
        for _, start, end, other_start, other_end in SequenceMatcher(None, *labels, autojunk=False).get_opcodes()
        if end - start == other_end - other_start
        for pair in zip(range(start, end), range(other_start, other_end), strict=True)
    ]


def have_a_word_in_common(first: AttentionMaps, second: AttentionMaps) -> bool:
    """Without one, only special tokens, punctuation or the texts' lengths would decide what aligns."""

    def anchored(ours: Sequence[Tick], theirs: Sequence[Tick]) -> bool:
        pairs = ((ours[a], theirs[b]) for a, b in align(ours, theirs))
        return any(a.label == b.label and not a.special and any(map(str.isalnum, a.label)) for a, b in pairs)

    return anchored(first.keys, second.keys) and bool(align(first.queries, second.queries))


def aligned(first: AttentionMaps, second: AttentionMaps) -> tuple[AttentionMaps, AttentionMaps]:
    """Both cut down to the tokens that align, under shared labels such as "cat / dog"."""
    rows, columns = align(first.queries, second.queries), align(first.keys, second.keys)

    def axis(pairs: list[tuple[int, int]], ours: Sequence[Tick], theirs: Sequence[Tick]) -> tuple[Tick, ...]:
        return tuple(
            ours[a]._replace(
                label=joint(ours[a].label, theirs[b].label), writes=joint(ours[a].writes, theirs[b].writes)
            )
            for a, b in pairs
        )

    queries, keys = axis(rows, first.queries, second.queries), axis(columns, first.keys, second.keys)

    def cut(maps: AttentionMaps, side: int) -> AttentionMaps:
        own = maps.cut_to([pair[side] for pair in rows], [pair[side] for pair in columns])
        return replace(own, queries=queries, keys=keys)

    return cut(first, 0), cut(second, 1)


def joint(ours: str, theirs: str) -> str:
    return ours if ours == theirs else joined(" / ", [ours, theirs])


def head_changes(first: AttentionMaps, second: AttentionMaps) -> Tensor:
    """[layer, head]: the weight that an aligned token moves, on average. It covers the heads that both models have.

    That is half the L1 distance between its two rows, where a key that only one text has gets 0 in the other.
    """
    layers, heads = map(min, first.values.shape[:2], second.values.shape[:2])
    rows = zip(*align(first.queries, second.queries), strict=True)
    totals = [maps.values[:layers, :heads].sum(-1)[..., own] for maps, own in zip((first, second), rows, strict=True)]
    ours, theirs = (maps.values[:layers, :heads] for maps in aligned(first, second))
    unaligned = (totals[0] - ours.sum(-1)) + (totals[1] - theirs.sum(-1))
    return ((ours - theirs).abs().sum(-1) + unaligned).mean(-1) / 2


def shuffled_words(encoding: Encoding, seed: int) -> list[int]:
    """A new order for the tokens that moves whole words, and leaves special tokens where they are."""
    words = encoding.words
    moved = random.Random(seed).sample(words, len(words))
    if moved == words:
        moved = [*moved[1:], moved[0]]
    taken = iter(moved)
    units = (unit if unit.added else next(taken) for unit in encoding.units)
    return [token for unit in units for token in range(unit.start, unit.end)]


def order_sensitivity(model: Model, encoding: Encoding, order: Sequence[int], experiment: Experiment) -> Tensor:
    """[layer + 1, token]: how far each token's vector moves, relative to its length, when tokens take this order."""
    shuffled = replace(encoding, pieces=tuple(encoding.pieces[token] for token in order))
    names = ["blocks.0.hook_resid_pre", *(f"blocks.{layer}.hook_resid_post" for layer in range(model.config.n_layers))]
    kept = run_batch(model.network, pad(model.network, [encoding, shuffled]), names, experiment=experiment)
    before, after = torch.stack([kept[name] for name in names], dim=1).cpu()
    return (after[:, torch.tensor(order).argsort()] - before).norm(dim=-1) / before.norm(dim=-1).clamp(min=1e-12)
