"""Many edited runs at once. Edits at one layer share a batch, and start from that layer's recorded input."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

import torch
from torch import Tensor

from ..language import listed, msg, msg_in
from ..model.devices import within_gpu_memory
from ..model.encoding import Encoding, first_tokens
from ..model.errors import InputError
from ..model.experiment import Experiment
from ..model.hooks import Hook, HookPoint
from ..model.key_values import KeyValues, RecordedStart, SharedStart
from ..model.network import Batch, Tokens
from ..model.runner import run_batch
from ..model.sites import StackName, get_site, place_of, site_config, stack_config
from ..model.trace import Trace
from .measures import Measure, MeasureLike, as_measure
from .removal import reused_hooks

Progress = Callable[[float], object] | None
# Edits one text's activation, [1, token, ...], in place. The number says which edit of the layer it is.
Edit = Callable[[Tensor, HookPoint, int], None]
# From a hook's name and the outputs of a layer's heads, [token, head, d_head], to what each would write instead.
Replacement = Callable[[str, Tensor], Tensor]
HEAD_PARTS = {
    "z": msg_in("part of a head", "output"),
    "q": msg_in("part of a head", "queries"),
    "k": msg_in("part of a head", "keys"),
    "v": msg_in("part of a head", "values"),
    "pattern": msg_in("part of a head", "attention pattern"),
}
_BATCH_TOKENS = 1024
_NOISE_MARGIN = 10  # one sample of rounding can be luckily small


def head_effects(
    trace: Trace,
    measure: MeasureLike,
    by: str = "zero",
    site: str = "self",
    progress: Progress = None,
    *,
    estimate: bool = False,
) -> Tensor:
    """[layer, head]: how the measure changes when that head alone is switched off."""
    Experiment(by=by)  # type: ignore[arg-type]  # refuses an unknown way
    return replaced_heads(trace, as_measure(measure, trace), switched_off(by), site, progress, estimate)


def switched_off(by: str) -> Replacement:
    return lambda _name, z: z.mean(0).expand_as(z) if by == "mean" else torch.zeros_like(z)


def patch_heads(
    source: Trace,
    into: Trace,
    measure: MeasureLike,
    site: str = "self",
    progress: Progress = None,
    *,
    estimate: bool = False,
    part: str = "z",
) -> Tensor:
    """[layer, head]: how the measure of `into` changes when that head has its output, or one part, from `source`."""
    _check_patchable(source, into)
    if part not in HEAD_PARTS:
        raise InputError(
            msg("A head has no part {part} to patch. Choose from {parts}.", part=repr(part), parts=listed(HEAD_PARTS))
        )
    source.config.require("heads_off" if part == "z" else "insides")
    place, layers = get_site(source.config, site), range(site_config(source.config, site).n_layers)
    if not source.is_long:
        source = source.including([place.hook(layer, part) for layer in layers])

    @lru_cache(1 if source.is_long else None)  # a sweep takes the layers in order
    def output(layer: int) -> Tensor:
        """A layer's heads don't touch each other, so one run gives what each would write if patched alone."""
        given, name = place.hook(layer, part), place.hook(layer, "z")
        copied = source.including([given])[given]
        if part == "z":
            return copied
        hooks = [*into.hooks, (given, lambda _value, _hook: copied[None])]
        batch, resume = into.model.tracer.batch_of(into.encodings), into.resume(place.stack, layer)
        return run_batch(into.model.network, batch, [name], experiment=into.experiment, hooks=hooks, resume=resume)[
            name
        ][0]

    layer_of = {place.hook(layer, "z"): layer for layer in layers}
    measure = as_measure(measure, into)
    first = _first_change(source, into, measure)
    return replaced_heads(
        into, measure, lambda name, z: output(layer_of[name])[-len(z) :].to(z), site, progress, estimate, first
    )


def _first_change(source: Trace, into: Trace, measure: Measure) -> int:
    """In a decoder, the tokens before the first that differs are the same in both runs, and no patch alters them."""
    alike = source.model.network is into.model.network and source.experiment == into.experiment
    by_token = all(name.endswith(("hook_final", "hook_resid_post")) for name in measure.reads)
    sees_whole_text = source.hooks or into.hooks or into.experiment.looks_ahead("blocks")
    if not (into.config.causal and alike and by_token and into.config.can("insides")) or sees_whole_text:
        return 0
    differing = (at for at, (a, b) in enumerate(zip(source.token_ids, into.token_ids, strict=True)) if a != b)
    return next(differing, len(into.token_ids) - 1)


def replaced_heads(
    trace: Trace,
    measure: Measure,
    replacement: Replacement,
    site: str = "self",
    progress: Progress = None,
    estimate: bool = False,
    first: int = 0,
) -> Tensor:
    """[layer, head]: how the measure changes when that head alone writes its replacement, from token `first` on."""
    place, config = get_site(trace.config, site), site_config(trace.config, site)
    config.require("heads_off")
    layers = config.attention_layers
    names = {layer: place.hook(layer, "z") for layer in layers}

    def edit(z: Tensor, hook: HookPoint, head: int) -> None:
        z[0, :, head] = replacement(hook.name, z[0])[:, head]

    if estimate:
        changes = _estimated(trace, measure, list(names.values()), replacement)
    else:
        changes = _sweep(trace, measure, place.stack, names, config.n_heads, edit, progress, first)
    return changes.new_zeros(config.n_layers, config.n_heads).index_copy(0, torch.tensor(layers), changes)


def _estimated(trace: Trace, measure: Measure, names: Sequence[str], replacement: Replacement) -> Tensor:
    """Attribution patching (Nanda 2023): each change times the measure's gradient there, from one backward pass."""
    with within_gpu_memory(), torch.inference_mode(False), torch.enable_grad():
        kept = run_batch(
            trace.model.network,
            trace.model.tracer.batch_of(trace.encodings),
            {*names, *measure.reads},
            experiment=trace.experiment,
            hooks=[*trace.hooks, (names[0], lambda z, _hook: z.requires_grad_())],
            gradients=True,
        )
        value = measure.compute({name: kept[name].cpu() for name in measure.reads})
        if not value.requires_grad:
            raise InputError(msg("An estimate needs a measure that returns a tensor, with no float() or .item()."))
        slopes = torch.autograd.grad(value.sum(), [kept[name] for name in names], materialize_grads=True)
    outputs = (kept[name][0].detach() for name in names)
    changes = (replacement(name, z) - z for name, z in zip(names, outputs, strict=True))
    return torch.stack(
        [(change * slope[0]).float().sum((0, 2)) for change, slope in zip(changes, slopes, strict=True)]
    ).cpu()


def agreement(estimated: Tensor, exact: Tensor) -> float:
    """Pearson's r over all heads. NaN if either is flat."""
    return float(torch.corrcoef(torch.stack([estimated.flatten(), exact.flatten()]).double())[0, 1])


def patch_stream(
    source: Trace, into: Trace, measure: MeasureLike, stack: StackName = "blocks", progress: Progress = None
) -> Tensor:
    """[layer, token]: the same, when one token enters one block with its vector from `source`."""
    _check_patchable(source, into)
    into.config.require("insides")
    names = {layer: f"{stack}.{layer}.hook_resid_pre" for layer in range(stack_config(into.config, stack).n_layers)}
    source = source.including(names.values())

    measure = as_measure(measure, into)
    first = _first_change(source, into, measure)

    def edit(stream: Tensor, hook: HookPoint, token: int) -> None:
        stream[0, token] = source[hook.name][first + token].to(stream)

    changes = _sweep(into, measure, stack, names, len(into.encodings[stack]) - first, edit, progress, first)
    return torch.nn.functional.pad(changes, (first, 0))


def _check_patchable(source: Trace, into: Trace) -> None:
    if source.config != into.config:
        raise InputError(msg("Patching needs two runs of the same model."))
    check_aligned(source.encodings, into.encodings)


def check_aligned(source: Mapping[StackName, Encoding], into: Mapping[StackName, Encoding]) -> None:
    for stack, encoding in into.items():
        ours, theirs = len(source[stack]), len(encoding)
        if ours != theirs:
            of_texts = msg(
                "Patching needs two texts of the same length, and these have {a} and {b} tokens.", a=ours, b=theirs
            )
            of_targets = msg(
                "Patching needs two targets of the same length, and these have {a} and {b} tokens.", a=ours, b=theirs
            )
            raise InputError(of_texts if stack == "blocks" else of_targets)


def noise_floor(trace: Trace, measure: Measure, site: str = "self") -> float:
    """The least change in a sweep that isn't rounding.

    A batch rounds otherwise than a lone run does, so this measures a sweep of edits that change nothing.
    """
    place, config = get_site(trace.config, site), site_config(trace.config, site)
    config.require("heads_off")
    layer = config.attention_layers[0]
    unedited = _sweep(
        trace, measure, place.stack, {layer: place.hook(layer, "z")}, config.n_heads, lambda *_: None, None
    )
    return max(_NOISE_MARGIN * float(unedited.abs().max()), measure.resolution)


def sweep_rows(encodings: Mapping[StackName, Encoding]) -> int:
    """How many edits share a batch."""
    return max(1, _BATCH_TOKENS // sum(map(len, encodings.values())))


@torch.no_grad()
def _sweep(
    trace: Trace,
    measure: Measure,
    stack: StackName,
    names: Mapping[int, str],
    count: int,
    edit: Edit,
    progress: Progress,
    start: int = 0,
) -> Tensor:
    """[layer, edit]: the change in the measure under each of `count` edits to each layer's hook in `names`.

    Only the tokens from `start` on are run again.
    """
    rows, rerun = sweep_rows(trace.encodings), _rerunning(trace, stack, start)
    felt = [(layer, name) for layer, name in names.items() if later_reads(measure, stack, layer)]
    total, depth = len(felt) * count, stack_config(trace.config, stack).n_layers
    blocks_done, blocks = 0, count * sum(depth - layer for layer, _ in felt)  # a late edit costs less
    waiting: list[dict[str, Tensor]] = []
    results: list[Tensor] = []
    for index, (layer, name) in enumerate(felt):
        for first in range(0, count, rows):
            size = min(rows, count - first)
            changed = rerun(layer, size, (name, partial(_edit_row, edit, first)), later_reads(measure, stack, layer))
            known = {read: trace[read].expand(size, *trace[read].shape) for read in measure.reads}
            waiting.append(known | changed)
            done = index * count + first + size
            # Layers are measured together, since each call of a language head reads its whole table.
            if done == total or done - sum(map(len, results)) >= rows:
                results.append(measure.compute({read: torch.cat([each[read] for each in waiting]) for read in known}))
                waiting.clear()
            blocks_done += size * (depth - layer)
            if progress:
                progress(blocks_done / blocks)
    changes = torch.zeros(len(names) * count)
    if results:
        changes[:total] = torch.cat(results) - measure(trace)
    return changes.view(len(names), count)


def _rerunning(
    trace: Trace, stack: StackName, start: int
) -> Callable[[int, int, Hook, Sequence[str]], dict[str, Tensor]]:
    """What runs a trace again from a layer, in some rows and with one more hook, and gives the named activations."""
    model, earlier = trace.model, KeyValues(start)
    is_recorded = trace.is_long and all(map(trace.holds, reused_hooks(trace)))  # then there is no room for a copy

    def recorded(name: str) -> Tensor:
        return trace.as_attended("self", place_of(name)[1], name.rpartition(".")[2])

    if start and not is_recorded:
        opening = model.tracer.batch_of({"blocks": first_tokens(trace.encodings["blocks"], start)})
        run_batch(model.network, opening, ["hook_final"], experiment=trace.experiment, past=earlier)

    def rerun(layer: int, rows: int, hook: Hook, names: Sequence[str]) -> dict[str, Tensor]:
        batch, resume, past = model.tracer.batch_of(trace.encodings, rows), trace.resume(stack, layer, rows), None
        if start:
            batch = Batch(Tokens(batch.text.ids[:, start:], (len(trace.tokens) - start,) * rows))
            resume = resume._replace(stream=None if resume.stream is None else resume.stream[:, start:])
            past = RecordedStart(start, recorded) if is_recorded else SharedStart(earlier)
        hooks = [*trace.hooks, hook]
        kept = run_batch(
            model.network, batch, names, experiment=trace.experiment, hooks=hooks, resume=resume, past=past
        )
        if not start:
            return {name: value.cpu() for name, value in kept.items()}
        return {name: torch.cat([trace[name][:start].expand(rows, -1, -1), kept[name].cpu()], 1) for name in kept}

    return rerun


def later_reads(measure: Measure, stack: StackName, layer: int) -> list[str]:
    """What the measure reads that an edit in this layer can reach."""
    earlier = tuple(f"{stack}.{before}." for before in range(layer))
    if stack == "decoder":
        earlier += ("blocks.", "hook_")
    return [name for name in measure.reads if not name.startswith(earlier)]


def _edit_row(edit: Edit, first: int, value: Tensor, hook: HookPoint) -> None:
    edit(value, hook, first + hook.row)
