"""Which parts of the model wrote an output."""

from contextlib import suppress
from dataclasses import dataclass, replace

from ...analysis.direct import Split, hooks_for_split, split, why_no_split
from ...analysis.heads import rank_heads
from ...analysis.readings import hooks_written
from ...analysis.removal import can_remove, rerun_ending, reused_hooks
from ...language import capitalised, msg, msg_in, sentences
from ...model.costs import MOST_SHORT_TOKENS
from ...model.errors import HeadscopeError
from ...model.sites import Head
from ...panels import Panel, Provenance, Run, View, of_run
from ...panels.rankings import switch_off_top
from ...panels.watching.watched import Output
from ...scheduling.request import Progress, Request, remembered
from ...viz import Ranking, Table, head_maps, head_ranking
from .scope import explained

_SHOWN = 10
_QUANTITY = msg("direct effect")
_PART = msg_in("of a model", "part")


def why_not(run: Run, view: View) -> str:
    """Say why the output isn't a sum of what each part wrote, or nothing if it is."""
    with suppress(HeadscopeError):  # the panels say what is wrong with the output
        output = explained(run, view).output
        return why_no_split(output.run.trace, output.measure)
    return ""


@dataclass(frozen=True)
class LongSplit(Request[Split]):
    output: Output

    optional = True
    label = msg("Find what each part writes")

    @property
    def _first(self) -> int:
        """A decoder needn't run the tokens before the first place where the output is read, if few follow."""
        trace, measure = self.output.run.trace, self.output.measure
        first = min(measure.positions) if reused_hooks(trace) and can_remove(trace, measure) else 0
        return first if len(self.output.run.source) - first <= MOST_SHORT_TOKENS else 0

    @property
    def _hooks(self) -> list[str]:
        run = self.output.run
        return list(dict.fromkeys([*hooks_written(run.model, "blocks"), *run.stream_hooks]))

    @property
    def cost(self) -> float:
        return self.output.run.cost * (1 - self._first / len(self.output.run.source))

    @property
    def held_bytes(self) -> int:
        run = self.output.run
        if self._first:
            return run.model.room.run_bytes({"blocks": len(run.source) - self._first}, self._hooks)
        return run.bytes_to_keep(name for name in self._hooks if name.startswith("blocks.0."))

    def compute(self, progress: Progress) -> Split:
        trace, measure, first = self.output.run.trace, self.output.measure, self._first
        if first and measure.readout:
            readout = measure.readout._replace(positions=tuple(at - first for at in measure.readout.positions))
            trace, measure = rerun_ending(trace, first, self._hooks), replace(measure, readout=readout)
        return split(trace, measure, centred=True)


@remembered
def _split_of(output: Output) -> Split:
    return split(output.run.trace_with(hooks_for_split(output.run.trace)), output.measure, centred=True)


def _split(run: Run, view: View) -> tuple[Split, Provenance]:
    output = explained(run, view).output
    found = LongSplit(output).result() if output.run.is_long else _split_of(output)
    return found, of_run(output.run, msg("direct effect on the {measure}", measure=found.name))


def heads(run: Run, view: View) -> Panel:
    if reason := why_not(run, view):
        return Panel("", None, sentences(msg("There is no split by head."), reason), of_run(run), size="wide")
    found, provenance = _split(run, view)
    caption = msg(
        "Each cell is what one head adds to the output directly. Blue heads support the output, and orange ones work against it. The final norm's scale is held fixed."
    )
    facts = {capitalised(found.name): f"{found.whole:.3f}"}
    chart = head_maps(found.heads, _QUANTITY, signed=True)
    return Panel(msg("What each head writes towards it"), chart, caption, provenance, facts=facts)


def _ranked(found: Split) -> list[tuple[Head, float]]:
    every = [ranked for site, values in found.heads.items() for ranked in rank_heads(values, site=site)]
    return sorted(every, key=lambda each: -abs(each[1]))


def _reaction(share: float) -> str:
    """Say how later parts react, from the share of what a head wrote that is lost when it is zeroed."""
    if share < 0:
        return msg("Later parts react so strongly to its loss that its whole effect is the opposite of what it writes.")
    if share < 0.7:
        return msg(
            "Later parts read what it wrote, and make up for its loss. So switching heads off can hide what they write."
        )
    if share > 1.3:
        return msg("Later parts build on what it wrote, so its whole effect is larger than what it writes.")
    return msg("Later parts change little, so its whole effect is close to what it writes.")


def strongest(run: Run, view: View) -> Panel | None:
    if why_not(run, view):
        return None
    title = msg("The heads that write most")
    found, provenance = _split(run, view)
    chosen = explained(run, view)
    output = chosen.output
    least = output.measure.resolution
    ranked = [(head, value) for head, value in _ranked(found)[:_SHOWN] if abs(value) > least]
    if not ranked:
        return Panel(title, None, msg("No head writes anything towards this output."), provenance)
    first, written = ranked[0]
    experiment = output.run.experiment
    caption = msg(
        "Each bar is what one head adds to the output directly. Switching it off may do less, since later heads often make up for it."
    )
    if experiment.by == "zero" and not output.run.is_long:  # it takes a second trace
        without = output.run.with_fixed_answer().under(replace(experiment, heads=(*experiment.heads, first)))
        change = _split_of(replace(output, run=without)).whole - found.whole
        caption = sentences(
            msg(
                "Head {head} writes {written:+.2f}, and zeroing it changes the whole by {change:+.2f}.",
                head=first,
                written=written,
                change=change,
            ),
            _reaction(-change / written),
        )
    chart = head_ranking(ranked, _QUANTITY, digits=2)
    return Panel(title, chart, caption, provenance, heads=[first], controls=switch_off_top(chart, view, chosen.keep))


def parts(run: Run, view: View) -> Panel | None:
    if why_not(run, view):
        return None
    found, provenance = _split(run, view)
    layers = [
        (msg("feed-forward {layer}", layer=layer), value) for layer, value in enumerate(found.feed_forward.tolist())
    ]
    fixed = [(msg("embeddings"), found.embeddings), (msg("biases"), found.biases)]
    rows = [(msg("all heads"), sum(float(each.sum()) for each in found.heads.values())), *fixed, *layers]
    every = [*((msg("head {head}", head=head), value) for head, value in _ranked(found)), *fixed, *layers]
    return Panel(
        msg("Every part"),
        Ranking(rows, _PART, _QUANTITY, digits=2),
        msg(
            "The parts sum to the whole. Biases are what attention, the final norm and the output layer add for any text."
        ),
        provenance,
        facts={msg("Their sum"): f"{sum(value for _, value in rows):.3f}", msg("The whole"): f"{found.whole:.3f}"},
        behind=Table((_PART, _QUANTITY), every).table,
    )
