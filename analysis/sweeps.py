"""Many edited runs at once. Edits at one layer share a batch, and start from that layer's recorded input."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

from headscope.analysis.measures import Measure
from headscope.model.errors import InputError
from headscope.model.experiment import Experiment, silence
from headscope.model.hooks import HookPoint
from headscope.model.sites import StackName, get_site, site_config, stack_config
from headscope.model.trace import Trace
from headscope.model.transformer import Resume

Progress = Callable[[float], object] | None
# Edits one row of a batch, [1, token, ...], in place. The number says which edit of the layer it is.
Edit = Callable[[Tensor, HookPoint, int], None]
_BATCH_TOKENS = 1024


def head_effects(
    trace: Trace, measure: Measure, by: str = "zero", site: str = "self", progress: Progress = None
) -> Tensor:
    """[layer, head]: how the measure changes when that head alone is switched off."""
    Experiment(by=by)  # type: ignore[arg-type]  # refuses an unknown way

    def edit(z: Tensor, hook: HookPoint, head: int) -> None:
        silence(z, hook, by, (..., head, slice(None)))

    return _sweep_heads(trace, measure, site, edit, progress)


def patch_heads(source: Trace, into: Trace, measure: Measure, site: str = "self", progress: Progress = None) -> Tensor:
    """[layer, head]: how the measure of `into` changes when that head writes what it wrote in `source`."""
    check_aligned(source, into)

    def edit(z: Tensor, hook: HookPoint, head: int) -> None:
        z[0, :, head] = source[hook.name][:, head].to(z)

    return _sweep_heads(into, measure, site, edit, progress)


def patch_stream(
    source: Trace, into: Trace, measure: Measure, stack: StackName = "blocks", progress: Progress = None
) -> Tensor:
    """[layer, token]: the same, when one token enters one block with its vector from `source`."""
    check_aligned(source, into)

    def edit(stream: Tensor, hook: HookPoint, token: int) -> None:
        stream[0, token] = source[hook.name][token].to(stream)

    names = [f"{stack}.{layer}.hook_resid_pre" for layer in range(stack_config(into.config, stack).n_layers)]
    return _sweep(into, measure, stack, names, len(into.encodings[stack]), edit, progress)


def check_aligned(source: Trace, into: Trace) -> None:
    if source.config != into.config:
        raise InputError("Patching needs two runs of the same model.")
    for stack, encoding in into.encodings.items():
        if len(source.encodings[stack]) != len(encoding):
            what, counts = "texts" if stack == "blocks" else "targets", (len(source.encodings[stack]), len(encoding))
            raise InputError(
                f"Patching needs two {what} of the same length, and these have {counts[0]} and {counts[1]} tokens."
            )


def _sweep_heads(trace: Trace, measure: Measure, site: str, edit: Edit, progress: Progress) -> Tensor:
    place, config = get_site(trace.config, site), site_config(trace.config, site)
    names = [place.hook(layer, "z") for layer in range(config.n_layers)]
    return _sweep(trace, measure, place.stack, names, config.n_heads, edit, progress)


@torch.inference_mode()
def _sweep(
    trace: Trace, measure: Measure, stack: StackName, names: Sequence[str], count: int, edit: Edit, progress: Progress
) -> Tensor:
    model, before = trace.model, measure(trace)
    inputs = model.inputs([trace.encodings["blocks"]], trace.encodings.get("decoder"))
    rows = max(1, _BATCH_TOKENS // sum(map(len, trace.encodings.values())))
    # A measure that reads only early blocks can't feel the later ones, so they needn't run.
    reads_blocks = all(name.startswith("blocks.") for name in measure.reads)
    depth = 1 + max(HookPoint(name).layer or 0 for name in measure.reads) if reads_blocks else None
    total = len(names[:depth]) * count
    waiting: list[dict[str, Tensor]] = []
    results: list[Tensor] = []
    for layer, name in enumerate(names[:depth]):
        for first in range(0, count, rows):
            edits = range(first, min(first + rows, count))
            call = model.call(trace.experiment, [*trace.hooks, (name, partial(_edit_rows, edit, edits))], measure.reads)
            batch = inputs._replace(ids=inputs.ids.expand(len(edits), -1))
            model.network(batch, call, _resume(trace, stack, layer, len(edits)), depth)
            known = {read: trace[read].expand(len(edits), *trace[read].shape) for read in measure.reads}
            waiting.append(known | {read: value.cpu() for read, value in call.recorded.items()})
            done = layer * count + edits.stop
            # Layers are measured together, since each call of a language head reads its whole table.
            if done == total or done - sum(map(len, results)) >= rows:
                results.append(measure.compute({read: torch.cat([each[read] for each in waiting]) for read in known}))
                waiting.clear()
            if progress:
                progress(done / total)
    changes = torch.zeros(len(names) * count)
    changes[:total] = torch.cat(results) - before
    return changes.view(len(names), count)


def _edit_rows(edit: Edit, edits: range, value: Tensor, hook: HookPoint) -> None:
    for row, number in enumerate(edits):
        edit(value[row : row + 1], hook, number)


def _resume(trace: Trace, stack: StackName, layer: int, rows: int) -> Resume | None:
    if layer == 0:
        return None  # the recorded input of a block already has its hooks applied, so start from the output before it
    stream, memory = (
        trace[name].to(trace.model.device).expand(rows, -1, -1)
        for name in (f"{stack}.{layer - 1}.hook_resid_post", "hook_final")
    )
    return Resume(stack, layer, stream, memory)
