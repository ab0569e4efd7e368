"""Two runs side by side."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby

import torch
from torch import Tensor

from ..language import joined
from ..model.encoding import Encoding
from ..model.experiment import Experiment
from ..model.hooks import HookPoint
from ..model.model import Model
from ..model.passages import PASSAGE_UNITS
from ..model.runner import pad, run_batch
from .maps import AttentionMaps
from .ticks import Tick

_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")


def _stretches(first: Sequence[Tick], second: Sequence[Tick]) -> Iterator[tuple[range, range]]:
    """Cut both axes where they start or stop agreeing."""
    ours, theirs = (["" if tick.special else tick.writes or tick.label for tick in axis] for axis in (first, second))
    for _, start, end, other_start, other_end in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
        yield range(start, end), range(other_start, other_end)


def align(first: Sequence[Tick], second: Sequence[Tick]) -> list[tuple[int, int]]:
    """Pair equal tokens in order, and stretches where each token was swapped for one other."""
    return [pair for a, b in _stretches(first, second) if len(a) == len(b) for pair in zip(a, b, strict=True)]


def joint_bands(first: Sequence[Tick], second: Sequence[Tick], most: int) -> tuple[list[Tick], list[Tick]]:
    """Join neighbours until each axis has about `most`, at the same places in both, so that they still align."""
    size = -(-max(len(first), len(second)) // most)
    ours: list[Tick] = []
    theirs: list[Tick] = []
    for a, b in _stretches(first, second):
        ours += _bands(first[a.start : a.stop], size)
        theirs += _bands(second[b.start : b.stop], size)
    return ours, theirs


def _bands(axis: Sequence[Tick], size: int) -> Iterator[Tick]:
    for special, alike in groupby(axis, lambda tick: tick.special):
        run, step = list(alike), 1 if special else size
        for start in range(0, len(run), step):
            first, *others = run[start : start + step]
            yield (
                first._replace(label=joined(" ", [first.label, *(each.label for each in others)]), end=others[-1].end)
                if others
                else first
            )


def have_a_word_in_common(first: AttentionMaps, second: AttentionMaps) -> bool:
    """Without one, only special tokens, punctuation or the texts' lengths would decide what aligns."""

    def share_a_word(a: Tick, b: Tick) -> bool:
        if first.unit in PASSAGE_UNITS:
            return not set(_WORD.findall(a.label)).isdisjoint(_WORD.findall(b.label))
        return a.label == b.label and any(map(str.isalnum, a.label))

    pairs = ((first.keys[a], second.keys[b]) for a, b in align(first.keys, second.keys))
    return any(not a.special and share_a_word(a, b) for a, b in pairs) and bool(align(first.queries, second.queries))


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
    back, before = torch.tensor(order).argsort(), []
    moved = torch.empty(len(names), len(encoding), dtype=model.network.dtype)

    def compare(states: Tensor, hook: HookPoint) -> None:
        """A layer is measured as it goes by, since a long text has no room for two whole streams."""
        if hook.row == 0:
            before.append(states[0].cpu())
        else:
            was = before.pop()
            distances = (states[0].cpu()[back] - was).norm(dim=-1)
            moved[names.index(hook.name)] = distances / was.norm(dim=-1).clamp(min=1e-12)

    batch = pad(model.network, [encoding, shuffled])
    run_batch(model.network, batch, names[-1:], experiment=experiment, hooks=[(name, compare) for name in names])
    return moved
