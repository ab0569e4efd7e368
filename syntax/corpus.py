"""The attention and the trees of any number of sentences."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import torch
from torch import Tensor

from ..language import msg
from ..model.corpus import corpus_inputs, in_batches
from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.model import Model
from ..model.runner import pad, run_batch
from ..model.sites import SITES
from .parser import Parser, encode_sentence, layer_hooks, pool_words
from .tree import Tree

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Analysed(Generic[Item]):
    """What the model made of one sentence."""

    item: Item
    encoding: Encoding
    attention: Tensor  # [layer, head, token, token], for the layers that were asked for
    tree: Tree | None


def process(
    model: Model,
    items: Iterable[Item],
    words_of: Callable[[Item], Sequence[str]],
    use: Callable[[Analysed[Item]], Result],
    *,
    parser: Parser | None = None,
    attention_layers: int = 0,
    experiment: Experiment | None = None,
) -> Iterator[tuple[Item, Result | InputError]]:
    """Yield each item in order with `use` of its analysis, or with the reason why it couldn't be read."""
    patterns = [SITES["self"].hook(layer, "pattern") for layer in range(attention_layers)]
    outputs = layer_hooks(parser.network.config.layers) if parser else []

    def work(batch: Sequence[Item], encodings: Sequence[Encoding]) -> Iterator[Result]:
        kept = run_batch(model.network, pad(model.network, encodings), {*patterns, *outputs}, experiment=experiment)
        trees: Sequence[Tree | None] = [None] * len(batch)
        if parser:
            words = pool_words(torch.cat([kept[name] for name in outputs], dim=-1), encodings)
            trees = parser.trees(words, [[word.label for word in each.words] for each in encodings])
        for row, (item, encoding, tree) in enumerate(zip(batch, encodings, trees, strict=True)):
            weights = [kept[name][row, :, : len(encoding), : len(encoding)] for name in patterns]
            yield use(Analysed(item, encoding, torch.stack(weights).cpu() if weights else torch.empty(0), tree))

    def encode(item: Item) -> Encoding:
        encoding = corpus_inputs(model).checked(encode_sentence(model, words_of(item)), msg("sentence"))
        model.room.check({"blocks": len(encoding)}, [*patterns, *patterns, *outputs])
        return encoding

    return in_batches(items, encode, work)
