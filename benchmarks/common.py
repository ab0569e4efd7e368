"""What the benchmarks share."""

import random
import time
from collections.abc import Callable
from statistics import median

# Each is one token in BERT, GPT-2 and the bundled model.
_WORDS = "the a old new man woman dog house river saw found left near with under and because small door".split()
_shuffler = random.Random(0)


def sentence(tokens: int) -> str:
    """A new text that has this many tokens with the two special ones."""
    return " ".join(_shuffler.choices(_WORDS, k=tokens - 2))


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def typical(sample: Callable[[], float], runs: int = 5) -> float:
    """The median, after one run to warm up."""
    sample()
    return median(sample() for _ in range(runs))


def report(what: str, *figures: str, met: bool | None = None) -> None:
    print(f"| {what} | {' | '.join(figures)} |{'' if met is None else ' met' if met else ' MISSED'}", flush=True)
