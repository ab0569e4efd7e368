"""Where a page gets its models and its results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..language import msg
from ..model.catalogue import CATALOGUE
from ..model.loading import load, segmenting
from ..model.model import Model
from ..scheduling.request import Progress, Request, Results, current_results, remembered
from ..toys.recipe import Recipe, is_toy, read_name
from ..toys.tasks import TASKS
from ..toys.training import Training, train

_COST_OF_A_TOY_LAYER = 1.2e8  # for each step that it may take; it usually learns in half of them


@dataclass(frozen=True)
class ToyTraining(Request[Training]):
    recipe: Recipe

    grows = True
    label = msg("Training the toy model")
    start_label = msg("Train the toy model")
    held_bytes = 100_000_000

    @property
    def cost(self) -> float:
        return TASKS[self.recipe.task].most_steps * self.recipe.layers * _COST_OF_A_TOY_LAYER

    def compute(self, progress: Progress) -> Training:
        training = Training(self.recipe)
        return train(training, lambda share: progress(share, training))


@remembered
def _toy(name: str) -> tuple[Model, Any]:
    """The weights ride along, so that the cache counts them."""
    recipe, step = read_name(name)
    training = ToyTraining(recipe).result()
    return replace(training.model(step), name=name), training.at(step).weights


class Host(Results):
    """Does everything at once, for one caller. The app's own shares a cache, takes turns and shows progress."""

    offered: Sequence[str] = tuple(CATALOGUE)  # the models that a page may suggest

    def __init__(self) -> None:
        super().__init__()
        self._models: dict[str, Model] = {}

    def model(self, name: str) -> Model:
        if name not in self._models:
            self._models[name] = _toy(name)[0] if is_toy(name) else self.load(name)
        return self._models[name]

    def load(self, name: str) -> Model:
        return segmenting(load(name))

    def let_browser_draw(self) -> None:
        """Give way to a browser that has just been sent the page's main picture. Here there is none."""


def current_host() -> Host:
    results = current_results()
    return results if isinstance(results, Host) else Host()
