"""A sweep's estimate comes at once, and the exact result takes its place."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from torch import Tensor

from ..analysis.sweeps import agreement
from ..language import msg, sentences
from ..scheduling.request import Request

T = TypeVar("T")
ESTIMATE_COST = 4  # passes: forward and backward, on too few tokens to be efficient
_TRUSTED = 0.9


@dataclass(frozen=True)
class Swept(Generic[T]):
    result: T
    is_estimate: bool = False
    note: str = ""

    def marked(self, title: str) -> str:
        return msg("{title} (estimate)", title=title) if self.is_estimate else title


def estimate_then_exact(estimate: Request[T], exact: Request[T], by_head: Callable[[T], Tensor]) -> Swept[T]:
    estimated = estimate.result()
    found = exact.so_far().value
    if found is None:
        return Swept(estimated, True, msg("This is an estimate from gradients, until the exact sweep replaces it."))
    r = agreement(by_head(estimated), by_head(found))
    if math.isnan(r):
        return Swept(found)
    if r >= _TRUSTED:
        verdict = msg("The quick estimate that is shown while you wait agrees with it: r = {r:.3f}.", r=r)
    else:
        verdict = msg("The quick estimate that is shown while you wait agrees poorly with it: r = {r:.3f}.", r=r)
    return Swept(found, note=sentences(msg("This is exact."), verdict))
