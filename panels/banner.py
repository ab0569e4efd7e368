"""What the experiment did to the output of the run that a page shows."""

from collections.abc import Sequence
from typing import NamedTuple

from ..analysis.predictions import top_predictions
from ..analysis.residual import output_similarity
from ..model.errors import HeadscopeError
from ..model.experiment import Experiment
from ..syntax.parser import find_parser
from ..syntax.phrases import only_in
from ..viz.axes import shorten
from .controls import Button
from .inputs import written_text
from .pages.outputs import in_a_line
from .pages.predictions import chosen_position
from .pages.watching import is_chosen, kind, watched
from .panel import Panel
from .run import Run
from .view import View


class Outcome(NamedTuple):
    lines: Sequence[str]
    button: Button | None = None


def headline(view: View) -> str:
    return f"You are looking at a changed model: {shorten(str(view.intervention), 300)}."


def outcome(page_run: Run, view: View, panels: Sequence[Panel]) -> Outcome:
    """It is read from the panels on the page, so it can't be about some other run."""
    remarks = list(dict.fromkeys(panel.shows.remark for panel in panels if panel.shows.remark))
    runs = (panel.shows.run for panel in panels if panel.shows.run)
    run = next((each for each in runs if each.experiment), None)
    if run is None:
        return Outcome(remarks)
    is_watched = run.going_on is not None  # a text that was lengthened to watch it has no other output
    lines, button = Outcome([]) if is_watched else _before_and_after(run, view)
    return Outcome([*remarks, *lines, *_watched_change(page_run, view)], button)


def _watched_change(run: Run, view: View) -> list[str]:
    """The output that the visitor chose on another page is followed here too."""
    if not (is_chosen(view) or run.model.config.task) or kind(run) == "vectors":
        return []
    try:
        subject, measure, key = watched(run, view)
    except HeadscopeError:  # the pages that choose it say why
        return []
    unchanged = subject.with_fixed_answer().under(Experiment())
    before = unchanged.derive(("watched", key), lambda: measure(unchanged.trace))
    return [f"The {measure.name} goes from {before:z.3f} to {measure(subject.trace):z.3f}."]


def _before_and_after(run: Run, view: View) -> Outcome:
    model, unchanged = run.model, run.under(Experiment())
    if run.words and find_parser(model):
        return Outcome([_tree_change(run)])
    if model.config.task and not run.words:
        before, after = (shorten(in_a_line(each.trace), 200) for each in (unchanged, run))
        return Outcome([f"Output before: {before}", f"Output after: {after}"])
    if (model.config.decoder or run.system is not None) and not run.words:
        before, after = map(written_text, (unchanged, run))
        return Outcome([f"Output before: “{before}”", f"Output after: “{after}”"])
    if not run.words and model.network.head and (run.asked_positions or view.position is not None):
        at = chosen_position(run, view)
        before, after = (_favourites(each, at) for each in (unchanged, run))
        place = f"token {at}, “{run.source.labels[at]}”"
        if model.config.causal:
            return Outcome([f"What follows {place}, before: {before}", f"And after: {after}"])
        return Outcome([f"The guess at {place}, before: {before}", f"And after: {after}"])
    if find_parser(model):
        return _first_tree_change(run, view)
    similarity = output_similarity(unchanged.trace, run.trace)
    return Outcome([f"The output vectors' mean cosine with the unchanged ones is {similarity:.4f}."])


def _favourites(run: Run, position: int) -> str:
    top = run.derive(("favourites", position), lambda: top_predictions(run.trace, position, 4))
    return ", ".join(f"“{token}” {probability:.1%}" for token, _, probability in top)


def _first_tree_change(run: Run, view: View) -> Outcome:
    """The chosen sentence's if its tree changes, or else the first that does."""
    count, chosen = len(run.sentences), view.sentence or 0
    changed = (at for at in (chosen, *range(count)) if any(_lost_and_gained(run.sentence(at))))
    at = next(changed, None)
    line = _tree_change(run.sentence(at or 0))
    if count > 1:
        line = (
            f"All {count} sentences' trees have the same brackets before and after."
            if at is None
            else f"Sentence {at + 1}: {line}"
        )
    changes = {"syntax": "tree", "sentence": view.sentence if at in (None, chosen) else at}
    return Outcome([line], Button("See the trees", changes, page="syntax", quiet=True))


def _lost_and_gained(run: Run) -> tuple[int, int]:
    before, after = run.under(Experiment()).parse().tree, run.parse().tree
    return len(only_in(before, after)), len(only_in(after, before))


def _tree_change(run: Run) -> str:
    (lost, gained), count = _lost_and_gained(run), len(run.under(Experiment()).parse().tree.brackets)
    if not lost and not gained:
        return "The parser's tree has the same brackets before and after."
    return f"The parser's tree loses {lost} of its {count} brackets and gains {gained}."
