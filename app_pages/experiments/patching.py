"""Copying one activation at a time from sentence A into the run of sentence B."""

from dataclasses import dataclass
from typing import NamedTuple

from ...analysis.compare import joint
from ...analysis.removal import reused_hooks
from ...analysis.sweeps import HEAD_PARTS, noise_floor, patch_heads
from ...language import msg, sentences
from ...model.costs import MOST_SHORT_TOKENS, is_long
from ...model.sites import site_config
from ...panels import Button, Choice, Panel, Prompt, Provenance, Run, Section, View, choices, needs, of_runs
from ...panels.estimates import Swept
from ...panels.examples import two_text_buttons
from ...panels.lean import STREAM, lean
from ...panels.rankings import largest_effects, switch_off_top
from ...panels.watching.sweeps import Effects, PatchSweep
from ...panels.watching.watched import Watched
from ...scheduling.request import Progress, remembered_for_page
from ...viz import Axis, Heatmap, head_map, layer_axis
from .settings import PART
from .two_texts import ASK_FOR_B, TEXT_B, aligned_runs, watching_controls, what_is_watched

PART_CHOICE = Choice(PART, msg("Part of a head to copy"), HEAD_PARTS, width=170)
_COLOURS = msg("Blue heads carry something that supports the output, and orange ones something that works against it.")


@dataclass(frozen=True, kw_only=True)
class HeadPatchSweep(PatchSweep):
    """Heads alone. On a long text a run for each token in each layer would take days, and not every model allows one."""

    label = msg("Patch each head")

    @property
    def edits(self) -> int:
        return site_config(self.into.model.config, self.site).n_heads

    def compute(self, progress: Progress) -> Effects:
        a, b = self.output.run.trace.without_attention(), self.into.trace
        measure = self.output.measure
        return Effects(
            patch_heads(a, b, measure, self.site, progress, part=self.part), noise_floor(b, measure, self.site)
        )


class _Patching(NamedTuple):
    watched: Watched
    into: Run
    swept: Swept[Effects]

    @property
    def quantity(self) -> str:
        return msg("rise in {measure}", measure=self.watched.output.measure.name)

    def provenance(self, part: str = "") -> Provenance:
        """Without a head's `part`, it is a token's vector that is copied."""
        if part:
            measure = msg("{quantity} in B, with a head's {part} from A", quantity=self.quantity, part=HEAD_PARTS[part])
        else:
            measure = msg("{quantity} in B, with a token's vector from A", quantity=self.quantity)
        return of_runs(self.watched.output.run, self.into, self.swept.marked(measure))


@needs("heads_off")
def section(run: Run, view: View) -> Section:
    controls = TEXT_B, choices.site, PART_CHOICE, *watching_controls(run, view)
    return Section(controls, [strongest, every_head, by_token], what_is_watched(run, view))


@needs("heads_off")
@remembered_for_page
def _patching(run: Run, view: View) -> _Patching:
    if not view.text_b.strip():
        raise Prompt(ASK_FOR_B, *two_text_buttons(run.model))
    chosen, into = aligned_runs(run, view)
    source = chosen.output.run
    if view[PART] == "pattern" and is_long(*source.trace.shape(view.site)):
        message = msg(
            "Copying a head's attention pattern needs a text of at most {most} tokens. Its output, queries, keys or values can be copied at any length.",
            most=MOST_SHORT_TOKENS,
        )
        raise Prompt(message, Button(msg("Copy its output"), {PART: "z"}))
    into = lean(into, (*STREAM, *reused_hooks(source.trace)))
    sweep = PatchSweep if run.model.config.can("insides") and not source.is_long else HeadPatchSweep
    return _Patching(chosen, into, sweep(output=chosen.output, into=into, site=view.site, part=view[PART]).swept())


def every_head(run: Run, view: View) -> Panel:
    patch = _patching(run, view)
    output = patch.watched.output
    by_head, floor, _ = patch.swept.result
    title = patch.swept.marked(msg("Patching by head"))
    facts = {
        msg("{measure} in A", measure=output.measure.name): f"{output.value:z.3f}",
        msg("In B"): f"{output.measure(patch.into.trace):z.3f}",
    }
    provenance = patch.provenance(view[PART])
    if by_head.abs().max() <= floor:
        caption = msg("No difference: no head carries anything from A that this output reads.")
        if run.model.config.causal:
            caption = sentences(caption, msg("In a decoder, an output reads only the tokens up to its own position."))
        return Panel(title, None, caption, provenance, facts=facts)
    caption = sentences(
        msg(
            "Each cell shows how far the output rises in B when that head has its {part} copied from A.",
            part=HEAD_PARTS[view[PART]],
        ),
        _COLOURS,
        msg("B reads A's answer.") if run.answer_ids else "",
        patch.swept.note,
    )
    return Panel(title, head_map(by_head, patch.quantity, view.site, signed=True), caption, provenance, facts=facts)


def strongest(run: Run, view: View) -> Panel | None:
    patch = _patching(run, view)
    chart = largest_effects(patch.swept.result.by_head, patch.quantity, view.site, patch.swept.result.floor)
    if not chart.rows:
        return None
    title = patch.swept.marked(msg("The heads that carry most"))
    provenance = patch.provenance(view[PART])
    return Panel(title, chart, _COLOURS, provenance, controls=switch_off_top(chart, view, patch.watched.keep))


@needs("insides")
def by_token(run: Run, view: View) -> Panel | None:
    patch = _patching(run, view)
    _, floor, rises = patch.swept.result
    title = msg("Patching by layer and position")
    if patch.into.is_long:
        caption = msg(
            "Patching each position runs the model once for every token in every layer, so it needs a text of at most {most} tokens.",
            most=MOST_SHORT_TOKENS,
        )
        return Panel(title, None, caption, patch.provenance(), size="wide")
    if rises is None or rises.abs().max() <= floor:
        return None
    labels = (each.encodings[view.stack].labels for each in (patch.watched.output.run, patch.into))
    chart = Heatmap(
        rises, Axis(msg("token"), list(map(joint, *labels))), layer_axis(len(rises)), patch.quantity, "signed"
    )
    caption = msg(
        "Each cell copies one token's vector as it enters one layer. Colour shows where the information sits at each depth."
    )
    return Panel(title, chart, caption, patch.provenance(), size="wide")
