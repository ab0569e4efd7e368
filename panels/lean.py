"""A second run beside the visitor's own. Of a long text it keeps only what is read, since two traces wouldn't fit."""

from __future__ import annotations

from dataclasses import dataclass, fields, replace

from ..language import msg
from ..model.costs import lengths_of
from ..model.errors import InputError
from ..model.trace import Trace
from ..scheduling.request import Progress
from .passes import ForwardPass
from .run import Run

OUTPUT = ("hook_final",)
STREAM = (*OUTPUT, ".0.hook_resid_pre", "hook_resid_post")
ATTENTION = (*OUTPUT, "hook_pattern")


@dataclass(frozen=True)
class _LeanPass(ForwardPass):
    endings: tuple[str, ...] = OUTPUT

    @property
    def _hooks(self) -> list[str]:
        return [name for name in self.model.hook_names if name.endswith(self.endings)]

    @property
    def held_bytes(self) -> int:
        return self.model.room.trace_bytes(lengths_of(self.encodings), self._hooks)

    def compute(self, progress: Progress) -> Trace:
        return self.model.tracer.trace(self.encodings, self.experiment, keep=self._hooks, progress=progress)


@dataclass(frozen=True)
class _LeanRun(Run):
    endings: tuple[str, ...] = OUTPUT

    @property
    def trace(self) -> Trace:
        trace = _LeanPass(self.model, self.experiment, self.encodings, self.endings).result()
        if self.experiment and not trace[trace.final_hook].isfinite().all():
            raise InputError(
                msg(
                    "Under this experiment the numbers grow past what floating point can hold, so there is nothing to draw."
                )
            )
        return replace(trace, encodings=self.encodings)


def lean(run: Run, endings: tuple[str, ...] = OUTPUT) -> Run:
    """Give a run whose trace, if the text is long, has only the hooks that end so. Runs made from it are lean too."""
    if type(run) is not Run or not run.is_long:
        return run
    return _LeanRun(**{each.name: getattr(run, each.name) for each in fields(run)}, endings=endings)
