"""Pairs of texts and a measure of each: the difference that a circuit is to explain."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..analysis.measures import Measure, MeasureLike, as_measure
from ..analysis.sweeps import check_aligned
from ..language import msg
from ..model.batching import by_length
from ..model.costs import MOST_SHORT_TOKENS
from ..model.encoding import Encoding
from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.hooks import MATRICES
from ..model.lazy import lazy
from ..model.memory import check_room
from ..model.model import Model
from ..model.network import Batch
from ..model.runner import pad, run_batch
from ..model.sites import place_of
from ..model.trace import Trace
from .graph import Graph
from .streams import Streams

_BATCH_TOKENS = 128
_VECTORS_KEPT = 24  # for each token in each layer, by a pass that will be differentiated


class Case(NamedTuple):
    source: Encoding
    into: Encoding
    measure: Measure


def why_no_edges(model: Model, experiment: Experiment, tokens: int) -> str:
    if model.config.decoder:
        return msg(
            "Edges are defined within one stream, and an encoder-decoder has two. Patch its heads one at a time instead."
        )
    if "residual" in experiment.parts_off(model.config):
        return msg(
            "Without residual connections each part hears only the one before it, so there are no edges to find."
        )
    if tokens > MOST_SHORT_TOKENS:
        return msg(
            "Edges need a text of at most {most} tokens, and this has {count}.", most=MOST_SHORT_TOKENS, count=tokens
        )
    return ""


def check_pair(source: Trace, into: Trace) -> None:
    if source.config != into.config:
        raise InputError(msg("Patching needs two runs of the same model."))
    if source.hooks or into.hooks:
        raise InputError("Edges can't follow what a hook has changed. Use an Experiment.")  # English: API only
    for trace in source, into:
        if reason := why_no_edges(trace.model, trace.experiment, len(trace.tokens)):
            raise InputError(reason)
    check_aligned(source.encodings, into.encodings)


@dataclass(frozen=True, eq=False)
class Contrast:
    model: Model
    cases: tuple[Case, ...]
    experiment: Experiment

    def __post_init__(self) -> None:
        for case in self.cases:
            if reason := why_no_edges(self.model, self.experiment, len(case.source)):
                raise InputError(reason)
            check_aligned({"blocks": case.source}, {"blocks": case.into})

    @classmethod
    def of_traces(
        cls,
        source: Trace | Sequence[Trace],
        into: Trace | Sequence[Trace],
        measure: MeasureLike | Sequence[MeasureLike],
    ) -> "Contrast":
        sources, intos = ([each] if isinstance(each, Trace) else list(each) for each in (source, into))
        measures = list(measure) if isinstance(measure, Sequence) else [measure] * len(sources)
        if not sources or not len(sources) == len(intos) == len(measures):
            counts = f"{len(sources)}, {len(intos)} and {len(measures)}"
            raise InputError(f"Give three lists of one length above 0, not {counts}.")  # English: API only
        first, cases = sources[0], []
        for ours, other, each in zip(sources, intos, measures, strict=True):
            check_pair(ours, other)
            if any(
                run.model.network is not first.model.network or run.experiment != first.experiment
                for run in (ours, other)
            ):
                raise InputError("A circuit's runs must share one model and one experiment.")  # English: API only
            cases.append(Case(ours.encodings["blocks"], other.encodings["blocks"], as_measure(each, ours)))
        return cls(first.model, tuple(cases), first.experiment)

    @lazy
    def reads(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for case in self.cases for name in case.measure.reads))

    @lazy
    def graph(self) -> Graph:
        config = self.model.config
        return Graph(
            config, config.n_layers if "hook_final" in self.reads else 1 + max(place_of(name)[1] for name in self.reads)
        )

    @property
    def streams(self) -> Streams:
        return Streams(self.model.transformer, self.graph, self.experiment)

    @property
    def resolution(self) -> float:
        return max(case.measure.resolution for case in self.cases)

    @lazy
    def groups(self) -> list[list[Case]]:
        """The cases that are run together."""
        batches = by_length([len(case.source) for case in self.cases], _BATCH_TOKENS)
        return [[self.cases[at] for at in batch] for batch in batches]

    @property
    def batch_bytes(self) -> int:
        """The most memory that a group takes: three vectors for each sender, and one for each receiver."""
        config, graph = self.model.config, self.graph
        longest = max(len(case.source) for case in self.cases)
        tokens = max(len(group) * len(group[-1].source) for group in self.groups)
        vectors = 3 * len(graph.senders) + len(graph.receivers) + 12 * config.n_heads + _VECTORS_KEPT * graph.depth
        weights = 2 * graph.depth * config.n_heads * longest
        return tokens * (vectors * config.d_model + weights) * self.model.network.dtype.itemsize

    def batches(self) -> Iterator[tuple[list[Case], Batch, Batch]]:
        """Give each group, with its sources and its other texts."""
        check_room(self.batch_bytes, self.model.room.budget)
        for group in self.groups:
            sources, intos = [case.source for case in group], [case.into for case in group]
            yield group, pad(self.model.network, sources), pad(self.model.network, intos)

    def recorded(self, batch: Batch) -> dict[str, Tensor]:
        return run_batch(self.model.network, batch, {*self.streams.hooks, *self.reads}, experiment=self.experiment)


def measured(group: Sequence[Case], activations: Mapping[str, Tensor]) -> Tensor:
    """[case]: each one's measure, of its own row without the padding."""

    def own(name: str, row: int, length: int) -> Tensor:
        value = activations[name]
        return (value[row, :, :length, :length] if name.endswith(MATRICES) else value[row, :length])[None].cpu()

    rows = ({name: own(name, row, len(case.source)) for name in case.measure.reads} for row, case in enumerate(group))
    return torch.cat([case.measure.compute(row) for case, row in zip(group, rows, strict=True)])
