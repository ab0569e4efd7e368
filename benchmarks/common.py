"""What the benchmarks share."""

import random
import re
import time
from collections.abc import Callable
from pathlib import Path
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


def in_turns(ours: Callable[[], object], theirs: Callable[[], object], runs: int) -> tuple[float, float]:
    times = [(seconds(ours), seconds(theirs)) for _ in range(runs)]
    return median(each[0] for each in times), median(each[1] for each in times)


def gigabytes(process: int, field: str) -> float:
    """VmRSS is a process's memory now, and VmHWM its peak."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) * 1024 / 1e9


def report(what: str, *figures: str, met: bool | None = None) -> None:
    print(f"| {what} | {' | '.join(figures)} |{'' if met is None else ' met' if met else ' MISSED'}", flush=True)
