"""Exact inference over all trees of a sentence, given a score for each labelled span (Stern et al. 2017).

A tree's score is the sum of its brackets' scores, and its probability is a softmax over all trees. Phrases may
have any number of children. A run of siblings is always built from the left, so each tree has one derivation:

    joined[i, j] = run[i, k] · phrase[k, j]       two or more siblings
    phrase[i, j] = score[i, j] · joined[i, j]     a bracket round them; a lone word needs no bracket
    run[i, j]    = phrase[i, j] or joined[i, j]   one or more siblings

Charts are indexed [start, width - 1] here, which makes every step a slice.
"""

import heapq
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

LabelledSpan = tuple[int, int, int]  # label, start, end
IMPOSSIBLE = -1e9  # finite, so that gradients stay defined


def span_list(length: int) -> tuple[Tensor, Tensor]:
    """The start and end of every span, narrowest first. Span scores come in this order."""
    wider, starts = (torch.arange(length) + torch.arange(length)[:, None] < length).nonzero().unbind(1)
    return starts, starts + wider + 1


def span_index(start: Tensor | int, end: Tensor | int, length: int) -> Tensor | int:
    narrower = end - start - 1
    return narrower * length - narrower * (narrower - 1) // 2 + start


def _fill(
    scores: Tensor, length: int, total: Callable[..., Tensor], either: Callable[..., Tensor]
) -> list[list[Tensor]]:
    """The run, phrase and joined charts: for each width, a tensor [batch, start]."""
    by_width = scores.split(list(range(length, 0, -1)), dim=1)
    word = either(by_width[0], torch.zeros_like(by_width[0]))
    runs, phrases, joins = [word], [word], [torch.full_like(word, IMPOSSIBLE)]
    left = right = word[..., None]  # runs by start, and phrases by end: [batch, span, width]
    for score in by_width[1:]:
        left, right = left[:, :-1], right[:, 1:]
        joined = total(left + right, dim=-1)
        phrase = score + joined
        run = either(phrase, joined)
        left, right = torch.cat([left, run[..., None]], -1), torch.cat([phrase[..., None], right], -1)
        runs.append(run)
        phrases.append(phrase)
        joins.append(joined)
    return [runs, phrases, joins]


def log_partition(scores: Tensor, lengths: Tensor) -> Tensor:
    """The log of the sum over all trees, for scores [batch, span, label] padded to the longest sentence."""
    spans = scores.logsumexp(-1)
    _, phrases, _ = _fill(spans, int(lengths.max()), torch.logsumexp, torch.logaddexp)
    whole = torch.stack([spans[:, 0], *(phrase[:, 0] for phrase in phrases[1:])], dim=1)  # the sentence has a bracket
    return whole.gather(1, lengths[:, None].to(whole.device) - 1)[:, 0]


def marginals(scores: Tensor, lengths: Tensor, differentiable: bool = False) -> tuple[Tensor, Tensor]:
    """Each labelled span's probability of being in the tree, and the log partition, whose gradient it is."""
    with torch.inference_mode(False), torch.enable_grad():
        scores = scores if differentiable else scores.detach().clone().requires_grad_()
        total = log_partition(scores, lengths.clone())
        return torch.autograd.grad(total.sum(), scores, create_graph=differentiable)[0], total.detach()


def best_trees(scores: Tensor, lengths: Tensor) -> list[list[LabelledSpan]]:
    """CKY: the highest-scoring tree of each sentence in a batch."""
    best, labels = scores.detach().cpu().max(-1)
    longest = int(lengths.max())
    charts = _fill(best, longest, torch.amax, torch.maximum)
    runs, phrases = (torch.stack([pad(row, (0, longest - row.shape[1])) for row in c], 2).numpy() for c in charts[:2])
    trees = []
    for sentence, length in enumerate(lengths.tolist()):
        run, phrase, score, label = runs[sentence], phrases[sentence], best[sentence].numpy(), labels[sentence].numpy()
        spans, pending = [], [(0, length, True)]
        while pending:
            start, end, is_phrase = pending.pop()
            index = span_index(start, end, longest)
            if score[index] > 0 or end - start == length or (is_phrase and end - start > 1):
                spans.append((int(label[index]), start, end))
            if end - start > 1:
                splits = np.arange(start + 1, end)
                split = int(splits[(run[start, splits - start - 1] + phrase[splits, end - splits - 1]).argmax()])
                pending += [(split, end, True), (start, split, False)]
        trees.append(spans)
    return trees


def surest_trees(probabilities: Tensor, lengths: Tensor, labels: Sequence[str]) -> list[list[LabelledSpan]]:
    """The trees with the fewest expected bracket errors, given marginals (Goodman 1996).

    These score a better F1 than the single most probable trees, and are mostly the same. A label such as "S+VP"
    is two brackets, each of which gains its own probability less a half.
    """
    chains = [label.split("+") for label in labels]
    parts = sorted({part for chain in chains for part in chain})
    holds = torch.tensor([[part in chain for part in parts] for chain in chains]).to(probabilities)
    return best_trees((probabilities @ holds - 0.5) @ holds.T, lengths)


def ranked_trees(scores: Tensor, length: int, count: int) -> list[tuple[float, list[LabelledSpan]]]:
    """The `count` best trees of one sentence with their scores, best first.

    Every other tree is the best one with some choices changed, and the best-score charts say exactly what each
    change costs. So a best-first search over part-built trees meets whole trees in order.
    """
    top_scores, top_labels = (part.tolist() for part in scores.double().topk(min(count, scores.shape[-1])))
    charts = _fill(scores.double().amax(-1)[None], length, torch.amax, torch.maximum)
    best = {
        kind: [row[0].tolist() for row in chart]
        for kind, chart in zip(("run", "phrase", "joined"), charts, strict=True)
    }

    def value(items: tuple[tuple[str, int, int], ...]) -> float:
        return sum(best[kind][end - start - 1][start] for kind, start, end in items)

    def choices(kind: str, start: int, end: int) -> Iterator[tuple[float, tuple[LabelledSpan, ...], tuple]]:
        if kind == "joined":
            yield from ((0.0, (), (("run", start, split), ("phrase", split, end))) for split in range(start + 1, end))
            return
        inside = (("joined", start, end),) if end - start > 1 else ()
        if end - start < length and (kind == "run" or not inside):
            yield 0.0, (), inside
        index = span_index(start, end, length)
        for score, label in zip(top_scores[index], top_labels[index], strict=True):
            yield score, ((label, start, end),), inside

    def search() -> Iterator[tuple[float, list[LabelledSpan]]]:
        queue: list[tuple[float, int, float, tuple, tuple]] = [(0.0, 0, 0.0, (), (("phrase", 0, length),))]
        pushed = 0
        while queue:
            _, _, so_far, spans, pending = heapq.heappop(queue)
            if not pending:
                yield so_far, list(spans)
                continue
            rest = so_far + value(pending[1:])
            for score, added, parts in choices(*pending[0]):
                pushed += 1  # among ties the newest goes first, which finishes one tree before starting another
                bound = round(rest + score + value(parts), 9)
                heapq.heappush(queue, (-bound, -pushed, so_far + score, spans + added, parts + pending[1:]))

    return list(islice(search(), count))
