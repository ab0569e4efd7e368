"""A panel is one answer on the screen. Pages, slides, Save and `headscope.figures` all draw the same ones."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, NamedTuple

from ..viz.axes import shorten
from ..viz.charts import Chart
from ..viz.explorer import Explorer
from ..viz.svg import Drawing
from ..viz.tables import FORMAT_VERSION, Table, csv_file, described
from ..viz.worksheet import Worksheet
from .controls import Control
from .run import Run
from .view import View


class Shows(NamedTuple):
    """What a panel is of. Every file that is saved from it says so."""

    model: str
    text: str
    experiment: str
    measure: str = ""
    remark: str = ""  # where the visitor's experiment doesn't apply
    run: Run | None = None

    @property
    def fields(self) -> dict[str, str]:
        return {"model": self.model, "text": self.text, "experiment": self.experiment, "measure": self.measure}

    @property
    def lines(self) -> tuple[str, ...]:
        names = "Model: {}", "Text: {}", "Experiment: {}", "Measure: {}"
        values = (shorten(" ".join(value.split()), 400) for value in self.fields.values())
        return tuple(name.format(value) for name, value in zip(names, values, strict=True) if value)


def shows(run: Run, measure: str = "") -> Shows:
    text = run.text if run.pair is None else f"{run.text} | {run.pair}"
    text = f"system: {run.system} | user: {text}" if run.system else text
    if (run.model.config.writes_target or run.system is not None or run.going_on) and not run.words and run.has_answer:
        answer = run.output_encoding
        text += f" → {run.model.target_tokenizer.decode(answer.ids[answer.answer_start :]).strip()}"
    return Shows(run.model.described, text, run.described_experiment, measure, run.remark, run)


def shows_both(first: Run, second: Run, measure: str) -> Shows:
    a, b = shows(first), shows(second)
    model, text, experiment = (x if x == y else f"A: {x}; B: {y}" for x, y in zip(a[:3], b[:3], strict=True))
    return Shows(model, text, experiment, measure, a.remark or b.remark, first)


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    figure: Chart | Drawing | Explorer | Table | Worksheet | None
    caption: str  # how to read it
    shows: Shows
    _: KW_ONLY
    size: Literal["quarter", "half", "wide", "strip"] = "half"  # a strip is wide and low
    facts: Mapping[str, str] = field(default_factory=dict)  # a few numbers, in large type
    equation: str = ""  # LaTeX
    picks: Callable[[str], Mapping[str, object]] | None = None  # what a click on a part of the figure changes
    leads_to: str | None = None  # and the page that it opens
    copies: Mapping[str, str] = field(default_factory=dict)  # the figure as text, by the notation's name
    controls: Sequence[Control] = ()  # under it
    behind: Callable[[], Table] | None = None  # its table, where the figure doesn't give that

    @property
    def table(self) -> Callable[[], Table] | None:
        """Makes the table behind the figure, which may be large."""
        if self.behind or self.figure is None or isinstance(self.figure, Drawing):
            return self.behind
        return self.figure.table

    def csv(self) -> bytes:
        assert self.table is not None
        about = {"figure": self.title, **self.shows.fields, "format_version": FORMAT_VERSION}
        return csv_file(described(self.table(), about))


# Each returns None where this model or view has no such thing.
PanelMaker = Callable[[Run, View], Panel | None]
ControlMaker = Callable[[Run, View], Control | None]


@dataclass(frozen=True)
class Section:
    """A row of controls with the panels that they steer. Each is made in turn, so the first needn't wait."""

    controls: Sequence[ControlMaker] = ()
    panels: Sequence[PanelMaker] = ()
    lead: str = ""
    title: str = ""


Page = Callable[[Run, View], Iterable[Section]]


def sentences(*parts: str) -> str:
    """Whole sentences as one caption. An empty one is left out."""
    return " ".join(filter(None, parts))
