"""The attention of many texts, a batch at a time, laid out for summing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import torch
from torch import Tensor
from torch.nn.functional import one_hot
from torch.nn.utils.rnn import pad_sequence

from ..analysis.heads import pattern_targets
from ..analysis.words import pooling_matrix, renormalise
from ..language import msg
from ..model.corpus import corpus_inputs, in_batches
from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.lazy import lazy
from ..model.memory import check_room
from ..model.model import Model
from ..model.runner import pad, run_batch
from ..model.sites import SITES
from .word_classes import CLASSES, word_classes

Line = tuple[int, str]  # its number from 1, and its text


def offsets_within(length: int) -> Tensor:
    """[query, key]: how far ahead the key is."""
    return torch.arange(length) - torch.arange(length)[:, None]


@dataclass(frozen=True, eq=False)
class Attended:
    """Heads are numbered through all layers. One more comes last, and stands for chance: it looks evenly."""

    lines: Sequence[Line]
    encodings: Sequence[Encoding]
    weights: Tensor  # [text, head + 1, query, key]; 0 at padding
    causal: bool

    @lazy
    def words(self) -> list[list[str]]:
        return [[word.label for word in each.words] for each in self.encodings]

    @lazy
    def parked(self) -> Tensor:
        """[text, token]: the first token and special ones, where a head rests when it has nothing to fetch."""
        flags = [[piece.special or not at for at, piece in enumerate(each.pieces)] for each in self.encodings]
        return pad_sequence(list(map(torch.tensor, flags)), True)

    @lazy
    def members(self) -> Tensor:
        """[text, word, token]: 1 for each word's pieces."""
        ranges = ([(word.start, word.end) for word in each.words] for each in self.encodings)
        return pad_sequence([pooling_matrix(each, self.weights.shape[-1], mean=False) for each in ranges], True)

    @lazy
    def is_open(self) -> Tensor:
        """[text, word]: those that are there, and aren't a place to park."""
        return self.members.any(-1) & ~(self.members.bool() & self.parked[:, None]).any(-1)

    @lazy
    def by_word(self) -> Tensor:
        """[text, head + 1, word, word], between open words only. The rest of a row's weight is parked."""
        members = (self.members * self.is_open[..., None])[:, None]
        return renormalise(members) @ self.weights @ members.transpose(-1, -2)

    @lazy
    def offsets(self) -> Tensor:
        """[query, key], in tokens."""
        return offsets_within(self.weights.shape[-1])

    @lazy
    def targets(self) -> dict[str, Tensor]:
        """[text, query, key]: where each pattern of `head_scores` looks."""
        ids = pad_sequence([torch.tensor(each.ids) for each in self.encodings], True, -1)
        special = pad_sequence([torch.tensor([p.special for p in each.pieces]) for each in self.encodings], True)
        real = ids >= 0
        targets = pattern_targets(ids[:, :, None] == ids[:, None], special[:, None], self.offsets, self.causal)
        return {name: mask & real[:, :, None] & real[:, None] for name, mask in targets.items()}

    @lazy
    def class_members(self) -> Tensor:
        """[text, word, class]: 1 at the class of each open word."""
        return one_hot(word_classes(self.words), len(CLASSES)).float() * self.is_open[..., None]

    @lazy
    def nearest_of_class(self) -> tuple[Tensor, Tensor]:
        """[text, word, word]: whether the key is the next word of its class, and whether it is the last before."""
        member = self.class_members
        offsets = offsets_within(member.shape[1])
        # [text, query, key]: how many words of the key's class come up to the query, less those up to the key.
        up_to = member.cumsum(1) @ member.mT
        lead = up_to - up_to.diagonal(dim1=1, dim2=2)[:, None]
        alike = member @ member.mT
        return (offsets > 0) & (lead == -1), (offsets < 0) & (lead == alike)


def batch_bytes(model: Model, tokens: int, rows: int = 1) -> int:
    """The weights are held by token and by word, with working copies."""
    return model.room.run_bytes({"blocks": tokens}, _patterns(model) * 5, rows)


def _patterns(model: Model) -> list[str]:
    return [SITES["self"].hook(layer, "pattern") for layer in range(model.config.n_layers)]


def read_all(
    model: Model, lines: Iterable[Line], experiment: Experiment | None, use: Callable[[Attended], object]
) -> Iterator[tuple[Line, InputError | None]]:
    """Give every batch to `use`, and yield each line with the reason, if it couldn't be read."""

    bytes_for = cache(partial(batch_bytes, model))

    def encode(line: Line) -> Encoding:
        encoding = corpus_inputs(model).encode(line[1])
        check_room(bytes_for(len(encoding)), model.memory)
        return encoding

    def work(batch: Sequence[Line], encodings: Sequence[Encoding]) -> list[None]:
        use(Attended(batch, encodings, _weights(model, encodings, experiment), model.config.causal))
        return [None] * len(batch)

    return in_batches(lines, encode, work)


def _weights(model: Model, encodings: Sequence[Encoding], experiment: Experiment | None) -> Tensor:
    config, names, longest = model.config, _patterns(model), max(map(len, encodings))
    weights = torch.empty(len(encodings), config.n_layers * config.n_heads + 1, longest, longest)
    places = dict(zip(names, weights[:, :-1].split(config.n_heads, dim=1), strict=True))
    run_batch(model.network, pad(model.network, encodings), names, experiment=experiment, into=places)
    real = torch.arange(longest) < torch.tensor(list(map(len, encodings)))[:, None]
    visible = real[:, None].expand(-1, longest, -1).float()
    weights[:, -1] = renormalise(visible.tril() if config.causal else visible)
    weights = weights.mul_(real[:, None, :, None])
    if experiment and not weights.isfinite().all():
        raise InputError(msg("Under this experiment the numbers grow past what floating point can hold."))
    return weights
