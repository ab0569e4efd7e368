"""How the next token is chosen: the likeliest, or a draw after temperature, top-k and top-p."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import torch
from torch import Tensor

from ..language import listed, msg
from .errors import InputError

_MOST_SEED = 2**64 - 1


@dataclass(frozen=True)
class Sampling:
    temperature: float = 1.0  # 0 takes the likeliest token
    top_k: int = 0  # 0 keeps every token
    top_p: float = 1.0
    seed: int | None = None  # None draws from PyTorch's own generator

    @staticmethod
    def asked(temperature: float | None, top_k: int | None, top_p: float | None, seed: int | None) -> "Sampling":
        """Check a caller's arguments. With none of them the choice is greedy, and any one of them samples."""
        if temperature is None and top_k is None and top_p is None and seed is None:
            return GREEDY
        if not _is_within(temperature, Real, math.inf):
            raise InputError(msg("temperature must be a number, 0 or more, and not {given}.", given=repr(temperature)))
        if not _is_within(top_k, Integral, math.inf):
            raise InputError(msg("top_k must be a whole number, 0 or more, and not {given}.", given=repr(top_k)))
        if not _is_within(top_p, Real, 1):
            raise InputError(msg("top_p must be a number from 0 to 1, and not {given}.", given=repr(top_p)))
        if not _is_within(seed, Integral, _MOST_SEED):
            raise InputError(msg("seed must be a whole number from 0 to 2**64 - 1, and not {given}.", given=repr(seed)))
        if temperature == 0:
            return GREEDY
        return Sampling(
            1.0 if temperature is None else float(temperature),
            int(top_k or 0),
            1.0 if top_p is None else float(top_p),
            None if seed is None else int(seed),
        )

    @property
    def is_greedy(self) -> bool:
        return self.temperature == 0

    @property
    def reshapes(self) -> bool:
        return (self.temperature, self.top_k, self.top_p) != (1, 0, 1)

    @property
    def message(self) -> str:
        """Name the settings that are in use."""
        parts = (
            msg("temperature {value:g}", value=self.temperature),
            self.top_k and msg("top-k {value}", value=self.top_k),
            self.top_p < 1 and msg("top-p {value:g}", value=self.top_p),
            self.seed is not None and msg("seed {value}", value=self.seed),
        )
        return listed(filter(None, parts))

    def scores(self, logits: Tensor) -> Tensor:
        """Reshape logits [vocabulary] as `transformers` does, in its order. A token that is cut off gets -inf."""
        scores = logits.float() / self.temperature
        if not scores.max().isfinite():  # the temperature is 0, or too near it for floating point
            return torch.full_like(scores, -torch.inf).index_fill(0, logits.argmax(), 0)
        if 0 < self.top_k < len(scores):  # tokens that tie with the last one stay
            scores = scores.masked_fill(scores < scores.topk(self.top_k).values[-1], -torch.inf)
        if self.top_p < 1:
            rising, ids = scores.sort()
            is_tail = rising.softmax(-1).cumsum(-1) <= 1 - self.top_p
            is_tail[-1] = False
            scores = scores.index_fill(0, ids[is_tail], -torch.inf)
        return scores


GREEDY = Sampling(temperature=0.0)


def _is_within(value: object, kind: type, most: float) -> bool:
    if value is None:
        return True
    return isinstance(value, kind) and not isinstance(value, bool) and 0 <= value <= most and value != math.inf  # type: ignore[operator]


class Sampler:
    """Chooses one token after another. A seed gets a generator of its own, since threads share PyTorch's."""

    def __init__(self, sampling: Sampling, skipped: int = 0) -> None:
        """`skipped` tokens are written already. Their draws are passed over, so a text can be written in parts."""
        self._sampling = sampling
        self._generator = None if sampling.seed is None else torch.Generator().manual_seed(sampling.seed)
        self._skipped = skipped

    def choose(self, logits: Tensor) -> int:
        if self._sampling.is_greedy:
            return int(logits.argmax())
        probabilities = self._sampling.scores(logits).softmax(-1)
        for _ in range(self._skipped):
            torch.multinomial(probabilities, 1, generator=self._generator)
        self._skipped = 0
        return int(torch.multinomial(probabilities, 1, generator=self._generator))
