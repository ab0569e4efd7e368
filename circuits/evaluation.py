"""Real runs in which only some edges carry the source's numbers, and all the others carry the other text's."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..analysis.sweeps import Progress
from ..language import msg
from ..model.devices import within_gpu_memory
from ..model.errors import InputError
from ..model.network import Batch
from ..model.runner import run_batch
from .contrast import Contrast, measured
from .graph import Node


class Outcome(NamedTuple):
    """The measure's mean over the cases."""

    source: float
    into: float
    circuits: list[float]

    @property
    def faithfulness(self) -> list[float]:
        return [(value - self.into) / (self.source - self.into) for value in self.circuits]


@torch.no_grad()
@within_gpu_memory()
def evaluate(contrast: Contrast, circuits: Sequence[Tensor], progress: Progress = None) -> Outcome:
    """Run each circuit, a table [receiver, sender] of the edges that it keeps."""
    totals = torch.zeros(2 + len(circuits), dtype=torch.float64)
    for done, (group, source, into) in enumerate(contrast.batches()):
        totals[0] += measured(group, contrast.recorded(source)).sum()
        recorded = contrast.recorded(into)
        totals[1] += measured(group, recorded).sum()
        others = contrast.streams.all_written(recorded)
        for at, kept in enumerate(circuits):
            totals[2 + at] += measured(group, run_circuit(contrast, source, others, kept)).sum()
            if progress:
                progress((done * len(circuits) + at + 1) / (len(contrast.groups) * len(circuits)))
    plain, other, *values = (totals / len(contrast.cases)).tolist()
    if abs(plain - other) <= contrast.resolution:
        raise InputError(msg("The output is the same for both texts, so there is no effect for a circuit to explain."))
    return Outcome(plain, other, values)


def run_circuit(contrast: Contrast, source: Batch, others: Sequence[Tensor], kept: Tensor) -> dict[str, Tensor]:
    """Give what the measures read. `others` is what each stage's senders wrote for the other text."""
    graph, streams = contrast.graph, contrast.streams
    sums = [written.sum(0) for written in others]
    changes: list[Tensor] = []

    def read_by(receivers: slice, stages: int, recorded: Mapping[str, Tensor]) -> Tensor:
        changes.extend(streams.written(stage, recorded) - others[stage] for stage in range(len(changes), stages))
        distinct, which = kept[receivers].unique(dim=0, return_inverse=True)  # in a small circuit, most are alike
        return streams.mixed(distinct, sums, changes[:stages])[which]

    def route(layer: int, sublayer: str, _stream: Tensor, recorded: Mapping[str, Tensor]) -> Tensor:
        stage = Node(layer, 0 if sublayer == "attn" else None).stage
        read = read_by(graph.receivers_at(stage), graph.stages_read(stage), recorded)
        return read.unflatten(0, (3, -1)) if sublayer == "attn" else read[0]

    keep = {*streams.hooks, *contrast.reads}
    recorded = run_batch(contrast.model.network, source, keep, experiment=contrast.experiment, route=route)
    outputs = streams.outputs(contrast.reads).items()
    return recorded | {
        name: streams.as_read(name, read_by(slice(-1, None), count, recorded)[0]) for name, count in outputs
    }
