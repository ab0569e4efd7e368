"""Which of a feed-forward's neurons carry a difference: all are estimated by a gradient, and the best are measured."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ..analysis.sweeps import Progress, later_reads
from ..model.devices import within_gpu_memory
from ..model.experiment import neurons_hook
from ..model.hooks import HookPoint
from ..model.memory import check_room
from ..model.network import Resume
from ..model.runner import pad, run_batch
from .contrast import Case, Contrast, measured

MEASURED = 24
_BATCH_TOKENS = 512
_NOISE_MARGIN = 10  # one sample of rounding can be luckily small
_ESTIMATING = 0.15  # of the work


class NeuronEffects(NamedTuple):
    """An effect is the change in the measure of the other text, when neurons have the source's activations."""

    estimates: Tensor  # [neuron]
    effects: dict[int, float]  # by real runs, largest in size first, and without those within rounding
    together: float  # of all the layer's neurons at once


class _Recorded(NamedTuple):
    """A group of cases, with what a rerun from the layer needs."""

    group: list[Case]
    source: Tensor  # the activations, [case, token, neuron]
    into: Mapping[str, Tensor]


def neurons_bytes(contrast: Contrast) -> int:
    """The most memory that `neuron_effects` takes."""
    longest = max(len(case.source) for case in contrast.cases)
    kept = [*contrast.reads, *4 * [neurons_hook(0)]]  # a hook makes copies
    reruns = contrast.model.room.run_bytes({"blocks": longest}, kept, max(_BATCH_TOKENS // longest, 1))
    return contrast.batch_bytes + reruns


@within_gpu_memory()
def neuron_effects(contrast: Contrast, layer: int, count: int = MEASURED, progress: Progress = None) -> NeuronEffects:
    """Each effect is a mean over the cases. The `count` neurons with the largest estimates get real runs."""
    check_room(neurons_bytes(contrast), contrast.model.room.budget)
    report = progress or (lambda _share: None)
    config, groups = contrast.model.config, len(contrast.groups)
    with torch.inference_mode(False):
        estimates = torch.zeros(config.d_mlp)
        for done, recorded in enumerate(_recordings(contrast, layer), 1):
            estimates += _estimates(contrast, layer, recorded) / len(contrast.cases)
            report(_ESTIMATING * done / groups)

    best = [at for at in estimates.abs().argsort(descending=True, stable=True)[:count].tolist() if estimates[at]]
    alone = one_hot(torch.tensor(best, dtype=torch.long), config.d_mlp).bool()
    patches = torch.cat([alone.new_zeros(1, config.d_mlp), alone.new_ones(1, config.d_mlp), alone])
    changes = torch.zeros(len(patches), dtype=torch.float64)
    for done, recorded in enumerate(_recordings(contrast, layer)):
        plain = measured(recorded.group, recorded.into).detach()
        at_once = max(_BATCH_TOKENS // recorded.source.shape[:2].numel(), 1)
        for start in range(0, len(patches), at_once):
            rows = slice(start, start + at_once)
            changes[rows] += (_patched(contrast, layer, recorded, patches[rows]) - plain).sum(1)
            share = (done + min(rows.stop / len(patches), 1)) / groups
            report(_ESTIMATING + (1 - _ESTIMATING) * share)

    rounding, together, *exact = (changes / len(contrast.cases)).tolist()  # the first row patches nothing
    floor = max(contrast.resolution, _NOISE_MARGIN * abs(rounding))
    ranked = sorted(zip(best, exact, strict=True), key=lambda each: -abs(each[1]))
    effects = {neuron: effect for neuron, effect in ranked if abs(effect) > floor}
    return NeuronEffects(estimates, effects, together if abs(together) > floor else 0.0)


def _entering(layer: int) -> str:
    return f"blocks.{layer}.hook_resid_pre"


def _recordings(contrast: Contrast, layer: int) -> Iterator[_Recorded]:
    network, name = contrast.model.network, neurons_hook(layer)
    for group, source, into in contrast.batches():
        activations = run_batch(network, source, [name], experiment=contrast.experiment)[name]
        keep = {name, _entering(layer), *contrast.reads}
        yield _Recorded(group, activations, run_batch(network, into, keep, experiment=contrast.experiment))


def _felt(group: Sequence[Case], layer: int) -> set[str]:
    return {name for case in group for name in later_reads(case.measure, "blocks", layer)}


def _estimates(contrast: Contrast, layer: int, recorded: _Recorded) -> Tensor:
    """[neuron], summed over a group. One neuron moves the stream so little that one gradient serves."""
    network, name, group = contrast.model.network, neurons_hook(layer), recorded.group
    resume = Resume("blocks", layer, recorded.into[_entering(layer)].clone().requires_grad_())
    batch = pad(network, [case.into for case in group])
    with torch.enable_grad():
        keep = {name, *_felt(group, layer)}
        read = run_batch(network, batch, keep, experiment=contrast.experiment, resume=resume, gradients=True)
        total = measured(group, {**recorded.into, **read}).sum()
    slopes = torch.autograd.grad(total, read[name], materialize_grads=True)[0] if total.requires_grad else 0
    return ((recorded.source - recorded.into[name]) * slopes).sum((0, 1)).float().cpu()


@torch.no_grad()
def _patched(contrast: Contrast, layer: int, recorded: _Recorded, patches: Tensor) -> Tensor:
    """[patch, case]: the measure, for each row of `patches`, [patch, neuron]."""
    network, group = contrast.model.network, recorded.group
    patches = patches.to(network.device)

    def copy(value: Tensor, hook: HookPoint) -> Tensor:
        patch, case = divmod(hook.row, len(group))
        return torch.where(patches[patch], recorded.source[case, : value.shape[1]], value)

    known = {name: torch.cat(len(patches) * [recorded.into[name]]) for name in (_entering(layer), *contrast.reads)}
    cases = len(patches) * group
    if felt := _felt(group, layer):
        batch = pad(network, [case.into for case in cases])
        resume = Resume("blocks", layer, known[_entering(layer)])
        hooks = [(neurons_hook(layer), copy)]
        known |= run_batch(network, batch, felt, experiment=contrast.experiment, hooks=hooks, resume=resume)
    return measured(cases, known).view(len(patches), len(group))
