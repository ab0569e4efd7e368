"""Finding the interesting head."""

import random
from typing import NamedTuple

import torch
from torch import Tensor

from ..model.errors import InputError
from ..model.model import Model
from ..model.sites import Head, get_site
from ..model.trace import Trace


class HeadScore(NamedTuple):
    title: str
    meaning: str


HEAD_SCORES = {
    "previous": HeadScore("previous token", "mean weight on the token just before"),
    "next": HeadScore("next token", "mean weight on the token just after"),
    "self": HeadScore("self", "mean weight of a token on itself"),
    "duplicate": HeadScore(
        "duplicate token", "how much more weight a repeated token puts on its other copies than on itself"
    ),
    "induction": HeadScore("induction", "mean weight of a repeated token on what followed its earlier copies"),
    "separator": HeadScore("first or separator", "mean weight on the first token and on special tokens"),
    "entropy": HeadScore("entropy", "how spread out the weights are, in bits"),
    "distance": HeadScore("mean distance", "how far the weight travels, in tokens"),
}


def head_scores(trace: Trace, site: str = "self") -> dict[str, Tensor]:
    """Every score of HEAD_SCORES, each [layer, head]."""
    return {name: head_score(trace, name, site) for name in HEAD_SCORES}


def head_score(trace: Trace, name: str, site: str = "self") -> Tensor:
    """[layer, head]. A pattern is averaged over the tokens that could show it, and is 0 if none could."""
    place, weights = get_site(trace.config, site), trace.pattern(site)
    if name == "entropy":
        return torch.stack([torch.special.entr(layer).sum(-1).mean(-1) for layer in weights]) / torch.tensor(2.0).log()
    asking, answering = trace.encodings[place.stack], trace.encodings[place.key_stack]
    offset = torch.arange(len(answering)) - torch.arange(len(asking))[:, None]
    if name == "distance":
        return weights.flatten(2) @ offset.abs().flatten().to(weights) / len(asking)
    special = torch.tensor([piece.special for piece in answering.pieces])
    same = (torch.tensor(asking.ids)[:, None] == torch.tensor(answering.ids)) & ~special
    # In cross-attention the whole source came earlier.
    earlier = same if site == "cross" else same & (offset < 0)
    visible = earlier if site == "cross" or (site == "decoder" or trace.config.causal) else same & (offset != 0)
    targets = {
        "previous": offset == -1,
        "next": offset == 1,
        "self": offset == 0,
        "duplicate": visible,
        "induction": torch.nn.functional.pad(earlier, (1, -1)),
        "separator": (special | (torch.arange(len(answering)) == 0)).expand_as(offset),
    }
    if name not in targets:
        raise InputError(f"There is no head score {name!r}. Choose from {', '.join(HEAD_SCORES)}.")
    able = targets[name].any(-1)
    total = weights.flatten(2) @ targets[name].flatten().to(weights)
    if name == "duplicate" and site != "cross":
        # A head that matches any identical token, itself included, hasn't noticed a repeat.
        total = (total - weights.diagonal(dim1=-2, dim2=-1) @ able.to(weights)).clamp(min=0)
    return total / able.sum().clamp(min=1)


def rank_heads(scores: Tensor, count: int | None = None, site: str = "self") -> list[tuple[Head, float]]:
    """The heads of a [layer, head] table with their scores, highest first."""
    heads = scores.shape[1]
    order = scores.flatten().argsort(descending=True, stable=True)[:count].tolist()
    return [(Head(index // heads, index % heads, site), float(scores.flatten()[index])) for index in order]


def repeated_random_text(model: Model, length: int = 25, seed: int = 0) -> str:
    """Random one-token words, twice over. Only a head that looks back can predict the second half."""
    tokenizer, size = model.tokenizer, model.config.vocab_size
    words: dict[str, None] = {}
    for token_id in random.Random(seed).sample(range(size), size):
        word = tokenizer.label(token_id)
        if word.isalpha() and token_id in tokenizer.encode(f"a {word}").ids:
            words[word] = None
            if len(words) == length:
                break
    return " ".join([*words, *words])


def strongest_link(trace: Trace, head: Head, query: int | None = None, key: int | None = None) -> tuple[int, int]:
    """Fill in whichever of query and key is missing with the head's strongest link, between two words if it can."""
    site, weights = get_site(trace.config, head.site), trace.pattern(head.site)[head.layer, head.head]
    rows, columns = (
        torch.tensor([piece.special for piece in trace.encodings[stack].pieces])
        for stack in (site.stack, site.key_stack)
    )
    dull = rows[:, None] | columns
    if head.site != "cross":
        dull |= torch.eye(len(rows), dtype=torch.bool) | ((torch.arange(len(rows)) == 0) & trace.config.causal)
    merit = weights - (dull | (weights == 0)).float()
    if query is not None:
        return query, int(weights[query].argmax()) if key is None else key
    if key is not None:
        return int(merit[:, key].argmax()), key
    return divmod(int(merit.argmax()), weights.shape[1])
