"""`headscope.find_circuit`: score every edge, keep the best, and measure what they keep."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..analysis.measures import MeasureLike
from ..analysis.sweeps import Progress
from ..model.errors import InputError
from ..model.trace import Trace
from .contrast import Contrast
from .evaluation import evaluate
from .graph import Edge, Graph
from .scoring import STEPS, edge_scores
from .selection import best_edges, ranked_edges

Traces = Trace | Sequence[Trace]
Measures = MeasureLike | Sequence[MeasureLike]
_SCORING_SHARE = 0.8  # of the work


@dataclass(frozen=True, eq=False)
class Circuit:
    edges: list[Edge] = field(repr=False)  # strongest first
    faithfulness: float  # the share of the effect that is left when all other edges carry the other text's
    _graph: Graph = field(repr=False)

    def faithfulness_on(self, source: Traces, into: Traces, measure: Measures) -> float:
        """Measure the same edges on other texts."""
        contrast = Contrast.of_traces(source, into, measure)
        if contrast.graph != self._graph:
            raise InputError("This circuit is of another model, or another kind of measure.")  # English: API only
        return evaluate(contrast, [self._graph.keeping(self._graph.places(self.edges))]).faithfulness[0]


def find_circuit(
    source: Traces, into: Traces, measure: Measures, edges: int = 400, *, steps: int = STEPS, progress: Progress = None
) -> Circuit:
    """Find the edges that carry most of measure(source) − measure(into), for one pair of texts or lists of them."""
    for name, value, least in ("edges", edges, 0), ("steps", steps, 1):
        if not isinstance(value, int) or value < least:
            raise InputError(f"{name} must be a whole number from {least}, not {value!r}.")  # English: API only
    contrast = Contrast.of_traces(source, into, measure)
    graph = contrast.graph
    scores = edge_scores(contrast, steps, (lambda done: progress(done * _SCORING_SHARE)) if progress else None)
    places = best_edges(graph, ranked_edges(graph, scores), edges)
    (faithfulness,) = evaluate(contrast, [graph.keeping(places)]).faithfulness
    if progress:
        progress(1.0)
    return Circuit(graph.named(places, scores), faithfulness, graph)
