"""Which difference a circuit explains: two sentences, a set of pairs or a ready example."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from ...circuits.contrast import why_no_edges
from ...language import msg, sentences
from ...model.catalogue import BUNDLED, GPT2
from ...model.errors import InputError
from ...panels import AnyControl, Button, Changes, Choice, Group, Prompt, Provenance, Run, View, defaults, of_runs
from ...panels.embedding import SIMILARITY
from ...panels.host import current_host
from ...panels.view import EXPERIMENT
from ...panels.watching.outputs import watched_kind
from ...scheduling.request import remembered_for_page
from ...syntax.tree import Bracket
from ...toys.recipe import Recipe, is_toy
from . import pair_files, pair_sets
from .circuit_requests import MOST_PAIRS, OfPairs, OfTwoTexts, Subject, contrast_of
from .settings import CIRCUIT_OF, EDGES, NODE, PORT, SECTION, SENDER
from .two_texts import ASK_FOR_B, TEXT_B, aligned_runs, watching_controls

SUBJECT = Choice(CIRCUIT_OF, msg("Explain"), {"texts": msg("Two sentences"), "pairs": msg("A set of pairs")}, width=160)


class Example(NamedTuple):
    title: str
    model: str
    texts: tuple[str, str]
    besides: Changes

    @property
    def changes(self) -> Changes:
        plain = defaults(View.second_text, View.chat, View.position, View.watch, View.versus, View.phrase, View.whole)
        plain |= defaults(*EXPERIMENT, SIMILARITY, CIRCUIT_OF, EDGES, NODE, PORT, SENDER)
        a, b = self.texts
        return {**plain, SECTION: "circuit", View.model: self.model, View.text: a, View.text_b: b, **self.besides}


EXAMPLES = (
    Example(
        msg("Who gets the drink? (GPT-2)"),
        GPT2,
        (
            "When Mary and John went to the store, John gave a drink to",  # English
            "When Mary and John went to the store, Mary gave a drink to",  # English
        ),
        {View.watch: "Mary", View.versus: "John"},  # English
    ),
    Example(
        msg("Which surname followed before? (GPT-2)"),
        GPT2,
        (
            "We met Anna Stone and Maria Brooks. Later we saw Anna",  # English
            "We met Laura Stone and Anna Brooks. Later we saw Anna",  # English
        ),
        {View.watch: "Stone", View.versus: "Brooks"},  # English
    ),
    Example(
        msg("Repeating a pattern (a two-layer toy)"),
        Recipe("induction").name(),
        ("Q M A T R K B X E F A T", "Q M X E R K B A T F A T"),
        {View.watch: "R", View.versus: "F", EDGES: 20},
    ),
    Example(
        msg("Who has the dent? (the bundled parser)"),
        BUNDLED,
        ("He fixed the car with a dent.", "He fixed the car with a wrench."),  # English
        {View.phrase: Bracket("NP", 2, 7)},
    ),
)


def _example_buttons(quiet: bool = False) -> list[Button]:
    offered = (each for each in EXAMPLES if is_toy(each.model) or each.model in current_host().offered)
    return [Button(each.title, each.changes, None if quiet else "lightbulb", quiet=quiet) for each in offered]


def examples(run: Run, view: View) -> Group:
    # A new text gives the menu a new name, which shuts it.
    return Group(f"circuits-{hash(view.text_b)}", _example_buttons(quiet=True), msg("Ready circuits"), "lightbulb")


def controls(run: Run, view: View) -> list[AnyControl]:
    if view[CIRCUIT_OF] == "pairs":
        return [pair_files.choice, pair_files.menu, pair_files.layout_controls]
    return [TEXT_B, *watching_controls(run, view)]


@remembered_for_page
def subject_of(run: Run, view: View) -> Subject:
    if reason := why_no_edges(run.model, run.experiment, 0):
        raise Prompt(reason, Button(msg("Patch"), {SECTION: "patch"}), *_example_buttons())
    if view[CIRCUIT_OF] == "pairs":
        return _of_pairs(run, view)
    if not view.text_b.strip():
        raise Prompt(sentences(ASK_FOR_B, msg("Or open a ready circuit.")), *_example_buttons())
    if watched_kind(run, view) != "phrase" and (reason := why_no_edges(run.model, run.experiment, len(run.prompt))):
        raise InputError(reason)  # before the long run
    chosen, into = aligned_runs(run, view)
    return OfTwoTexts(chosen.output, into)


def _of_pairs(run: Run, view: View) -> OfPairs:
    subject = OfPairs(pair_sets.pair_set(run, view))
    if not (cases := subject.result()).scored:
        raise InputError(sentences(msg("No pair of this set will do."), pair_sets.left_out(cases.left_out)))
    return subject


def holding_output(run: Run, view: View) -> Changes:
    """Give the settings that keep the same output watched, whatever a changed model says."""
    return aligned_runs(run, view)[0].keep if view[CIRCUIT_OF] == "texts" else {}


def measure_name(subject: Subject) -> str:
    name = contrast_of(subject, "measured").cases[0].measure.name
    return name if isinstance(subject, OfTwoTexts) else msg("mean {quantity}", quantity=_pairs_measure(subject, name))


def _pairs_measure(subject: OfPairs, first: str) -> str:
    names = {case.measure.name for case in subject.result().scored}
    return first if len(names) == 1 else msg("score")


def _outcome(subject: OfTwoTexts) -> str:
    """Say what the experiment did to both sentences, since a circuit is about their difference."""
    after, into = subject.output, subject.into
    before = replace(after, run=after.run.with_fixed_answer().unchanged)
    return msg(
        "The {measure} goes from {a:z.3f} to {new_a:z.3f} in A, and from {b:z.3f} to {new_b:z.3f} in B.",
        measure=after.measure.name,
        a=before.value,
        new_a=after.value,
        b=before.measure(into.unchanged.trace),
        new_b=after.measure(into.trace),
    )


def provenance(run: Run, view: View, measure: str) -> Provenance:
    subject = subject_of(run, view)
    if isinstance(subject, OfTwoTexts):
        return of_runs(subject.output.run, subject.into, measure)._replace(outcome=partial(_outcome, subject))
    return pair_sets.of_pairs(run, view, measure)


def note_on_pairs(run: Run, view: View) -> str:
    subject = subject_of(run, view)
    if isinstance(subject, OfTwoTexts):
        return ""
    scored, measured, left_out = subject.result()
    halves = msg(
        "The edges were chosen on {scored} pairs, and measured on {measured} others.",
        scored=len(scored),
        measured=len(measured),
    )
    if scored is measured:
        halves = msg("With so few pairs, the edges were chosen and measured on the same ones.")
    return sentences(
        pair_sets.language_warning(run, view),
        msg("A is each pair's good sentence, and B is its contrast, or its bad sentence if it has none."),
        halves,
        msg("Only the first {count} usable pairs are read.", count=MOST_PAIRS)
        if len(scored) + len(measured) == MOST_PAIRS
        else "",
        pair_sets.left_out(left_out),
    )
