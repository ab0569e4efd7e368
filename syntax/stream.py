"""Running a model over any number of sentences, in batches and in constant memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

import torch
from torch import Tensor

from headscope.model.encoding import Encoding
from headscope.model.errors import InputError
from headscope.model.experiment import Experiment
from headscope.model.model import Model
from headscope.model.sites import SITES
from headscope.syntax.batching import by_length
from headscope.syntax.parser import Parser, encode_sentence, layer_hooks, pool_words
from headscope.syntax.tree import Tree

Item = TypeVar("Item")
Result = TypeVar("Result")
_WINDOW = 256  # sentences read ahead and sorted by length
_BATCH_TOKENS = 1024


@dataclass(frozen=True, eq=False)
class Reading(Generic[Item]):
    """What the model made of one sentence."""

    item: Item
    encoding: Encoding
    attention: Tensor  # [layer, head, token, token], for the layers that were asked for
    tree: Tree | None


def process(
    model: Model,
    items: Iterable[Item],
    words_of: Callable[[Item], Sequence[str]],
    use: Callable[[Reading[Item]], Result],
    *,
    parser: Parser | None = None,
    attention_layers: int = 0,
    experiment: Experiment | None = None,
) -> Iterator[tuple[Item, Result | InputError]]:
    """Yield each item in order with `use` of its reading, or with the reason why it couldn't be read."""
    items = iter(items)
    while window := list(islice(items, _WINDOW)):
        results: dict[int, Result | InputError] = {}
        encoded: list[tuple[int, Encoding]] = []
        for index, item in enumerate(window):
            try:
                encoded.append((index, encode_sentence(model, words_of(item))))
            except InputError as error:
                results[index] = error
        for batch in by_length([len(encoding) for _, encoding in encoded], _BATCH_TOKENS):
            indices, encodings = zip(*(encoded[at] for at in batch), strict=True)
            read = _run(model, encodings, parser, attention_layers, experiment or Experiment())
            for index, encoding, (attention, tree) in zip(indices, encodings, read, strict=True):
                results[index] = use(Reading(window[index], encoding, attention, tree))
        yield from ((item, results[index]) for index, item in enumerate(window))


@torch.inference_mode()
def _run(
    model: Model, encodings: Sequence[Encoding], parser: Parser | None, layers: int, experiment: Experiment
) -> list[tuple[Tensor, Tree | None]]:
    patterns = [SITES["self"].hook(layer, "pattern") for layer in range(layers)]
    read_layers = parser.network.config.layers if parser else ()
    call = model.call(experiment, keep={*patterns, *layer_hooks(read_layers)})
    model.network(model.inputs(encodings), call, depth=max([layers, *(layer + 1 for layer in read_layers)]))
    trees: Sequence[Tree | None] = [None] * len(encodings)
    if parser:
        states = torch.cat([call.recorded[name] for name in layer_hooks(read_layers)], dim=-1)
        trees = parser.trees(pool_words(states, encodings), [[w.label for w in each.words] for each in encodings])
    results = []
    for row, (encoding, tree) in enumerate(zip(encodings, trees, strict=True)):
        weights = [call.recorded[name][row, :, : len(encoding), : len(encoding)] for name in patterns]
        results.append((torch.stack(weights).cpu() if weights else torch.empty(0), tree))
    return results
