"""Teaching some heads of a new encoder where to look: where another model's head does, or along a tree's links.

Targets are by word, and a last column stands for the special tokens, where a head rests.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ...analysis.words import pooling_matrix, renormalise
from ...model.encoding import Encoding
from ...model.errors import InputError
from ...model.model import Model
from ...model.origins import TREES, Taught
from ...model.sites import SITES, Head, check_head, parse_head
from ...model.training.workspace import Workspace
from ..corpus import Analysed, process
from ..induction import word_attention
from .arcs import RELATIONS, arcs
from .examples import to_tree
from .passages import Passage, words_of

_SHARPNESS = 2  # the power that a teacher's weights are raised to
_REST_ODDS = 0.15  # a teacher rests on its special tokens most of the time, so their odds are cut by this
_MODEL_WEIGHT = 0.03
_ARC_WEIGHT = 0.15
_IDLE_WEIGHT = 0.005  # of a word that has no such link, so that the parser may still use the head there


def read_taught_heads(given: Sequence[str], teacher: str | None) -> dict[Head, Taught]:
    """From entries such as "2.4=7.10", a head of `teacher`, and "4.5=subject", a relation."""
    taught = {}
    for entry in given:
        head, _, source = entry.partition("=")
        if source in RELATIONS:
            taught[parse_head(head)] = Taught(TREES, source)
        elif not source[:1].isdigit():
            raise InputError(
                f"Teach a head as 2.4=7.10 or 2.4=RELATION, not {entry!r}. Relations: {', '.join(RELATIONS)}."
            )
        elif teacher is None:
            raise InputError(f"{entry} needs --head-teacher, the model whose head {source} is.")
        else:
            taught[parse_head(head)] = Taught(teacher, str(parse_head(source)))
    return taught


def teacher_attention(teacher: Model, heads: Sequence[Head], texts: Sequence[Sequence[str]]) -> list[Tensor | None]:
    """For each text, [head, word, word + 1] in half precision, or None if the teacher can't read it word for word."""

    def target(read: Analysed[Sequence[str]]) -> Tensor | None:
        chosen = torch.stack([read.attention[head.layer, head.head] for head in heads]).float()
        by_word = word_attention(chosen, read.encoding).float()
        on_words = by_word.sum(-1, keepdim=True).clamp(max=1)
        share = on_words / (on_words + _REST_ODDS * (1 - on_words))
        sharp = share * renormalise(by_word**_SHARPNESS)
        return torch.cat([sharp, 1 - share], -1).half() if by_word.shape[-1] == len(read.item) else None

    layers = max(head.layer for head in heads) + 1
    found = process(teacher, texts, lambda words: words, target, attention_layers=layers)
    return [outcome if isinstance(outcome, Tensor) else None for _, outcome in found]


class HeadTargets:
    """Where each taught head should look, in each passage."""

    def __init__(
        self, taught: Mapping[Head, Taught], passages: Sequence[Passage], labels: Sequence[str], tags: Sequence[str]
    ) -> None:
        self.passages = passages
        self.by_trees = {head: how.source for head, how in taught.items() if how.teacher == TREES}
        self.by_model = {head: parse_head(how.source) for head, how in taught.items() if how.teacher != TREES}
        self.hooks = {SITES["self"].hook(head.layer, "pattern") for head in taught}
        self.links = [self._links(passage, labels, tags) for passage in passages] if self.by_trees else []
        self.attention: dict[int, Tensor] = {}

    def _links(self, passage: Passage, labels: Sequence[str], tags: Sequence[str]) -> Tensor:
        """[word, head]: the word to look at, or -1."""
        rows: list[list[int]] = []
        for example in passage:
            to = {(arc.word, arc.relation): len(rows) + arc.head for arc in arcs(to_tree(example, labels, tags))}
            rows += [
                [to.get((word, name), -1) for name in self.by_trees.values()] for word in range(len(example.words))
            ]
        return torch.tensor(rows)

    def consult(self, teacher: Model, indices: Sequence[int], workspace: Workspace) -> None:
        """Record the teacher's attention on these passages. On the others, its pupils are left alone."""
        for head in self.by_model.values():
            check_head(teacher.config, head)
        heads, texts = list(self.by_model.values()), [words_of(self.passages[index]) for index in indices]
        found = workspace.map("attention", (teacher.name, heads), texts, partial(teacher_attention, teacher, heads))
        self.attention = {index: target for index, target in zip(indices, found, strict=True) if target is not None}

    def summed_loss(self, kept: Mapping[str, Tensor], indices: Sequence[int], encodings: Sequence[Encoding]) -> Tensor:
        """The cross-entropy from the targets to the attention of a batch."""
        heads = [*self.by_trees, *self.by_model]
        chosen = torch.stack([kept[SITES["self"].hook(head.layer, "pattern")][:, head.head] for head in heads], 1)
        surprise = -(_by_word(chosen, encodings).float() + 1e-6).log()  # [batch, head, word, word + 1]
        first, loss = len(self.by_trees), surprise.new_zeros(())
        if self.by_trees:
            links = pad_sequence([self.links[index] for index in indices], True, -2).transpose(1, 2).to(surprise.device)
            weights = _ARC_WEIGHT * (links >= 0) + _IDLE_WEIGHT * (links == -1)
            looked = surprise[:, :first].gather(-1, (links % surprise.shape[-1])[..., None])
            loss = loss + (looked[..., 0] * weights).sum()
        targets = torch.zeros_like(surprise[:, first:])
        for row, index in zip(targets, indices, strict=True):
            if (target := self.attention.get(index)) is not None:
                words = target.shape[1]
                row[:, :words, :words], row[:, :words, -1] = target[..., :-1], target[..., -1]
        return loss + _MODEL_WEIGHT * (surprise[:, first:] * targets).sum()


def _by_word(attention: Tensor, encodings: Sequence[Encoding]) -> Tensor:
    """From [batch, head, token, token] to [batch, head, word, word + 1]."""
    ranges = [[(word.start, word.end) for word in each.words] for each in encodings]
    member = pad_sequence([pooling_matrix(each, attention.shape[-1], mean=False) for each in ranges], True)
    columns = torch.cat([member, 1 - member.sum(1, keepdim=True)], 1).to(attention)
    return renormalise(member).to(attention)[:, None] @ attention @ columns.transpose(1, 2)[:, None]
