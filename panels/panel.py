"""A panel is one answer on the screen. Pages, slides, Save and `headscope.figures` all draw the same ones."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, NamedTuple

from ..language import joined, listed, msg, sentences, transformed
from ..model.experiment import Experiment
from ..model.sites import Head, site_config, site_names
from ..viz.axes import shorten
from ..viz.charts import Chart
from ..viz.document import Document
from ..viz.explorer import Explorer
from ..viz.heads import HeadChart, HeadMarks
from ..viz.svg import Drawing
from ..viz.tables import FORMAT_VERSION, Table, csv_file, described
from ..viz.worksheet import Worksheet
from .chosen import described as described_ways
from .controls import Control
from .files import File
from .run import Run
from .setting import Changes
from .view import View


class Provenance(NamedTuple):
    """What a panel is of. Every file that is saved from it says so, and the experiment's banner is made from it."""

    model: str
    text: str
    experiment: str
    measure: str = ""
    remark: str = ""  # where the visitor's experiment doesn't apply
    run: Run | None = None
    outcome: Callable[[], str] | None = None  # says what the experiment did to a result over many texts
    writing: str = ""  # how the text was written, unless greedily and in the template's usual way

    @property
    def fields(self) -> dict[str, str]:
        always = {"model": self.model, "text": self.text, "experiment": self.experiment, "measure": self.measure}
        return always | ({"writing": self.writing} if self.writing else {})

    @property
    def lines(self) -> tuple[str, ...]:
        model, text, experiment, measure = (shorten(transformed(each, _one_line), 400) for each in self[:4])
        lines = (
            model and msg("Model: {model}", model=model),
            text and msg("Text: {text}", text=text),
            self.writing,
            experiment and msg("Experiment: {experiment}", experiment=experiment),
            measure and msg("Measure: {measure}", measure=measure),
        )
        return tuple(filter(None, lines))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def of_run(run: Run, measure: str = "") -> Provenance:
    text = run.text if run.second_text is None else f"{run.text} | {run.second_text}"
    if run.turns:
        text = joined(" → ", [*run.turns, text])
    if run.system:
        text = msg("system: {system} | user: {user}", system=run.system, user=text)
    if (run.model.config.writes_target or run.system is not None or run.going_on) and run.answer_ids:
        text = joined(" → ", [text, run.model.target_tokenizer.decode(run.answer_ids).strip()])
    writing = _how_written(run)
    return Provenance(run.model.described, text, run.described_experiment, measure, run.remark, run, writing=writing)


def _how_written(run: Run) -> str:
    switches = listed(f"{name}={state}" for name, state in run.template)
    template = msg("The chat template was given {switches}.", switches=switches) if run.template else ""
    return sentences(described_ways(run.ways, after_quote=False), template)


def of_runs(first: Run, second: Run, measure: str) -> Provenance:
    a, b = of_run(first), of_run(second)
    model, text, experiment = (
        x if x == y else msg("A: {a}; B: {b}", a=x, b=y) for x, y in zip(a[:3], b[:3], strict=True)
    )
    writing = a.writing
    if a.writing != b.writing:
        sides = ("A", a.writing), ("B", b.writing)
        writing = sentences(*(msg("{name}: {value}", name=name, value=how) for name, how in sides if how))
    return Provenance(model, text, experiment, measure, a.remark or b.remark, first, writing=writing)


def for_many_texts(run: Run) -> Experiment:
    """The part of the visitor's experiment that applies to other texts than their own."""
    return run.unblocked("").experiment


def of_file(run: Run, file: File, kind: str, measure: str, outcome: Callable[[], str] | None = None) -> Provenance:
    plain = run.unblocked(
        msg("Blocked links count the tokens of your own text, so they don't apply to {kind}.", kind=kind)
    )
    return Provenance(run.model.described, file.name, plain.experiment.message, measure, plain.remark, outcome=outcome)


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    figure: Chart | Document | Drawing | Explorer | Table | Worksheet | None
    caption: str  # how to read it
    provenance: Provenance
    _: KW_ONLY
    size: Literal["quarter", "half", "wide", "strip"] = "half"  # a strip is wide and low
    facts: Mapping[str, str] = field(default_factory=dict)  # a few numbers, in large type
    equation: str = ""  # LaTeX
    heads: Sequence[Head] = ()  # those that its words name, which become links
    picks: Callable[[str], Changes] | None = None  # what a click on a part of the figure changes
    leads_to: str | None = None  # and the page that it opens
    copies: Mapping[str, str] = field(default_factory=dict)  # the figure as text, by the notation's name
    controls: Sequence[Control] = ()  # under it
    behind: Callable[[], Table] | None = None  # its table, where the figure doesn't give that
    is_result: bool = True  # or else a look at the input, which Save doesn't offer

    @property
    def table(self) -> Callable[[], Table] | None:
        """Makes the table behind the figure, which may be large."""
        if self.behind or self.figure is None or isinstance(self.figure, Drawing):
            return self.behind
        return self.figure.table

    def csv(self) -> bytes:
        assert self.table is not None
        about = {"figure": self.title, **self.provenance.fields, "format_version": FORMAT_VERSION}
        return csv_file(described(self.table(), about))

    def marked(self, run: Run, chosen: Head | None) -> "Panel":
        """Frame the chosen head and mark those that are off, if the figure is one of heads."""
        if not isinstance(self.figure, HeadChart):
            return self
        figure = self.figure.without(absent) if (absent := _absent_heads(run)) else self.figure
        return replace(self, figure=replace(figure, marks=HeadMarks(chosen, heads_off(run))))


PanelMaker = Callable[[Run, View], Panel | None]  # None where this model or view has no such thing


def _absent_heads(run: Run) -> set[Head]:
    """Give the places in a table of heads that belong to layers without attention."""
    stacks = {site: site_config(run.model.config, site) for site in site_names(run.model.config)}
    return {
        Head(layer, head, site)
        for site, stack in stacks.items()
        for layer in stack.no_attention
        for head in range(stack.n_heads)
    }


def heads_off(run: Run) -> frozenset[Head]:
    config = run.model.config
    return frozenset(head for site in site_names(config) for head in run.experiment.heads_off(config, site))
