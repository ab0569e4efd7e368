"""Where results are computed and kept."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar

from ..model.catalogue import CATALOGUE
from ..model.loading import load
from ..model.model import Model
from ..toys.recipe import Recipe, is_toy, read_name
from ..toys.tasks import TASKS
from ..toys.training import Training, train

T = TypeVar("T")
Key = tuple[Hashable, ...]  # the model's name, then every other input
Progress = Callable[[float], object]
_COST_OF_A_TOY_LAYER = 1.2e8  # for each step that it may take; it usually learns in half of them
_TOY_BYTES = 100_000_000


@dataclass(frozen=True)
class Job(Generic[T]):
    """Work that runs a model, and so may be slow."""

    key: Key
    label: str
    work: Callable[[Progress], T]
    cost: float  # multiply-adds, roughly
    nbytes: int = 0  # the most that it holds at once, roughly
    optional: bool = False  # if it is long, it waits to be asked for
    so_far: Callable[[], str] | None = None  # what it has written until now
    growing: T | None = None  # the result, where a page can draw it while the work fills it in


def training_job(recipe: Recipe) -> Job[Training]:
    training, cost = Training(recipe), TASKS[recipe.task].most_steps * recipe.layers * _COST_OF_A_TOY_LAYER
    return Job(
        ("", "toy", recipe), "Training the toy model…", partial(train, training), cost, _TOY_BYTES, growing=training
    )


class File(NamedTuple):
    name: str
    content: bytes


class Bench:
    """Does everything at once, for one caller. The app's own shares a cache, takes turns and shows progress."""

    offered: Sequence[str] = tuple(CATALOGUE)  # the models that a page may suggest
    files: Mapping[str, File] = MappingProxyType({})  # uploads, by the setting that names each

    def __init__(self) -> None:
        self._results: dict[Key, Any] = {}

    def remember(self, key: Key, compute: Callable[[], T]) -> T:
        if key not in self._results:
            self._results[key] = compute()
        return self._results[key]

    def recall(self, key: Key) -> Any:
        """None if it isn't there."""
        return self._results.get(key)

    def soon(self, job: Job[T]) -> T | None:
        """None where the page should draw something else for now. It is drawn again once the job is done."""
        return self.do(job)

    def do(self, job: Job[T]) -> T:
        return self.remember(job.key, lambda: job.work(lambda _share: None))

    def so_far(self, job: Job[T]) -> T | None:
        """The growing result of a job that is under way."""
        return None

    def model(self, name: str) -> Model:
        if not is_toy(name):
            return self.load(name)
        recipe, step = read_name(name)
        training = self.do(training_job(recipe))
        # The weights ride along to give the entry its size.
        return self.remember(
            (name, "toy"), lambda: (replace(training.model(step), name=name), training.at(step).weights)
        )[0]

    def load(self, name: str) -> Model:
        return self.remember((name, "model"), lambda: load(name))
