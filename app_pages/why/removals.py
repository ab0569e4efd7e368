"""Looking isn't using: how far an output falls when each passage is taken out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from ...analysis.attribution import attention_by_word, attribution, pools_the_rest, stand_in
from ...analysis.removal import can_remove, falls_without, reused_hooks
from ...analysis.sweeps import sweep_rows
from ...language import capitalised, msg, plural, sentences
from ...model.passages import Passage
from ...panels import Button, Panel, Run, View, of_run
from ...panels.watching.watched import Output
from ...scheduling.request import Progress, Request, remembered
from ...scheduling.scheduler import LONG, USUAL_SPEED
from ...viz import Ranking, Table
from ...viz.document import Document
from . import scope, sources
from .settings import PASSAGE, TAKEN_OUT

_FIRST_FEW = 3
_GROUP = 3  # passages in one request, which is all that stopping can lose
_BARS = 8
_UNASKED_COST = 1.5 * LONG


@remembered
def _costs(output: Output, unit: str) -> list[float]:
    """Give the cost of taking out each passage. A decoder runs only what follows it."""
    run = output.run
    reuses = reused_hooks(run.trace) and can_remove(run.trace, output.measure)
    cost, tokens = run.cost, len(run.source)
    return [cost * (1 - each.end / tokens if reuses else 1) for each in scope.given_passages(run, unit)]


@dataclass(frozen=True)
class Removals(Request[tuple[float, ...]]):
    """How far the output falls without each of these passages."""

    output: Output
    unit: str
    numbers: tuple[int, ...]

    grows = True
    label = msg("Taking passages out")

    @property
    def cost(self) -> float:
        costs = _costs(self.output, self.unit)
        return sum(costs[at] for at in self.numbers)

    @property
    def batch_bytes(self) -> int:
        run = self.output.run
        return run.bytes_to_keep(run.stream_hooks[-2:], sweep_rows(run.encodings))

    def compute(self, progress: Progress) -> tuple[float, ...]:
        run, measure = self.output.run, self.output.measure
        if pools_the_rest(run.trace, measure, self.unit) or not can_remove(run.trace, measure):
            found = attribution(run.trace.without_attention(), measure, "occlusion", progress, self.numbers, self.unit)
            return tuple(found.values[list(self.numbers)].tolist())
        passages = scope.given_passages(run, self.unit)
        spans = [(passages[at].start, passages[at].end) for at in self.numbers]
        falls: tuple[float, ...] = ()
        for fall in falls_without(run.trace_with(reused_hooks(run.trace)), measure, spans):
            falls += (float(fall),)
            progress(len(falls) / len(spans), falls)
        return falls


@remembered
def _last_attention(output: Output, unit: str) -> list[float]:
    return attention_by_word(output.run.trace, output.measure, unit).tolist()


def _likeliest_first(output: Output, unit: str, looked: sources.Looked | None) -> list[int]:
    """Order the passages that the output can depend on."""
    run, positions = output.run, output.measure.positions
    passages = scope.given_passages(run, unit)
    shares = looked.shares(passages) if looked and looked.copies else _last_attention(output, unit)
    end = max(positions) + 1 if run.model.config.causal and positions else len(run.source)
    return sorted((at for at, each in enumerate(passages) if each.start < end), key=lambda at: -shares[at])


def _falls(
    output: Output, unit: str, order: list[int], asked: int, chosen: int | None
) -> tuple[dict[int, float], bool]:
    """Give the falls that are known by now, and whether more are on their way."""
    costs = _costs(output, unit)
    quick = sum(total <= _UNASKED_COST for total in accumulate(costs[at] for at in order))
    wanted = max(asked, quick if quick == len(order) else min(quick, _FIRST_FEW))
    # The first few go singly, so that however many of them start, no other request changes.
    groups = [order[at : at + 1] for at in range(min(_FIRST_FEW, len(order)))]
    groups += [order[at : at + _GROUP] for at in range(_FIRST_FEW, len(order), _GROUP)]
    falls: dict[int, float] = {}

    def collect(numbers: Sequence[int], start: bool) -> bool:
        found, finished = Removals(output, unit, tuple(numbers)).so_far(start)
        falls.update(zip(numbers, found or (), strict=False))
        return start and not finished

    for group in groups:
        collect(group, start=False)
    working = chosen is not None and chosen in order and chosen not in falls and collect([chosen], start=True)
    for group in groups:
        working = working or (order.index(group[0]) < wanted and collect(group, start=True))
    return falls, working


def _verdict(passage: Passage, fall: float, least: float) -> str:
    text = scope.quoted(passage, 90)
    if abs(fall) <= least:
        return msg("Without “{passage}”, the output doesn't change beyond rounding.", passage=text)
    if fall > 0:
        return msg("Without “{passage}”, the output falls by {change:.3g}.", passage=text, change=fall)
    return msg("Without “{passage}”, the output rises by {change:.3g}.", passage=text, change=-fall)


def _method(output: Output, unit: str) -> str:
    taken_out = msg("Each passage is taken out alone, and the model reads the rest again.")
    if pools_the_rest(output.run.trace, output.measure, unit):
        return sentences(taken_out, msg("The model's prompt always stays.") if output.run.prefix else "")
    if can_remove(output.run.trace, output.measure):
        return taken_out
    return msg("Each passage alone is replaced by {blank}.", blank=stand_in(output.run.model)[1])


def _progress(done: int, count: int, working: bool, cost_left: float) -> str:
    if done == count:
        return ""
    if working:
        return msg("{done} of {count} are done so far, likeliest first.", done=done, count=count)
    minutes = round(cost_left / USUAL_SPEED / 60)
    return sentences(
        msg("Only {done} of {count} have been tried.", done=done, count=count)
        if done
        else msg("Each one takes another run of this long text, so they wait for you."),
        msg("Trying all takes about {count} minutes.", count=minutes) if minutes > 1 else "",
    )


def _buttons(done: int, count: int, working: bool, asked: int) -> list[Button]:
    if working:
        return [Button(msg("Stop"), {TAKEN_OUT: 0}, "stop")] if asked else []
    label = plural("Take out the {count} that is left", "Take out each of the {count} that are left", count - done)
    rest = Button(label, {TAKEN_OUT: count}, "play_arrow")
    if done < _FIRST_FEW < count:
        return [Button(msg("Take out the {count} likeliest", count=_FIRST_FEW), {TAKEN_OUT: _FIRST_FEW}), rest]
    return [rest] if done < count else []


def effects(run: Run, view: View) -> Panel:
    output, unit = scope.explained(run, view).output, scope.passage_unit(run, view)
    measure, passages = output.measure, scope.given_passages(output.run, unit)
    looked, chosen = sources.looked_for_output(run, view), scope.chosen_passage(run, view)
    order = _likeliest_first(output, unit, looked)
    title = msg("Which passages does it need?")
    quantity = msg("fall in {measure}", measure=measure.name)
    provenance = of_run(output.run, msg("{quantity}, without each passage", quantity=quantity))
    if not order:
        return Panel(title, None, msg("No passage comes before the place where this output is read."), provenance)
    output.run.trace_with(reused_hooks(output.run.trace))  # a job of its own, which all the removals share
    falls, working = _falls(output, unit, order, view[TAKEN_OUT], chosen)
    ranked = sorted((at for at in falls if abs(falls[at]) > measure.resolution), key=lambda at: -abs(falls[at]))
    first = order if looked and looked.copies else ranked  # the source that is to be checked, or the largest effect
    told = next((at for at in [chosen, *first] if at is not None and at in falls), None)
    if told is not None:
        verdict = _verdict(passages[told], falls[told], measure.resolution)
    else:
        verdict = msg("No difference: no passage that was tried changes this output beyond rounding.") if falls else ""
    colours = msg("Blue passages support the output, and orange ones work against it.") if ranked else ""
    short_quantity = msg("fall in the output")
    figure: Ranking | Document | None
    if looked and looked.copies:  # the text is shown beside it already
        shown = [at for rank, at in enumerate(ranked) if rank < _BARS or at == chosen]
        numbers = {str(scope.numbered(at, passages[at])): at for at in shown}
        bars = [(name, falls[at]) for name, at in numbers.items()]
        figure = Ranking(bars, msg("passage"), short_quantity) if bars else None
    else:
        numbers = {str(at): at for at in range(len(passages))}
        shaded = {at: fall if at in ranked else 0.0 for at, fall in falls.items()}
        figure = scope.document(output.run, unit, shaded, short_quantity, told, signed=True)
    cost_left = sum(cost for at, cost in enumerate(_costs(output, unit)) if at in order and at not in falls)
    rows = [(at, passages[at].text, falls[at]) for at in sorted(falls)]
    return Panel(
        title,
        figure,
        sentences(verdict, colours, _method(output, unit), _progress(len(falls), len(order), working, cost_left)),
        provenance,
        facts={capitalised(measure.name): f"{output.value:z.3f}"} if measure.at_most is None else {},
        picks=lambda pick: {PASSAGE: numbers.get(pick)},
        controls=_buttons(len(falls), len(order), working, view[TAKEN_OUT]),
        behind=Table((msg("passage number"), msg("passage"), quantity), rows).table if rows else None,
    )
