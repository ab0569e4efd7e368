"""What a language head predicts, at the end and at every layer on the way."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..model.encoding import Encoding
from ..model.model import Model
from ..model.network import stack_hook
from ..model.segmentation import is_unspaced
from ..model.sites import check_index
from ..model.trace import Trace


class Prediction(NamedTuple):
    token: str
    token_id: int
    probability: float


def predicted_positions(model: Model, encoding: Encoding) -> list[int]:
    """Where the model was asked something: at each typed mask, or else after a decoder's last word.

    `encoding` is what its last stack read.
    """
    if model.network.head is None:
        return []
    if model.config.output.causal:
        return [encoding.open_length - 1]
    return [at for at, piece in enumerate(encoding.pieces) if piece.spelling == model.tokenizer.mask_token]


def is_hidden_alone(encoding: Encoding, position: int) -> bool:
    """Whether only this token is hidden. One mask could never be guessed as a Chinese word of two characters."""
    return is_unspaced(encoding.labels[position])


def with_mask(texts: Sequence[str], encoding: Encoding, position: int, mask: str) -> list[str] | None:
    """A text, or a pair, with `mask` for the word at `position`. None if a special token stands there."""
    word = next(unit for unit in encoding.units if unit.start <= position < unit.end)
    hidden = slice(position, position + 1) if is_hidden_alone(encoding, position) else slice(word.start, word.end)
    spans = [piece.span for piece in encoding.pieces[hidden] if piece.span]
    if not spans:
        return None
    masked, part = list(texts), encoding.pieces[position].part
    text, end = texts[part], spans[-1][1]
    start = end - len(text[spans[0][0] : end].lstrip())
    masked[part] = text[:start] + mask + text[end:]
    return masked


def top_predictions(trace: Trace, position: int, count: int = 10) -> list[Prediction]:
    return _top(trace, logits_at(trace, position), count)


def logits_at(trace: Trace, position: int) -> Tensor:
    states = trace[stack_hook(trace.output_stack, "hook_final")]
    check_index(position, len(states), "token")
    return trace.model.network.unembed(states[position])


@torch.inference_mode()
def logit_lens(trace: Trace, position: int, count: int = 5) -> list[list[Prediction]]:
    """What the model would predict if it stopped at its input, and after each block."""
    trace.config.require("lens")
    stream = trace.stream(trace.output_stack)
    check_index(position, len(stream[0]), "token")
    states = torch.stack([state[position] for state in stream]).to(trace.model.device)
    logits = trace.model.network.unembed(trace.model.network.as_output(states))
    return [_top(trace, row, count) for row in logits]


def _top(trace: Trace, logits: Tensor, count: int) -> list[Prediction]:
    ids = logits.topk(min(count, len(logits))).indices  # probabilities may tie at 0
    probabilities = logits.softmax(-1)[ids]
    label = trace.model.target_tokenizer.label
    return [Prediction(label(id_), id_, p) for id_, p in zip(ids.tolist(), probabilities.tolist(), strict=True)]
