"""Running a model over any number of texts, in batches and in constant memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from .batching import by_length
from .costs import MOST_SHORT_TOKENS
from .encoding import Encoding
from .errors import InputError
from .inputs import Inputs
from .model import Model

Item = TypeVar("Item")
Result = TypeVar("Result")
_WINDOW = 256  # texts read ahead and sorted by length
BATCH_TOKENS = 1024


def corpus_inputs(model: Model) -> Inputs:
    """Work over many texts holds every head's weights, so it takes no long text unless a limit was given."""
    return replace(model.inputs, token_limit=min(model.token_limit, model.max_tokens or MOST_SHORT_TOKENS))


def _windows(items: Iterable[Item]) -> Iterator[list[Item]]:
    """If reading fails, what came before it is still given."""
    window: list[Item] = []
    try:
        for item in items:
            window.append(item)
            if len(window) == _WINDOW:
                yield window
                window = []
    except InputError:
        yield window
        raise
    yield window


def in_batches(
    items: Iterable[Item],
    encode: Callable[[Item], Encoding],
    work: Callable[[Sequence[Item], Sequence[Encoding]], Iterable[Result]],
) -> Iterator[tuple[Item, Result | InputError]]:
    """Yield each item in order with its result, or with the reason why it couldn't be encoded.

    `work` is given items of like length with their encodings, and returns a result for each.
    """
    for window in _windows(items):
        results: dict[int, Result | InputError] = {}
        encoded: list[tuple[int, Encoding]] = []
        for index, item in enumerate(window):
            try:
                encoded.append((index, encode(item)))
            except InputError as error:
                results[index] = error
        for batch in by_length([len(encoding) for _, encoding in encoded], BATCH_TOKENS):
            indices, encodings = zip(*(encoded[at] for at in batch), strict=True)
            results.update(zip(indices, work([window[index] for index in indices], encodings), strict=True))
        yield from ((item, results[index]) for index, item in enumerate(window))
