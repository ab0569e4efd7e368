"""One number about a model's output, which a sweep can watch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from ..model.errors import InputError
from ..model.sites import check_index
from ..model.trace import Trace
from ..model.transformer import stack_hook
from .predictions import predicted_positions


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    reads: tuple[str, ...]  # hook names
    compute: Callable[[Mapping[str, Tensor]], Tensor]  # from those activations [batch, ...] to [batch]
    resolution: float = 2e-4  # float32 can't be trusted with a smaller change in a log-probability
    at_most: float | None = None  # a value that it can't pass

    @torch.inference_mode()
    def __call__(self, trace: Trace) -> float:
        return float(self.compute({name: trace[name][None] for name in self.reads})[0])


def token_measure(
    trace: Trace, token: str | int, versus: str | int | None = None, position: int | None = None
) -> Measure:
    """A token's log-probability at `position`, or how far it leads the token `versus`.

    A token is an id, or a word that is one token after a space. The default position is the first typed mask,
    or else the last token.
    """
    model, final = trace.model, stack_hook(trace.output_stack, "hook_final")
    pieces = trace.encodings[trace.output_stack].pieces
    if position is None:
        position = [*predicted_positions(model, trace.encodings[trace.output_stack]), len(pieces) - 1][0]
    check_index(position, len(pieces), "token")
    ids = [_token_id(trace, each) for each in (token, versus) if each is not None]

    def compute(activations: Mapping[str, Tensor]) -> Tensor:
        chosen = model.network.unembed(activations[final][:, position]).log_softmax(-1)[:, ids]
        return chosen[:, 0] if versus is None else chosen[:, 0] - chosen[:, 1]

    name = " − ".join(f"log P({model.target_tokenizer.label(token_id)})" for token_id in ids)
    return Measure(name, (final,), compute)


def _token_id(trace: Trace, token: str | int) -> int:
    if isinstance(token, int):
        check_index(token, trace.config.output.vocab_size, "token id")
        return token
    tokenizer, word = trace.model.target_tokenizer, token.strip()
    for text in (f" {word}", word) if word[:1].isalnum() else (word, f" {word}"):
        encoding = tokenizer.encode(text)
        typed = [(piece, label) for piece, label in zip(encoding.pieces, encoding.labels, strict=True) if piece.span]
        typed = [(piece, label) for piece, label in typed if label != "␣"]
        if len(typed) == 1 and not typed[0][0].unknown:
            return typed[0][0].id
    raise InputError(f"{word!r} isn't one token of this model: it is read as {[label for _, label in typed]}.")


def vector_measure(trace: Trace) -> Measure:
    """For a model with no head at all: the mean cosine between its output vectors and those of `trace`."""
    final = stack_hook(trace.output_stack, "hook_final")

    def compute(activations: Mapping[str, Tensor]) -> Tensor:
        return torch.cosine_similarity(activations[final], trace[final][None], dim=-1).mean(-1)

    return Measure("cosine with this text's output vectors", (final,), compute, resolution=1e-6, at_most=1.0)
