"""A trace that someone made from Python, as a run. It is read as it is, and as one sentence."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from ..analysis.measures import Measure
from ..model.trace import Trace
from ..syntax.parse import Parse
from ..syntax.parser import parse
from .run import Run


@dataclass(frozen=True, kw_only=True)
class FinishedRun(Run):
    given: Trace

    @staticmethod
    def of(trace: Trace, measure: Measure | None = None, most_weights: float = inf) -> FinishedRun:
        """A long text with more than `most_weights` is summarised, as in the app."""
        source = trace.encodings["blocks"]
        first, second = (
            " ".join(word.label for word in source.words if source.pieces[word.start].part == part) for part in (0, 1)
        )
        run = FinishedRun(trace.model, first, trace.experiment, second or None, measure=measure, given=trace)
        vars(run).update(prompt=source, encodings=dict(trace.encodings))
        vars(run).update(in_full=run.weight_count <= most_weights)
        return run

    @property
    def trace(self) -> Trace:
        return self.given

    @property
    def writes_answer(self) -> bool:
        return False

    def sentence(self, index: int | None) -> Run:
        return self

    def parse(self, probe: int | None = None) -> Parse:
        return parse(self.given)

    @property
    def described_experiment(self) -> str:
        if not self.given.hooks:
            return str(self.experiment)
        hooks = "custom hooks"  # English: only the API has them
        return f"{self.experiment}; {hooks}" if self.experiment else hooks
