"""Whether two cells look like a minimal pair. It is the evidence by which a file's layout is told."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations, pairwise

from ..model.reading import is_text

_CLOSED = re.compile(r"""[.!?…。！？؟।]["'”’」』»)\]]*$""")
_LEAST_SHARE = 0.5  # of their letter pairs, that two alike sentences have in common
_COMPARED_CHARACTERS = 400
_COMPARED_CELLS = 12


def is_closed(text: str) -> bool:
    """Tell whether a text ends as a sentence does."""
    return _CLOSED.search(text.rstrip()[-10:]) is not None


def are_alike(first: str, second: str) -> bool:
    ours, theirs = (Counter(pairwise(f" {text[:_COMPARED_CHARACTERS].lower()} ")) for text in (first, second))
    return 2 * (ours & theirs).total() >= _LEAST_SHARE * (ours.total() + theirs.total())


def seem_cut(first: str, second: str) -> bool:
    """Tell whether two cells may be the halves of a sentence that has a comma in it."""
    goes_on = second[:1].islower()
    if is_closed(first) == is_closed(second):
        return goes_on and first[:1].isupper() and not are_alike(first, second)
    return (goes_on and is_closed(second)) or not are_alike(first, second)


def seem_a_pair(first: str, second: str) -> bool:
    if not is_text(first) or not is_text(second) or seem_cut(first, second):
        return False
    return (is_closed(first) and is_closed(second)) or are_alike(first, second)


def holds_pair(cells: Sequence[str]) -> bool:
    texts = [cell for cell in cells if is_text(cell)][:_COMPARED_CELLS]
    return any(seem_a_pair(*two) for two in combinations(texts, 2))
