"""A score for every edge at once, by attribution patching with integrated gradients (Hanna et al. 2024).

An edge's score is the change in what its sender writes, times the measure's gradient at its receiver's input. The
gradient is averaged over some points on the line between the two texts' embeddings.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..analysis.sweeps import Progress
from ..language import msg
from ..model.devices import within_gpu_memory
from ..model.errors import InputError
from ..model.key_values import KeyValues, SharedStart
from ..model.network import Batch, Resume, Tokens
from ..model.runner import run_batch
from ..model.words import shared_length
from .contrast import Case, Contrast, measured
from .graph import Node

STEPS = 5


class _Pass(NamedTuple):
    """A run from the first block, of the tokens that follow those in `past`."""

    group: Sequence[Case]
    batch: Batch
    past: KeyValues
    known: Mapping[str, Tensor]  # the source's, for what a measure reads and this run skips

    def completed(self, recorded: Mapping[str, Tensor]) -> dict[str, Tensor]:
        if not (start := self.past.length):
            return {**self.known, **recorded}
        return {name: torch.cat([known[:, :start], recorded[name]], 1) for name, known in self.known.items()}


@within_gpu_memory()
def edge_scores(contrast: Contrast, steps: int = STEPS, progress: Progress = None) -> Tensor:
    """[receiver, sender]: about how far the measure moves when that edge carries the source's and not the other's."""
    streams, scores = contrast.streams, torch.zeros(contrast.graph.edges.shape, dtype=torch.float64)
    with torch.inference_mode(False):
        for done, (group, source, into) in enumerate(contrast.batches()):
            first = _shared_start(contrast, group)
            others = torch.cat([each[:, :, first:] for each in streams.all_written(contrast.recorded(into))])
            recorded = contrast.recorded(source)
            changes = torch.cat([each[:, :, first:] for each in streams.all_written(recorded)]).sub_(others)
            run = _Pass(group, *_split(contrast, source, first), {name: recorded[name] for name in contrast.reads})
            start = others[0].clone()
            del others, recorded
            for step in range(steps):
                scores += _scores_at(contrast, run, start + (step + 0.5) / steps * changes[0], changes)
                if progress:
                    progress((done * steps + step + 1) / (len(contrast.groups) * steps))
    return (scores / (steps * len(contrast.cases))).float()


def _shared_start(contrast: Contrast, group: Sequence[Case]) -> int:
    """Count a decoder's tokens before the first that differs. No edge changes those, so they are run only once."""
    reads_only_output = len(contrast.streams.outputs(contrast.reads)) == len(contrast.reads)
    if not contrast.model.config.causal or contrast.experiment or not reads_only_output:
        return 0
    return min(min(shared_length(case.source.ids, case.into.ids), len(case.source) - 1) for case in group)


def _split(contrast: Contrast, batch: Batch, first: int) -> tuple[Batch, KeyValues]:
    """Run the tokens before `first`, and give the rest with their keys and values."""
    past = KeyValues(first)
    if not first:
        return batch, past
    opening, rest = (Batch(Tokens(ids, (ids.shape[1],) * len(ids))) for ids in batch.text.ids.tensor_split([first], 1))
    run_batch(contrast.model.network, opening, contrast.reads, past=past)
    return rest, past


def _scores_at(contrast: Contrast, run: _Pass, embedded: Tensor, changes: Tensor) -> Tensor:
    graph, streams = contrast.graph, contrast.streams
    stages = range(2 * graph.depth + 1)
    sums = {stage: _sum_hook(stage) for stage in stages if streams.norm_after(stage)}
    slopes, recorded = _slopes(contrast, run, embedded, [*sums.values()])
    scores = torch.zeros(graph.edges.shape)
    changes = changes.clone() if sums else changes
    for stage in stages:
        sent = changes[: graph.senders_before(stage + 1)]
        if norm := streams.norm_after(stage):
            _pass_through(norm, recorded[sums[stage]].detach(), sent)
        for receivers, slope in slopes.pop(stage + 1, ()):
            scores[receivers, : len(sent)] += (slope.reshape(-1, sent[0].numel()) @ sent.flatten(1).T).float().cpu()
    return scores


def _sum_hook(stage: int) -> str:
    return f"blocks.{(stage - 1) // 2}.hook_{'attn' if stage % 2 else 'mlp'}_sum"


def _slopes(
    contrast: Contrast, run: _Pass, embedded: Tensor, keep: Sequence[str]
) -> tuple[dict[int, list[tuple[slice, Tensor]]], Mapping[str, Tensor]]:
    """Give the gradient at each receiver's own input, by the number of stages that it reads, and what was recorded."""
    graph, streams = contrast.graph, contrast.streams
    inputs: list[tuple[int, slice, Tensor]] = []

    def route(layer: int, sublayer: str, stream: Tensor, _recorded: Mapping[str, Tensor]) -> Tensor:
        stage = Node(layer, 0 if sublayer == "attn" else None).stage
        own = stream.expand(3, graph.config.n_heads, *stream.shape) if sublayer == "attn" else stream.view_as(stream)
        inputs.append((graph.stages_read(stage), graph.receivers_at(stage), own))
        return own

    outputs = streams.outputs(contrast.reads)
    before_norm = {name: f"blocks.{(count - 3) // 2}.hook_resid_post" for name, count in outputs.items()}
    in_blocks = [name for name in contrast.reads if name.startswith("blocks.")]
    with torch.enable_grad():
        recorded = run_batch(
            contrast.model.network,
            run.batch,
            {*in_blocks, *before_norm.values(), *keep},
            experiment=contrast.experiment,
            resume=Resume("blocks", 0, embedded.requires_grad_()),
            gradients=True,
            past=SharedStart(run.past) if run.past.length else None,
            route=route,
        )
        read = {}
        for name, count in outputs.items():
            own = recorded[before_norm[name]].clone()
            inputs.append((count, slice(-1, None), own))
            read[name] = streams.as_read(name, own)
        total = measured(run.group, run.completed(recorded | read)).sum()
    if not total.requires_grad:
        raise InputError(msg("An estimate needs a measure that returns a tensor, with no float() or .item()."))
    slopes: dict[int, list[tuple[slice, Tensor]]] = {}
    found = torch.autograd.grad(total, [own for _, _, own in inputs], allow_unused=True)
    for (count, receivers, _), slope in zip(inputs, found, strict=True):
        if slope is not None:
            slopes.setdefault(count, []).append((receivers, slope))
    return slopes, recorded


def _pass_through(norm: nn.Module, stream: Tensor, changes: Tensor) -> None:
    """Turn small changes [sender, ...] in a norm's input into those in its output, in place."""
    assert isinstance(norm, nn.LayerNorm | nn.RMSNorm)
    if isinstance(norm, nn.LayerNorm):
        stream = stream - stream.mean(-1, keepdim=True)
        changes -= changes.mean(-1, keepdim=True)
    scale = (stream.square().mean(-1, keepdim=True) + (norm.eps or 0)).rsqrt()
    unit = stream * scale
    along = torch.einsum("sbtd,btd->sbt", changes, unit)[..., None] / unit.shape[-1]
    changes.addcmul_(along, unit, value=-1).mul_(scale * norm.weight)
