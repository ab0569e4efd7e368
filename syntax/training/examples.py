"""Trees as training targets."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from ...model.words import Span
from ..chart import log_partition, span_index
from ..tree import Bracket, Tree

_MIN_CHAIN_COUNT = 8
_TAG_WEIGHT = 0.5
_NO_TAG = -100


class Example(NamedTuple):
    words: tuple[str, ...]
    tags: Tensor  # [word]
    spans: Tensor  # [span, 3]: label, start, end
    weights: Tensor  # [span]: 1 in a treebank's tree, a probability in a teacher's


def chains(tree: Tree) -> dict[Span, list[str]]:
    """The labels over each span, outermost first. The whole sentence always has one."""
    found = {
        span: list(dict.fromkeys(b.label for b in group))
        for span, group in groupby(tree.brackets, lambda b: (b.start, b.end))
    }
    return {(0, len(tree.words)): ["FRAG"]} | found


def inventory(trees: Sequence[Tree]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The labels and tags to predict. A rare chain of labels gives way to its outermost."""
    counts = Counter("+".join(chain) for tree in trees for chain in chains(tree).values())
    labels = {chain if count >= _MIN_CHAIN_COUNT else chain.split("+")[0] for chain, count in counts.items()}
    return tuple(sorted(labels)), tuple(sorted({tag for tree in trees for tag in tree.tags}))


def to_examples(trees: Sequence[Tree], labels: Sequence[str], tags: Sequence[str]) -> list[Example]:
    label_ids, tag_ids = ({name: index for index, name in enumerate(names)} for names in (labels, tags))
    examples = []
    for tree in trees:
        named = (
            (label_ids.get("+".join(chain), label_ids.get(chain[0])), *span) for span, chain in chains(tree).items()
        )
        spans = torch.tensor([span for span in named if span[0] is not None], dtype=torch.long).reshape(-1, 3)
        tagged = torch.tensor([tag_ids.get(tag, _NO_TAG) for tag in tree.tags])
        examples.append(Example(tree.words, tagged, spans, torch.ones(len(spans))))
    return examples


def to_tree(example: Example, labels: Sequence[str], tags: Sequence[str]) -> Tree:
    """Of the spans that are more likely phrases than not, which never cross."""
    chances: defaultdict[Span, defaultdict[int, float]] = defaultdict(lambda: defaultdict(float))
    for (label, start, end), weight in zip(example.spans.tolist(), example.weights.tolist(), strict=True):
        chances[start, end][label] += weight
    likely = {span: max(found, key=found.__getitem__) for span, found in chances.items() if sum(found.values()) > 0.501}
    brackets = (Bracket(part, *span) for span, label in likely.items() for part in labels[label].split("+"))
    return Tree.of(example.words, ("" if tag == _NO_TAG else tags[tag] for tag in example.tags.tolist()), brackets)


def summed_loss(scores: Tensor, tag_scores: Tensor, batch: Sequence[Example]) -> Tensor:
    """The cross-entropy from the target distribution over trees to the model's, plus that of the tags."""
    lengths = torch.tensor([len(example.words) for example in batch])
    sentence = torch.repeat_interleave(torch.tensor([len(example.spans) for example in batch]))
    label, start, end = torch.cat([example.spans for example in batch]).unbind(1)
    weights = torch.cat([example.weights for example in batch]).to(scores)
    wanted = (scores[sentence, span_index(start, end, int(lengths.max())), label] * weights).sum()
    tags = pad_sequence([example.tags for example in batch], True, _NO_TAG).to(scores.device)
    tag_loss = cross_entropy(tag_scores.flatten(0, 1), tags.flatten(), ignore_index=_NO_TAG, reduction="sum")
    return log_partition(scores, lengths).sum() - wanted + _TAG_WEIGHT * tag_loss
