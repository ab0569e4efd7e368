"""One number about a run."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from ...analysis.measures import Measure
from ...scheduling.request import remembered
from ..run import Run


@dataclass(frozen=True)
class Output:
    """One number about a run, as a value that a request can hold."""

    run: Run  # one sentence, for a phrase; with the answer added, for several typed tokens
    make: Callable[..., Measure]  # from a trace and the arguments
    arguments: tuple[Hashable, ...] = ()

    @property
    def measure(self) -> Measure:
        return self.make(self.run.trace.without_attention(), *self.arguments)

    @property
    def value(self) -> float:
        return _value(self)


@remembered
def _value(output: Output) -> float:
    return output.measure(output.run.trace)
