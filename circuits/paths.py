"""Path patching: one edge carries what it does for another text, and the rest of the run follows from that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..analysis.measures import Measure, MeasureLike, as_measure
from ..analysis.sweeps import Progress, later_reads, sweep_rows
from ..model.devices import within_gpu_memory
from ..model.encoding import Encoding
from ..model.memory import check_room
from ..model.model import Model
from ..model.runner import run_batch
from ..model.trace import Trace
from .contrast import Contrast, check_pair
from .graph import OUTPUT, PARTS, Graph
from .streams import Streams


def patch_paths(
    source: Trace, into: Trace, measure: MeasureLike, receiver: str = OUTPUT, progress: Progress = None
) -> Tensor:
    """[layer, head]: how the measure of `into` changes when that head's edge to the receiver alone is from `source`."""
    effects = path_effects(source, into, as_measure(measure, into), receiver, progress=progress)
    return effects[1:].view(into.config.n_layers, -1)[:, :-1].contiguous()


def mean_path_effects(
    contrast: Contrast, receiver: str, senders: Sequence[str] | None, progress: Callable[[float], object]
) -> Tensor:
    """[sender]: the mean of `path_effects` over the cases."""
    tracer = contrast.model.tracer
    effects: list[Tensor] = []
    keep = {*contrast.streams.hooks, *contrast.reads, *(name for name in tracer.basic_hooks if "resid" in name)}

    def report(share: float) -> None:
        progress((len(effects) + share) / len(contrast.cases))

    for *texts, measure in contrast.cases:
        source, into = (tracer.trace({"blocks": text}, contrast.experiment, keep=keep) for text in texts)
        effects.append(path_effects(source, into, measure, receiver, senders, report))
    return torch.stack(effects).mean(0)[: len(contrast.graph.senders)]


def paths_bytes(model: Model, text: Encoding) -> int:
    """Give the most memory that `path_effects` takes, besides the two traces."""
    config, rows = model.config, sweep_rows({"blocks": text})
    vectors = 3 * config.n_layers * (config.n_heads + 1) + rows * (6 * config.n_heads + 24)
    return vectors * len(text) * config.d_model * model.network.dtype.itemsize


@torch.no_grad()
@within_gpu_memory()
def path_effects(
    source: Trace,
    into: Trace,
    measure: Measure,
    receiver: str,
    senders: Sequence[str] | None = None,
    progress: Progress = None,
) -> Tensor:
    """[sender]: the same for the input and the feed-forwards too, or only for `senders`. The others get 0."""
    check_pair(source, into)
    graph = Graph.whole(into.config)
    port = graph.receiver_index(receiver)
    check_room(paths_bytes(into.model, into.encodings["blocks"]), into.model.room.budget)
    streams = Streams(into.model.transformer, graph, into.experiment)
    others = _written(streams, into)
    changes = [ours - other for ours, other in zip(_written(streams, source), others, strict=True)]
    sums = [written.sum(0) for written in others]
    del others

    # A sender that writes the same for both has no effect. The first row patches nothing, and shows the rounding.
    differs = torch.cat([change.flatten(1).any(1).cpu() for change in changes])
    wanted = torch.tensor([senders is None or name in senders for name in graph.senders])
    patched = (graph.edges[port] & differs & wanted).nonzero()[:, 0]
    rows = torch.cat([torch.zeros(1, len(differs)), torch.eye(len(differs))[patched]])
    values: list[Tensor] = []
    for kept in rows.split(sweep_rows(into.encodings)):
        if graph.receivers[port] == OUTPUT:
            outputs = streams.outputs(measure.reads).items()
            read = {
                name: streams.as_read(name, streams.mixed(kept, sums, changes[:count])[:, 0]) for name, count in outputs
            }
        else:
            count = graph.stages_read(graph.ports[port][0].stage)
            read = _rerun(into, measure, graph, port, streams.mixed(kept, sums, changes[:count])[:, 0])
        known = {name: into[name].expand(len(kept), *into[name].shape) for name in measure.reads}
        values.append(measure.compute(known | {name: value.cpu() for name, value in read.items()}))
        if progress:
            progress(sum(map(len, values)) / len(rows))
    found = torch.cat(values)
    return torch.zeros(len(differs)).index_put((patched,), (found[1:] - found[0]).float())


def _written(streams: Streams, trace: Trace) -> list[Tensor]:
    trace = trace.including(streams.hooks)
    recorded = {name: trace[name][None].to(streams.network.device) for name in streams.hooks}
    return replace(streams, network=trace.model.transformer, experiment=trace.experiment).all_written(recorded)


def _rerun(into: Trace, measure: Measure, graph: Graph, port: int, read: Tensor) -> dict[str, Tensor]:
    """Run on from a receiver's layer, once for each row of what it reads."""
    node, part = graph.ports[port]
    if not (felt := later_reads(measure, "blocks", node.layer)):
        return {}

    def route(layer: int, sublayer: str, stream: Tensor, _recorded: Mapping[str, Tensor]) -> Tensor:
        if (layer, sublayer) != (node.layer, "attn" if part else "mlp"):
            return stream
        if node.head is None:
            return read
        inputs = stream.repeat(len(PARTS), graph.config.n_heads, 1, 1, 1)
        inputs[PARTS.index(part), node.head] = read
        return inputs

    batch, resume = into.model.tracer.batch_of(into.encodings, len(read)), into.resume("blocks", node.layer, len(read))
    return run_batch(into.model.network, batch, felt, experiment=into.experiment, resume=resume, route=route)
