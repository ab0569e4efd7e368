"""Copying one activation at a time from sentence A into the run of sentence B."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...analysis.compare import joint
from ...analysis.removal import reused_hooks
from ...analysis.sweeps import HEAD_PARTS, check_aligned, noise_floor, patch_heads
from ...language import msg, sentences
from ...model.costs import MOST_SHORT_TOKENS, is_long
from ...model.errors import HeadscopeError, InputError
from ...model.sites import site_config
from ...panels import Button, Choice, Panel, Prompt, Provenance, Run, Section, Text, View, choices, of_runs
from ...panels.estimates import Swept
from ...panels.examples import two_text_buttons
from ...panels.lean import STREAM, lean
from ...panels.rankings import largest_effects, switch_off_top
from ...panels.watching import controls as watching
from ...panels.watching.outputs import kind
from ...panels.watching.sweeps import Effects, PatchSweep
from ...panels.watching.watched import Watched, lead, watched
from ...scheduling.request import Progress, remembered_for_page
from ...viz import Axis, Heatmap, head_map, layer_axis
from .settings import PART

PART_CHOICE = Choice(PART, msg("Part of a head to copy"), HEAD_PARTS, width=170)
_TEXT_B = Text(View.text_b, msg("Sentence B, with as many tokens as A"), msg("Change one word of the sentence above"))
_COLOURS = msg("Blue heads carry something that supports the output, and orange ones something that works against it.")


@dataclass(frozen=True, kw_only=True)
class HeadPatchSweep(PatchSweep):
    """For a long text, where a run for each token in each layer would take days."""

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


def section(run: Run, view: View) -> Section:
    watches = _on_the_difference(run, view)
    sentence = watching.sentence if watches == view else watching.sentence(run, watches)
    phrase = watching.phrase if watches == view else watching.phrase(run, watches)
    controls = _TEXT_B, choices.site, PART_CHOICE, sentence, phrase, watching.WATCHING
    return Section(controls, [strongest, every_head, by_token], lead(run, watches) if view.text_b.strip() else "")


def _run_of_b(run: Run, view: View) -> Run:
    answered = run.with_fixed_answer()  # both read one answer
    into = replace(answered, text=view.text_b, written=() if run.system is None else answered.written)
    if run.written and run.system is None:  # B goes on as A did, unless the visitor has typed that too
        continuation = run.model.tokenizer.spell(run.written)
        into = replace(into, text=view.text_b.removesuffix(continuation) + continuation, written=run.written)
    if kind(run) != "phrase":
        return into
    if len(into.sentences) != len(run.sentences):
        b, a = len(into.sentences), len(run.sentences)
        raise InputError(msg("Patching needs as many sentences in B as in A, not {b} and {a}.", b=b, a=a))
    return into.sentence(view.sentence)


def _on_the_difference(run: Run, view: View) -> View:
    """Until a phrase is chosen, watch the one on which the trees differ most, in the first sentence that differs."""
    with suppress(HeadscopeError):  # the panels say what is wrong with B
        if kind(run) == "phrase" and not view.phrase and view.text_b.strip():
            if view.sentence is None:
                pairs = zip(run.sentences, replace(run, text=view.text_b).sentences, strict=False)
                view = view.replace({View.sentence: next((at for at, (a, b) in enumerate(pairs) if a != b), 0)})
            a, b = run.sentence(view.sentence).parse(), _run_of_b(run, view).parse()
            if len(a.words) == len(b.words):
                phrases = *a.tree.brackets, *b.tree.brackets
                phrase = max(phrases, key=lambda each: abs(a.confidence(each) - b.confidence(each)))
                return view.replace({View.phrase: phrase})
    return view


@remembered_for_page
def _patching(run: Run, view: View) -> _Patching:
    if not view.text_b.strip():
        raise Prompt(msg("Type sentence B: the same as A, with a word or two changed."), *two_text_buttons(run.model))
    view = _on_the_difference(run, view)
    chosen = watched(run, view)
    source = chosen.output.run
    into = replace(_run_of_b(run, view), going_on=source.going_on)
    check_aligned(source.encodings, into.encodings)
    if source.words and len(source.source.words) != len(into.source.words):
        raise InputError(msg("A phrase is watched by the places of its words, so B needs as many words as A."))
    if view[PART] == "pattern" and is_long(*source.trace.shape(view.site)):
        message = msg(
            "Copying a head's attention pattern needs a text of at most {most} tokens. Its output, queries, keys or values can be copied at any length.",
            most=MOST_SHORT_TOKENS,
        )
        raise Prompt(message, Button(msg("Copy its output"), {PART: "z"}))
    into = lean(into, (*STREAM, *reused_hooks(source.trace)))
    sweep = HeadPatchSweep if source.is_long else PatchSweep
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
