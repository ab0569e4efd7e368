"""What Predictions shows for a model whose output is a vector: how similar two texts are."""

from collections.abc import Iterator

from ...language import msg, sentences
from ...model.catalogue import model_title
from ...panels import Button, PanelMaker, Run, Section, View
from ...panels.embedding import is_compared
from ...panels.watching.similarity import on_pooling
from ...panels.window import window_choice
from ..whole_model.parts import output_vectors
from . import language, matches

PANELS: dict[str, PanelMaker] = {
    "word_matches": matches.every_pair,
    "best_matches": matches.best_pairs,
    "shares_of_a": matches.shares_of_a,
    "shares_of_b": matches.shares_of_b,
}
_WHY = Button(msg("Why? See which words and heads it needs"), {}, "help", page="why", quiet=True)


def sections(run: Run, view: View) -> Iterator[Section]:
    if is_compared(run):
        lead = sentences(
            on_pooling(run.model.embedder),
            msg("A cosine of 1 is the most alike. Unrelated texts may get far more than 0."),
        )
        yield Section([_WHY if view.text_b.strip() else None], list(PANELS.values()), lead)
        return
    lead = msg(
        "{model} has no language head, so it predicts no words. Its output is a vector for each token.",
        model=model_title(run.model.name),
    )
    yield Section([window_choice, *language.predictor_buttons(run)], [output_vectors], lead)
