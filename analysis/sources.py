"""Which passages an answer was copied from, by the heads that fetch what is being written (Wu et al. 2024)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..language import msg
from ..model.encoding import first_tokens
from ..model.errors import InputError
from ..model.passages import passages
from ..model.sites import Head, site_config
from ..model.trace import Trace
from .heads import rank_heads
from .measures import Measure, answer_measure, answer_place

FETCHING_HEADS = 8
_MOST_PLACES = 5  # a token that a text has more often is a common one
_REPEATED_QUESTION = 0.1  # what such a token counts for
_ENOUGH_COPIES, _ENOUGH_SHARE = 3, 0.25


class Retrieval(NamedTuple):
    scores: Tensor  # [layer, head]: the share of the answer's tokens that the head looked hardest at as they came
    heads: list[Head]  # the best, less any that fetched nothing
    looks: Tensor  # [written token, token]: their mean attention
    fetched: Tensor  # [written token]: the share of them that looked hardest at that very token
    telling: Tensor  # [written token]: how few places it could have been copied from; 0 where there is none
    was_asked: Tensor  # [written token]: whether a question of the prompt has it too

    @property
    def by_token(self) -> Tensor:
        """[token]: where they looked. A rare token that they fetched counts most, unless it repeats the question."""
        weights = self.fetched * self.telling * torch.where(self.was_asked, _REPEATED_QUESTION, 1.0)
        return weights @ self.looks / weights.sum() if weights.any() else self.looks.mean(0)

    def of_part(self, written: slice) -> "Retrieval":
        """Keep some of the written tokens. The heads stay the whole answer's, since a few tokens can't rank them."""
        return Retrieval(self.scores, self.heads, *(by_written[written] for by_written in self[2:]))

    def copies(self, spelt: Sequence[str]) -> bool:
        """Tell whether enough of the written tokens, which are spelt so, were copied for `by_token` to mean much.

        A token was copied if half of the heads fetched it, and it is neither common nor a space or punctuation.
        """
        is_word = torch.tensor([any(map(str.isalnum, each)) for each in spelt])
        copied = int((is_word & (self.fetched >= 0.5) & (self.telling >= 1 / _MOST_PLACES)).sum())
        return copied > 0 and copied >= min(_ENOUGH_COPIES, _ENOUGH_SHARE * int(is_word.sum()))


def sources(trace: Trace, unit: str = "sentence", *, answer: str | None = None) -> Tensor:
    """One value for each of `trace.sentences` or `trace.paragraphs`: where the copying heads looked while it wrote.

    The answer is what the model wrote, or else the end of the text that `answer` spells.
    """
    given = [each for each in passages(trace.encodings["blocks"], unit) if not each.is_answer]
    start, end = answer_place(trace, answer)
    looked = retrieval(trace, range(start - 1, end - 1), start).by_token
    return torch.stack([looked[each.start : each.end].sum() for each in given])


def answer_part_measure(trace: Trace, start: int, end: int) -> Measure:
    """The log-probability of those tokens of the last stack, after all that comes before them."""
    part = replace(first_tokens(trace.encodings[trace.output_stack], end), answer_start=start)
    return answer_measure(replace(trace, encodings={**trace.encodings, trace.output_stack: part}))


def retrieval_site(trace: Trace) -> str:
    return "cross" if trace.config.decoder else "self"


def retrieval(trace: Trace, rows: Sequence[int], answer_start: int) -> Retrieval:
    """Score every head at the positions `rows`, each of which writes the token after it."""
    site, source = retrieval_site(trace), trace.encodings["blocks"]
    if not rows:
        raise InputError(msg("The model wrote nothing, so there is nothing to find the source of."))
    config, ids = site_config(trace.config, site), torch.tensor(source.ids)
    written = torch.tensor(trace.encodings[trace.output_stack].ids)[[at + 1 for at in rows]]
    given = _given_tokens(trace, len(source) if trace.config.decoder else answer_start)
    span, places = range(min(rows), max(rows) + 1), [at - min(rows) for at in rows]

    def weights(layer: int, head: int | None = None) -> Tensor:
        return trace.attention_in(site, layer).rows(span, head)[:, places].float()

    def hits(layer: int) -> Tensor:
        """[head, written token]"""
        strongest, key = (weights(layer) * given).max(-1)
        return (ids[key] == written) & (strongest > 0)

    every = torch.stack([hits(layer) for layer in range(config.n_layers)]).float()
    copies = ((written[:, None] == ids) & given).sum(-1)
    scores = every.mean(-1)
    best = rank_heads(scores, FETCHING_HEADS, site)
    heads = [head for head, score in best if score > 0]
    was_asked = torch.isin(written, ids[given & _in_questions(trace)])
    if not heads:
        nothing = torch.zeros(len(rows))
        return Retrieval(scores, [], torch.zeros(len(rows), len(ids)), nothing, nothing, was_asked)
    looks = torch.cat([weights(head.layer, head.head) for head in heads]).mean(0)
    fetched = torch.stack([every[head.layer, head.head] for head in heads]).mean(0)
    return Retrieval(scores, heads, looks * given, fetched, (copies > 0) / copies.clamp(min=1), was_asked)


def _in_questions(trace: Trace) -> Tensor:
    """[token]"""
    asking = torch.zeros(len(trace.encodings["blocks"]), dtype=torch.bool)
    for each in passages(trace.encodings["blocks"], "sentence"):
        asking[each.start : each.end] = each.text.endswith(("?", "？"))
    return asking


def _given_tokens(trace: Trace, end: int) -> Tensor:
    """[token]: those that an answer can come from. A decoder's first is left out, since idle heads rest on it."""
    given = torch.zeros(len(trace.encodings["blocks"]), dtype=torch.bool)
    for each in passages(trace.encodings["blocks"], "paragraph"):
        given[each.start : each.end] = True
    given[end:] = False
    given[0] &= not trace.config.causal
    return given
