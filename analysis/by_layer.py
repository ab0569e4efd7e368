"""Reading further activations of every layer, where a long text has no room for them all at once."""

from collections.abc import Iterator, Sequence

from ..model.sites import StackName, stack_config
from ..model.trace import Trace


def by_layer(trace: Trace, stack: StackName, names: Sequence[str]) -> Iterator[tuple[int, Trace]]:
    """Yield each layer with a trace that has that layer's share of these hooks."""
    layers = range(stack_config(trace.config, stack).n_layers)
    if not trace.is_long:
        whole = trace.including(names)
        yield from ((layer, whole) for layer in layers)
        return
    for layer in layers:
        missing = [name for name in names if name.startswith(f"{stack}.{layer}.") and not trace.holds(name)]
        yield layer, trace.with_activations(trace.model.tracer.record_more(trace, missing)) if missing else trace
