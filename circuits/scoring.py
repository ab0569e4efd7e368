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
from ..model.runner import run_batch
from ..model.transformer import Batch, Resume
from .contrast import Case, Contrast, measured
from .graph import Node

STEPS = 5


class _Pass(NamedTuple):
    """A run that starts at the first block, from a point between the two texts."""

    group: Sequence[Case]
    batch: Batch
    embedded: Tensor
    before_blocks: dict[str, Tensor]  # what a measure reads of the steps that it skips


@within_gpu_memory()
def edge_scores(contrast: Contrast, steps: int = STEPS, progress: Progress = None) -> Tensor:
    """[receiver, sender]: about how far the measure moves when that edge carries the source's and not the other's."""
    streams, scores = contrast.streams, torch.zeros(contrast.graph.edges.shape, dtype=torch.float64)
    with torch.inference_mode(False):
        for done, (group, source, into) in enumerate(contrast.batches()):
            others = torch.cat(streams.all_written(contrast.recorded(into)))
            recorded = contrast.recorded(source)
            changes = torch.cat(streams.all_written(recorded)).sub_(others)
            before_blocks = {name: recorded[name] for name in contrast.reads if _is_before_blocks(name)}
            start = others[0].clone()
            del others, recorded
            for step in range(steps):
                embedded = start + (step + 0.5) / steps * changes[0]
                scores += _scores_at(contrast, _Pass(group, source, embedded, before_blocks), changes)
                if progress:
                    progress((done * steps + step + 1) / (len(contrast.groups) * steps))
    return (scores / (steps * len(contrast.cases))).float()


def _is_before_blocks(name: str) -> bool:
    return not name.startswith("blocks.") and name != "hook_final"


def _scores_at(contrast: Contrast, run: _Pass, changes: Tensor) -> Tensor:
    graph, streams = contrast.graph, contrast.streams
    stages = range(2 * graph.depth + 1)
    sums = {stage: _sum_hook(stage) for stage in stages if streams.norm_after(stage)}
    slopes, recorded = _slopes(contrast, run, [*sums.values()])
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
    contrast: Contrast, run: _Pass, keep: Sequence[str]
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
    with torch.enable_grad():
        recorded = run_batch(
            contrast.model.network,
            run.batch,
            {*contrast.reads, *before_norm.values(), *keep} - set(run.before_blocks),
            experiment=contrast.experiment,
            resume=Resume("blocks", 0, run.embedded.requires_grad_()),
            gradients=True,
            route=route,
        )
        read = {}
        for name, count in outputs.items():
            own = recorded[before_norm[name]].clone()
            inputs.append((count, slice(-1, None), own))
            read[name] = streams.as_read(name, own)
        total = measured(run.group, run.before_blocks | recorded | read).sum()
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
