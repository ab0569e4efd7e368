"""Switching off, and patching, each head in turn."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from torch import Tensor

from ...analysis.compare import joint
from ...analysis.measures import Measure
from ...analysis.sweeps import (
    HEAD_PARTS,
    check_aligned,
    head_effects,
    noise_floor,
    patch_heads,
    patch_stream,
    sweep_rows,
)
from ...model.errors import InputError
from ...model.sites import site_config
from ...viz.axes import Axis, layer_axis
from ...viz.charts import Heatmap
from ...viz.heads import head_map
from ..bench import Job, Key, Progress
from ..controls import Choice, Prompt, Text
from ..panel import Panel, Shows, sentences, shows, shows_both
from ..run import Run
from ..view import View
from .estimates import ESTIMATE_COST, Swept, estimate_then_exact
from .rankings import largest_changes
from .watching import kind, watched, watched_sentence

T = TypeVar("T")


class _Changes(NamedTuple):
    by_head: Tensor
    floor: float  # the least change that isn't rounding
    by_token: Tensor | None = None


def _sweep_job(run: Run, site: str, edits: int, key: Key, label: str, work: Callable[[Progress], T]) -> Job[T]:
    """Each of `edits` is made at each layer, and runs the layers from there on."""
    cost = run.cost * edits * (site_config(run.model.config, site).n_layers + 1) / 2
    traces = 4 * run.nbytes(run.stream_hooks)  # both texts' streams, and what is copied from one to the other
    return Job(key, label, work, cost, traces + run.nbytes((), sweep_rows(run.encodings)), optional=True)


def _estimate_job(run: Run, key: Key, work: Callable[[Progress], T]) -> Job[T]:
    return Job(key, "Running the model…", work, ESTIMATE_COST * run.cost, 2 * run.nbytes(run.model.hook_names))


def _switch_off_job(run: Run, measure: Measure, key: Hashable, site: str, by: str) -> Job[_Changes]:
    trace = run.trace.without_attention()

    def work(progress: Progress) -> _Changes:
        return _Changes(head_effects(trace, measure, by, site, progress), noise_floor(trace, measure, site))

    heads = site_config(run.model.config, site).n_heads
    return _sweep_job(run, site, heads, run.key("effects", key, site, by), "Switch off each head in turn", work)


def switch_off_each(run: Run, measure: Measure, key: Hashable, site: str, by: str) -> tuple[Tensor, float]:
    found = run.bench.do(_switch_off_job(run, measure, key, site, by))
    return found.by_head, found.floor


def _swept(run: Run, exact: Job[_Changes], estimate: Callable[[], Tensor], measure: Measure) -> Swept[_Changes]:
    """A gradient takes more memory than the sweep does, so a long text may have to do without its estimate."""
    quick = _estimate_job(run, (*exact.key, "estimate"), lambda _: _Changes(estimate(), measure.resolution))
    if measure.at_most is not None or quick.nbytes > (run.model.memory or math.inf):  # at a peak, every slope is 0
        return Swept(run.bench.do(exact))
    return estimate_then_exact(run.bench, quick, exact, lambda found: found.by_head)


def _effects(run: Run, view: View) -> tuple[Swept[_Changes], str, Shows]:
    subject, measure, key = watched(run, view)
    estimate = partial(head_effects, subject.trace.without_attention(), measure, view.by, view.site, estimate=True)
    swept = _swept(subject, _switch_off_job(subject, measure, key, view.site, view.by), estimate, measure)
    quantity = f"change in {measure.name}"
    how = "each head is zeroed" if view.by == "zero" else "each head is set to its mean"
    return swept, quantity, shows(subject, swept.marked(f"{quantity} when {how}"))


def effects(run: Run, view: View) -> Panel:
    (subject, measure, _), (swept, quantity, about) = watched(run, view), _effects(run, view)
    title, now = swept.marked("Effect of switching off each head"), measure(subject.trace)
    changes, floor, _ = swept.result
    facts = {f"Now: {measure.name}": f"{now:z.3f}"}
    if changes.abs().max() <= floor:
        return Panel(
            title, None, "No difference: no single head changes this output beyond rounding.", about, facts=facts
        )
    how = "The change when that head alone is zeroed."
    if view.by == "mean":
        how = "The change when that head alone is set to its mean."
    sign = "Orange heads were helping: without them the output falls."
    if measure.at_most is not None:
        sign = f"This measure starts at {measure.at_most:g} and can only fall, so orange heads are those that change the output most."
    return Panel(title, head_map(changes, quantity, signed=True), sentences(how, sign, swept.note), about, facts=facts)


def strongest_effects(run: Run, view: View) -> Panel | None:
    swept, quantity, about = _effects(run, view)
    chart = largest_changes(swept.result.by_head, quantity, view.site, swept.result.floor)
    caption = "The largest changes when a head is switched off. Orange heads were helping, and blue ones hindering."
    if watched(run, view).measure.at_most is not None:
        caption = "The largest falls."
    return Panel(swept.marked("The heads that matter most"), chart, caption, about) if chart.rows else None


def other_sentence(run: Run, view: View) -> Text:
    return Text("other", "Sentence B, with as many tokens as A", view.other, "Change one word of the sentence above")


def part(run: Run, view: View) -> Choice:
    return Choice("part", "Copy a head's", HEAD_PARTS, view.part, width=170)


class _Patching(NamedTuple):
    source: Run
    into: Run
    measure: Measure
    swept: Swept[_Changes]
    part: str

    @property
    def quantity(self) -> str:
        return f"change in {self.measure.name}"

    def shows(self, copied: str = "") -> Shows:
        copied = copied or f"a head's {HEAD_PARTS[self.part]}"
        return shows_both(self.source, self.into, self.swept.marked(f"{self.quantity} in B, with {copied} from A"))


def _patching(run: Run, view: View) -> _Patching:
    if not view.other.strip():
        raise Prompt("Type sentence B, or choose the example “Who gets the drink?” with GPT-2.")
    source, measure, key = watched(run, view)
    answered = run.with_fixed_answer()  # both read one answer
    written = () if run.system is None else answered.written
    into = replace(answered, text=view.other, written=written, going_on=source.going_on)
    if kind(run) == "phrase":
        if len(into.sentences) != len(run.sentences):
            raise InputError(
                f"Patching needs as many sentences in B as in A, not {len(into.sentences)} and {len(run.sentences)}."
            )
        into = into.sentence(watched_sentence(run, view))
    check_aligned(source.encodings, into.encodings)
    if source.words and len(source.source.words) != len(into.source.words):
        raise InputError("A phrase is watched by the places of its words, so B needs as many words as A.")
    a, b, site, stack = source.trace.without_attention(), into.trace.without_attention(), view.site, view.stack
    heads = site_config(run.model.config, site).n_heads
    edits = heads + len(source.encodings[stack])

    by_head = partial(patch_heads, a, b, measure, site, part=view.part)

    def work(progress: Progress) -> _Changes:
        changes = by_head(lambda share: progress(share * heads / edits))
        by_token = patch_stream(a, b, measure, stack, lambda share: progress((heads + share * (edits - heads)) / edits))
        return _Changes(changes, noise_floor(b, measure, site), by_token)

    name = source.key("patch", into.key(), key, site, view.part)
    job = _sweep_job(source, site, edits, name, "Patch each head and each position", work)
    return _Patching(source, into, measure, _swept(source, job, partial(by_head, estimate=True), measure), view.part)


def patched_heads(run: Run, view: View) -> Panel:
    patch = _patching(run, view)
    (a, b), (by_head, floor, _) = (patch.measure(each.trace) for each in (patch.source, patch.into)), patch.swept.result
    title, facts = (
        patch.swept.marked("Patching by head"),
        {f"{patch.measure.name} in A": f"{a:z.3f}", "In B": f"{b:z.3f}"},
    )
    if by_head.abs().max() <= floor:
        caption = "No difference: no head carries anything from A that this output reads."
        if run.model.config.causal:
            caption += " In a decoder, an output reads only the tokens up to its own position."
        return Panel(title, None, caption, patch.shows(), facts=facts)
    caption = f"The change in B when that head has its {HEAD_PARTS[view.part]} from A. Blue raises the measure; orange lowers it."
    caption = sentences(
        caption,
        "B reads A's answer." if run.model.config.writes_target or run.system is not None else "",
        patch.swept.note,
    )
    return Panel(title, head_map(by_head, patch.quantity, signed=True), caption, patch.shows(), facts=facts)


def strongest_patches(run: Run, view: View) -> Panel | None:
    patch = _patching(run, view)
    chart = largest_changes(patch.swept.result.by_head, patch.quantity, view.site, patch.swept.result.floor)
    caption = "The largest changes of either sign. Blue raises the measure; orange lowers it."
    return Panel(patch.swept.marked("The heads that carry most"), chart, caption, patch.shows()) if chart.rows else None


def patched_stream(run: Run, view: View) -> Panel | None:
    patch = _patching(run, view)
    _, floor, by_token = patch.swept.result
    if by_token is None or by_token.abs().max() <= floor:
        return None
    tokens = Axis(
        "token", list(map(joint, *(each.encodings[view.stack].labels for each in (patch.source, patch.into))))
    )
    chart = Heatmap(by_token, tokens, layer_axis(len(by_token)), patch.quantity, "signed")
    caption = "Each cell copies one token's vector as it enters one layer. Colour shows where the information sits at each depth."
    return Panel("Patching by layer and position", chart, caption, patch.shows("a token's vector"), size="wide")
