"""The texts of a corpus in which a feed-forward's neurons fire most."""

from collections.abc import Callable, Sequence
from functools import partial
from math import inf
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ..language import msg
from ..model.batching import by_length
from ..model.corpus import BATCH_TOKENS, corpus_inputs, in_batches
from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.experiment import Experiment, neurons_hook
from ..model.memory import check_room
from ..model.model import Model
from ..model.runner import pad, run_batch

TEXTS_KEPT = 10


class Peaks(NamedTuple):
    """For each neuron of a layer, the texts with its highest activations, and then those with its lowest."""

    sizes: Tensor  # [side, rank, neuron]: how far from zero it goes on that side
    places: Tensor  # the same shape: which text that is
    texts: dict[int, str]  # by place, and only those that were kept
    read: int
    skipped: int  # texts that the model couldn't read

    def strongest(self, neuron: int, sign: int = 1) -> tuple[str, ...]:
        side = int(sign < 0)
        places = self.places[side, :, neuron][self.sizes[side, :, neuron] > 0]
        return tuple(self.texts[at] for at in places.tolist())


class Context(NamedTuple):
    text: str
    words: tuple[str, ...]
    values: tuple[float, ...]  # each word's, at its strongest token; 0 if none of them counts
    word: int  # where the peak is
    token: int

    @property
    def peak(self) -> float:
        return self.values[self.word]


def firing_bytes(model: Model, tokens: int, rows: int = 1) -> int:
    return model.room.run_bytes({"blocks": tokens}, 2 * [neurons_hook(0)], rows)


def _encoded(model: Model, text: str) -> Encoding:
    encoding = corpus_inputs(model).encode(text)
    check_room(firing_bytes(model, len(encoding)), model.memory)
    return encoding


def _counted(model: Model, encoding: Encoding) -> Tensor:
    """[token]: all but added tokens and a decoder's first, where some neurons are huge whatever the text."""
    counted = torch.zeros(len(encoding), dtype=torch.bool)
    for word in encoding.words:
        counted[word.start : word.end] = True
    counted[0] &= not model.config.causal
    return counted


def _activations(model: Model, layer: int, encodings: Sequence[Encoding], experiment: Experiment) -> Tensor:
    """[text, token, neuron], with 0 at the tokens that don't count. The run ends at that layer."""
    name = neurons_hook(layer)
    values = run_batch(model.network, pad(model.network, encodings), [name], experiment=experiment)[name].float().cpu()
    counted = pad_sequence([_counted(model, each) for each in encodings], batch_first=True)
    values = values.masked_fill_(~counted[..., None], 0)
    if experiment and not values.isfinite().all():
        raise InputError(msg("Under this experiment the numbers grow past what floating point can hold."))
    return values


def furthest_signs(model: Model, layer: int, texts: Sequence[Encoding], experiment: Experiment) -> Tensor:
    """[neuron]: −1 for those that go further below zero than above it on these texts, and 1 for the rest."""
    reach = torch.zeros(1, model.config.d_mlp)
    for batch in by_length(list(map(len, texts)), BATCH_TOKENS):
        values = torch.cat([reach, _activations(model, layer, [texts[at] for at in batch], experiment).flatten(0, 1)])
        reach = values.gather(0, values.abs().argmax(0, keepdim=True))
    return torch.where(reach[0] < 0, -1, 1)


def find_peaks(
    model: Model,
    layer: int,
    texts: Sequence[str],
    experiment: Experiment,
    progress: Callable[[float], object] = lambda _: None,
) -> Peaks:
    """Scan once for all the layer's neurons, and keep only the best few texts of each."""
    sizes = torch.full((2, TEXTS_KEPT, model.config.d_mlp), -inf)
    places = torch.zeros(sizes.shape, dtype=torch.long)
    done = 0

    def work(batch: Sequence[int], encodings: Sequence[Encoding]) -> list[None]:
        nonlocal sizes, places, done
        lows, highs = _activations(model, layer, encodings, experiment).aminmax(dim=1)
        found = torch.stack([highs, -lows])
        sizes, ranks = torch.cat([sizes, found], 1).topk(TEXTS_KEPT, dim=1)
        places = torch.cat([places, torch.tensor(batch)[:, None].expand_as(found)], 1).gather(1, ranks)
        done += len(batch)
        progress(done / len(texts))
        return [None] * len(batch)

    results = in_batches(range(len(texts)), lambda at: _encoded(model, texts[at]), work)
    skipped = sum(error is not None for _, error in results)
    kept = {at: texts[at] for at in places[sizes > 0].unique().tolist()}
    return Peaks(sizes, places, kept, done, skipped)


def read_contexts(
    model: Model, layer: int, neuron: int, sign: int, texts: Sequence[str], experiment: Experiment
) -> list[Context]:
    """Give one neuron's activation on each word of these texts. With a `sign` of −1, its lowest is the peak."""

    def work(batch: Sequence[str], encodings: Sequence[Encoding]) -> list[Context]:
        values = _activations(model, layer, encodings, experiment)[..., neuron]
        return [_context(*each, sign) for each in zip(batch, encodings, values, strict=True)]

    found = in_batches(texts, partial(_encoded, model), work)
    return [context for _, context in found if isinstance(context, Context)]


def _context(text: str, encoding: Encoding, values: Tensor, sign: int) -> Context:
    tokens = [word.start + int((sign * values[word.start : word.end]).argmax()) for word in encoding.words]
    word = int((sign * values[tokens]).argmax())
    labels = tuple(each.label for each in encoding.words)
    return Context(text, labels, tuple(values[tokens].tolist()), word, tokens[word])
