"""What Predictions shows for a model whose output is a vector: how similar two texts are."""

from collections.abc import Iterator

from ...language import msg
from ...model.catalogue import model_title
from ...panels import PanelMaker, Run, Section, View
from ...panels.window import window_choice
from ..whole_model.parts import output_vectors
from . import language

PANELS: dict[str, PanelMaker] = {}


def sections(run: Run, view: View) -> Iterator[Section]:
    lead = msg(
        "{model} has no language head, so it predicts no words. Its output is a vector for each token.",
        model=model_title(run.model.name),
    )
    yield Section([window_choice, *language.predictor_buttons(run)], [output_vectors], lead)
