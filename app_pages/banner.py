"""What the experiment did to the output: the same one, before and after."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..analysis.residual import output_similarity
from ..language import listed, msg, plural
from ..model.costs import MOST_SHORT_TOKENS
from ..model.errors import HeadscopeError
from ..panels import Button, Changes, Panel, Run, View
from ..panels.embedding import compares
from ..panels.inputs import own_answer_text
from ..panels.lean import lean
from ..panels.watching import outputs
from ..panels.watching.similarity import cosine_of_a
from ..panels.watching.watched import Output, is_chosen, watched
from ..syntax.parser import find_parser
from ..syntax.phrases import only_in
from ..viz import shorten
from .syntax import settings as syntax

_FAVOURITES = 4


class Outcome(NamedTuple):
    lines: Sequence[str]
    button: Button | None = None


def headline(view: View) -> str:
    return msg("You are looking at a changed model: {changes}.", changes=shorten(view.experiment.message, 300))


def outcome(page_run: Run, view: View, panels: Sequence[Panel]) -> Outcome:
    """Read the outcome from the panels on the page, so that it can't be about some other run."""
    sources = [panel.provenance for panel in panels]
    remarks = list(dict.fromkeys(each.remark for each in sources if each.remark))
    if over_many := next((each.outcome for each in sources if each.outcome), None):
        return Outcome([*remarks, over_many()])
    run = next((each.run for each in sources if each.run and each.run.experiment), None)
    if not (run and run.words) and (cosines := _cosine_change(page_run, view)):
        return Outcome([*remarks, *cosines])
    if run is None:
        with suppress(HeadscopeError):  # this page doesn't need the visitor's text
            lines, button = _before_and_after(page_run, page_run, view)
            return Outcome([*remarks, msg("On your text, “{text}”:", text=shorten(page_run.text, 60)), *lines], button)
        return Outcome(remarks)
    lines, button = _before_and_after(page_run if run.going_on else run, page_run, view)
    if run.words and not is_chosen(view):  # a tree needs only its sentence, so the model shouldn't have to answer
        return Outcome([*remarks, *lines], button)
    return Outcome([*remarks, *lines, *_watched_change(page_run, view)], button)


def _cosine_change(run: Run, view: View) -> list[str]:
    with suppress(HeadscopeError):  # the pages that show the cosine say what is missing
        if compares(run, view):
            before, after = (cosine_of_a(each, view).value for each in (lean(run.unchanged), run))
            change = msg(
                "The cosine of the two texts goes from {before:z.3f} to {after:z.3f}, when the changed model reads A and the unchanged one reads B.",
                before=before,
                after=after,
            )
            return [change]
    return []


def _watched_change(run: Run, view: View) -> list[str]:
    """Follow the output that the visitor chose on any page, or else the one that the unchanged model gave."""
    with suppress(HeadscopeError):  # the pages that choose it say what is wrong
        if (is_chosen(view) or run.model.config.task or run.answer_ids) and outputs.kind(run) != "vectors":
            before, after = _watched_outputs(run, view)
            return [
                msg(
                    "The {measure} goes from {before:z.3f} to {after:z.3f}.",
                    measure=before.measure.name,
                    before=before.value,
                    after=after.value,
                )
            ]
    return []


def _watched_outputs(run: Run, view: View) -> tuple[Output, Output]:
    if run.writes_answer and view.position is not None:  # a place in the answer that the changed model wrote
        after = watched(run, view).output
        return replace(after, run=lean(after.run.with_fixed_answer().unchanged)), after
    before = watched(lean(run.unchanged), view).output
    changed = run.sentence(view.sentence) if before.run.words else before.run.with_fixed_answer().under(run.experiment)
    is_on_page = not changed.words and changed.encodings == run.encodings
    return before, replace(before, run=run if is_on_page else changed)


def _before_and_after(run: Run, page_run: Run, view: View) -> Outcome:
    model = run.model
    if run.words and find_parser(model):
        return Outcome(_sentence_change(run, page_run, view.sentence))
    if model.config.task and not run.words:
        before, after = (shorten(outputs.in_a_line(each.trace), 200) for each in (lean(run.unchanged), run))
        return Outcome(_both_outputs(before, after))
    if (model.config.decoder or run.answer_ids or run.writes_answer) and not run.words:
        before, after = map(own_answer_text, (run.unchanged, run))
        lines = _both_outputs(f"“{before}”", f"“{after}”")
        if before == after:
            lines = [msg("The model writes the same before and after: “{answer}”", answer=before)]
        if run.system is not None or not run.written or view.position is None:
            return Outcome(lines)
    if not run.words and model.network.head and (run.asked_positions or view.position is not None):
        at = outputs.predicted_position(run, view)
        before, after = (_favourites(each, at) for each in (lean(run.unchanged), run))
        token = run.source.labels[at]
        if model.config.causal:
            first = msg("What follows token {at}, “{token}”, before: {guesses}", at=at, token=token, guesses=before)
        else:
            first = msg("The guess at token {at}, “{token}”, before: {guesses}", at=at, token=token, guesses=before)
        return Outcome([first, msg("And after: {guesses}", guesses=after)])
    if find_parser(model):
        changed = [] if _is_article(run) else _changed_sentences(run)
        chosen = view.sentence or 0
        at = chosen if chosen in changed or not changed else changed[0]
        changes: Changes = {syntax.SECTION: "tree", View.sentence: view.sentence if at == chosen else at}
        return Outcome(
            _sentence_change(run.sentence(at), run, at),
            Button(msg("See the trees"), changes, page="syntax", quiet=True),
        )
    similarity = output_similarity(lean(run.unchanged).trace, run.trace)
    return Outcome([msg("The output vectors' mean cosine with the unchanged ones is {cosine:.4f}.", cosine=similarity)])


def _both_outputs(before: str, after: str) -> list[str]:
    return [msg("Output before: {output}", output=before), msg("Output after: {output}", output=after)]


def _favourites(run: Run, position: int) -> str:
    top = outputs.likeliest_tokens(run, position)[:_FAVOURITES]
    return listed(msg("“{token}” {chance:.1%}", token=token, chance=probability) for token, _, probability in top)


def _lost_and_gained(sentence: Run) -> tuple[int, int]:
    before, after = sentence.unchanged.parse().tree, sentence.parse().tree
    return len(only_in(before, after)), len(only_in(after, before))


def _is_article(run: Run) -> bool:
    """Tell whether a text has too many sentences to parse them all for a banner."""
    return sum(map(len, run.sentences)) > MOST_SHORT_TOKENS


def _changed_sentences(run: Run) -> list[int]:
    return [at for at in range(len(run.sentences)) if any(_lost_and_gained(run.sentence(at)))]


def _sentence_change(sentence: Run, whole: Run, chosen: int | None) -> list[str]:
    """Say how a sentence's tree changes. If it is one of several, name it and the others that change."""
    lost, gained = _lost_and_gained(sentence)
    count = len(sentence.unchanged.parse().tree.brackets)
    line = plural(
        "The parser's tree loses {lost} of its {count} bracket and gains {gained}.",
        "The parser's tree loses {lost} of its {count} brackets and gains {gained}.",
        count,
        lost=lost,
        gained=gained,
    )
    if not lost and not gained:
        line = msg("The parser's tree has the same brackets before and after.")
    typed = whole.sentences if whole.text.strip() else []
    places = [at for at, words in enumerate(typed) if tuple(words) == sentence.words]
    if len(typed) == 1 or not places:
        return [line]
    index = chosen if chosen is not None and chosen in places else places[0]
    numbered = msg("Sentence {number}: {change}", number=index + 1, change=line)
    if _is_article(whole):
        return [numbered, msg("The text is long, so only this sentence was checked.")]
    if not (changed := _changed_sentences(whole)):
        return [
            msg("All {count} sentences' trees have the same brackets before and after.", count=len(whole.sentences))
        ]
    on_others = msg("No other tree changes.")
    if others := [at + 1 for at in changed if at != index]:
        on_others = msg("Other sentences whose trees change: {numbers}.", numbers=shorten(listed(others), 100))
    return [numbered, on_others]
