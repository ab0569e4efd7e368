"""What the experiment did to the output of the run that a page shows."""

from collections.abc import Sequence
from typing import NamedTuple

from ..analysis.predictions import top_predictions
from ..analysis.residual import output_similarity
from ..model.experiment import Experiment
from ..syntax.parser import find_parser
from ..syntax.phrases import only_in
from ..viz.axes import shorten
from .controls import Button
from .inputs import written_text
from .panel import Panel
from .run import Run
from .view import View


class Outcome(NamedTuple):
    lines: Sequence[str]
    button: Button | None = None


def headline(view: View) -> str:
    return f"You are looking at a changed model: {shorten(str(view.intervention), 300)}."


def outcome(view: View, panels: Sequence[Panel]) -> Outcome:
    """It is read from the panels on the page, so it can't be about some other run."""
    remarks = list(dict.fromkeys(panel.shows.remark for panel in panels if panel.shows.remark))
    runs = (panel.shows.run for panel in panels if panel.shows.run)
    run = next((each for each in runs if each.experiment), None)
    if run is None:
        return Outcome(remarks)
    lines, button = _before_and_after(run, view)
    return Outcome([*remarks, *lines], button)


def _before_and_after(run: Run, view: View) -> Outcome:
    model, unchanged = run.model, run.under(Experiment())
    if run.words and find_parser(model):
        return Outcome([_tree_change(run)])
    if model.config.decoder and not run.words:
        before, after = map(written_text, (unchanged, run))
        return Outcome([f"Output before: “{before}”", f"Output after: “{after}”"])
    if not run.words and (asked := run.asked_positions):
        before, after = (_favourites(each, asked[0]) for each in (unchanged, run))
        if model.config.causal:
            return Outcome([f"Next token before: {before}", f"Next token after: {after}"])
        return Outcome([f"Masked word before: {before}", f"Masked word after: {after}"])
    if find_parser(model):
        line = _tree_change(run.sentence(view.sentence))
        if len(run.sentences) > 1:
            line = f"Sentence {(view.sentence or 0) + 1}: {line}"
        return Outcome([line], Button("See the trees", {"syntax": "tree"}, page="syntax", quiet=True))
    similarity = output_similarity(unchanged.trace, run.trace)
    return Outcome([f"The output vectors' mean cosine with the unchanged ones is {similarity:.4f}."])


def _favourites(run: Run, position: int) -> str:
    top = run.derive(("favourites", position), lambda: top_predictions(run.trace, position, 4))
    return ", ".join(f"“{token}” {probability:.1%}" for token, _, probability in top)


def _tree_change(run: Run) -> str:
    before, after = run.under(Experiment()).parse().tree, run.parse().tree
    lost, gained = only_in(before, after), only_in(after, before)
    if not lost and not gained:
        return "The parser's tree has the same brackets before and after."
    return f"The parser's tree loses {len(lost)} of its {len(before.brackets)} brackets and gains {len(gained)}."
