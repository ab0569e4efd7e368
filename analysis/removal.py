"""Taking a passage out of a text, to see how far an output falls without it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..model.key_values import RecordedStart
from ..model.network import Batch, Tokens
from ..model.runner import run_batch
from ..model.sites import SITES, place_of
from ..model.trace import Trace
from ..model.words import Span
from .measures import Measure


def can_remove(trace: Trace, measure: Measure) -> bool:
    """Tell whether tokens can go. Hooks and blocked links count tokens, and some measures read them all."""
    at_some_places = measure.reads == (trace.final_hook,) and bool(measure.positions)
    if (task := trace.config.task) and (task.kind == "answer" or task.averaged):
        return False
    return at_some_places and not (trace.hooks or trace.experiment.blocked or trace.config.reads_text_twice)


def reused_hooks(trace: Trace) -> list[str]:
    """List what a rerun reads of the tokens before a passage. Only in a decoder do those stay as they were."""
    if not (trace.config.causal and trace.config.can("insides")) or trace.experiment.looks_ahead("blocks"):
        return []
    layers = range(trace.config.n_layers)
    kinds = [(layer, kind) for layer in layers for kind in ("rot_k" if trace.config.rule(layer).rotary else "k", "v")]
    return [SITES["self"].hook(*each) for each in kinds]


@torch.no_grad()
def falls_without(trace: Trace, measure: Measure, spans: Sequence[Span]) -> Iterator[Tensor]:
    """Yield how far the measure falls when each run of tokens alone is taken out. Where it is read, tokens stay."""
    trace = trace.including(reused_hooks(trace))
    whole = measure.compute({trace.final_hook: trace[trace.final_hook][None]})[0]
    read = set() if trace.config.decoder else set(measure.positions)
    for span in spans:
        start, end = without_edge_breaks(trace, span)
        staying = [at for at in range(len(trace.encodings["blocks"])) if not start <= at < end or at in read]
        yield whole - measure.compute({trace.final_hook: _final_states(trace, staying, start)[None]})[0]


def without_edge_breaks(trace: Trace, span: Span) -> Span:
    """Line breaks round a passage stay. Without them its neighbours would run together, which is another change."""
    labels = trace.encodings["blocks"].labels
    inner = [at for at in range(*span) if "↵" not in labels[at] or labels[at].strip("↵␍␣")]
    return (inner[0], inner[-1] + 1) if inner else span


def _final_states(trace: Trace, staying: list[int], unchanged: int) -> Tensor:
    """Run only the tokens that stay, and give the output as if each still had its old position."""
    model, final = trace.model, trace.final_hook
    source = trace.encodings["blocks"]
    shorter = replace(source, pieces=tuple(source.pieces[at] for at in staying))
    batch = model.tracer.batch_of({**trace.encodings, "blocks": shorter})
    first, past = 0, None
    if reused_hooks(trace) and unchanged:
        first = min(unchanged, len(staying) - 1)
        past = RecordedStart(first, lambda name: _recorded(trace, name))
        batch = Batch(Tokens(batch.text.ids[:, first:], (len(staying) - first,)))
    states = run_batch(model.network, batch, [final], experiment=trace.experiment, past=past)[final][0].cpu()
    return states if model.config.decoder else trace[final].index_copy(0, torch.tensor(staying[first:]), states)


@torch.no_grad()
def rerun_ending(trace: Trace, first: int, names: Sequence[str]) -> Trace:
    """Record more of a decoder's tokens from `first` on, without running those before. Its tensors start there."""
    trace = trace.including(reused_hooks(trace))
    ids = trace.model.tracer.batch_of(trace.encodings).text.ids[:, first:]
    past = RecordedStart(first, lambda name: _recorded(trace, name)) if first else None
    kept = run_batch(
        trace.model.network, Batch(Tokens(ids, (ids.shape[1],))), names, experiment=trace.experiment, past=past
    )
    source = trace.encodings["blocks"]
    ending = replace(trace.without_attention(), encodings={"blocks": replace(source, pieces=source.pieces[first:])})
    return ending.of_another_run({name: value[0].cpu() for name, value in kept.items()})


def _recorded(trace: Trace, name: str) -> Tensor:
    """`name` is an attention module's, with .k or .v."""
    return trace.as_attended("self", place_of(name)[1], name.rpartition(".")[2])
