"""The trainings that the page asks for, as far as they have got, and the snapshot that it shows."""

from typing import NamedTuple

from ...analysis.maps import AttentionMaps
from ...language import msg
from ...panels import MapOptions, Prompt, Run, View
from ...panels.host import ToyTraining
from ...scheduling.request import Results, remembered_for_page
from ...toys.tasks import TASKS
from ...toys.training import Snapshot, Training
from .settings import SNAPSHOT, TASK, TRAINED, VARIANT, recipes


class Trainings(NamedTuple):
    by_name: dict[str, Training]  # those that have begun
    finished: bool


class Shown(NamedTuple):
    training: Training
    snapshot: Snapshot
    name: str  # of the training, if there are two

    def titled(self, title: str) -> str:
        return msg("{title} ({training})", title=title, training=self.name) if self.name else title


@remembered_for_page
def trainings(view: View) -> Trainings:
    if not view[TRAINED]:
        most = TASKS[view[TASK]].most_steps
        raise Prompt(
            msg(
                "Press Train. A model of width 64 starts from random weights, and no head is told where to look. It stops once it has learned, or after {steps:,} steps. With two layers that takes under 30 seconds.",
                steps=most,
            )
        )
    found = {}
    for name, recipe in recipes(view).items():
        training, finished = ToyTraining(recipe).so_far()
        if training and training.snapshots:
            found[name] = Training(recipe, training.snapshots[:], training.test_accuracy)  # it goes on growing
        if not finished:
            return Trainings(found, False)
    return Trainings(found, True)


@remembered_for_page
def shown(view: View) -> Shown | None:
    """The chosen snapshot, or while training the newest. There is none before the first."""
    by_name, finished = trainings(view)
    if not by_name:
        return None
    name = list(by_name)[-1 if view[VARIANT] or not finished else 0]
    snapshot = by_name[name].at(view[SNAPSHOT] if finished else None)
    return Shown(by_name[name], snapshot, name if len(recipes(view)) > 1 else "")


def shown_once_finished(view: View) -> Shown | None:
    return shown(view) if view[TRAINED] and trainings(view).finished else None


@remembered_for_page
def sample(training: Training, step: int) -> tuple[Run, AttentionMaps]:
    """Run a snapshot on its task's sample. Such runs are tiny and seldom drawn again, so they stay out of the cache."""
    task = TASKS[training.recipe.task]
    run = Run(training.model(step), task.samples[0], target=task.sample_target)
    with Results().answering():
        return run, run.maps(MapOptions(task.site))
