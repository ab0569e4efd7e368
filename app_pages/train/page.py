import re
from collections.abc import Iterator
from functools import partial

from ...language import capitalised, msg, msg_in, sentences
from ...panels import Button, Choice, Download, Group, Ordinal, Page, PanelMaker, Run, Section, declared_in, defaults
from ...panels.view import EXPERIMENT, View, choosing
from ...toys.recipe import HEAD_COUNTS, MOST_LAYERS, MOST_SEED
from ...toys.saving import zipped
from ...toys.tasks import TASKS
from . import charts, settings
from .settings import BESIDE, BESIDE_NAMES, HEADS, LAYERS, SEED, SNAPSHOT, TASK, TRAINED, VARIANT
from .trainings import shown_once_finished, trainings

_TASK = Choice(TASK, msg("Task"), {name: task.title for name, task in TASKS.items()}, style="tabs")
_LAYERS = Choice(LAYERS, msg_in("how many", "Layers"), {n: str(n) for n in range(1, MOST_LAYERS + 1)}, style="buttons")
_HEADS = Choice(HEADS, msg_in("how many", "Heads"), {n: str(n) for n in HEAD_COUNTS}, style="buttons")
_SEED = Ordinal(SEED, msg("Seed"), MOST_SEED + 1, first=0)
_BESIDE = Choice(
    BESIDE,
    msg("Also train"),
    {key: msg("Beside it: {training}", training=name) for key, name in BESIDE_NAMES.items()},
    style="bare menu",  # English: an id
    width=230,
)
_PANELS: dict[str, PanelMaker] = {
    "training_loss": charts.loss,
    "training_head": charts.best_head,
    "training_grid": charts.head_grid,
    "training_accuracy": charts.accuracy,
    "training_answers": charts.answers,
}


def _sections(run: Run, view: View) -> Iterator[Section]:
    shape = Group("shape", [_LAYERS, _HEADS, _SEED], msg("Size and seed"), "tune")
    size = msg(
        "Layers: {layers}. Heads: {heads}. Seed: {seed}.", layers=view[LAYERS], heads=view[HEADS], seed=view[SEED]
    )
    yield Section(
        [_TASK, shape, _BESIDE, _start], lead=size if view[TRAINED] else sentences(TASKS[view[TASK]].meaning, size)
    )
    yield Section([_snapshot, _shown_run, _explore, _download], list(_PANELS.values()))


def _start(run: Run, view: View) -> Button | None:
    if not view[TRAINED]:
        return Button(msg("Train"), {TRAINED: True}, "play_arrow", primary=True)
    return None if trainings(view).finished else Button(msg("Stop"), {TRAINED: False}, "stop")


def _snapshot(run: Run, view: View) -> Choice | None:
    if not (shown := shown_once_finished(view)):
        return None
    steps = {each.step: str(each.step) for each in shown.training.snapshots}
    return Choice(SNAPSHOT, msg("Training step"), steps, shown.snapshot.step, style="slider", width=420)


def _shown_run(run: Run, view: View) -> Choice | None:
    if not shown_once_finished(view) or len(names := list(trainings(view).by_name)) == 1:
        return None
    return Choice(
        VARIANT, msg_in("training", "Run"), {bool(at): capitalised(name) for at, name in enumerate(names)}, style="tabs"
    )


def _explore(run: Run, view: View) -> Button | None:
    if not (shown := shown_once_finished(view)):
        return None
    task = TASKS[view[TASK]]
    changes = {
        **defaults(View.second_text, View.text_b, View.chat, *EXPERIMENT),
        **choosing(shown.training.best_head()),
        View.model: shown.training.recipe.name(shown.snapshot.step),
        View.text: task.samples[0],
        View.target: task.sample_target or "",  # an early snapshot would write another, and so give another map
    }
    return Button(msg("Open this snapshot on every page"), changes, "open_in_full", page="attention")


def _download(run: Run, view: View) -> Download | None:
    if not (shown := shown_once_finished(view)):
        return None
    name = re.sub(r"\W", "-", shown.training.recipe.name(shown.snapshot.step))
    content = partial(zipped, shown.training, shown.snapshot.step, name)
    return Download(msg("Download this snapshot's weights"), f"{name}.zip", "application/zip", content)


PAGE = Page(
    "train",
    msg("Train"),
    _sections,
    declared_in(settings),
    reads_model=False,
    panels=_PANELS,
    controls={SEED: _SEED, BESIDE: _BESIDE, TRAINED: _start, SNAPSHOT: _snapshot, VARIANT: _shown_run},
)
