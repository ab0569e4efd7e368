"""The Train page: a toy model learns a task from random weights, and any of its snapshots can be opened."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

import torch

from ...model.model import Model
from ...toys.data import examples
from ...toys.recipe import HEAD_COUNTS, MOST_LAYERS, MOST_SEED, Recipe
from ...toys.saving import zipped
from ...toys.tasks import TASKS
from ...toys.training import Snapshot, Training, tried
from ...viz.axes import Axis
from ...viz.charts import Heatmap, Lines, Series
from ...viz.tables import Table, attention_table
from .. import choices
from ..bench import Bench, training_job
from ..controls import Button, Choice, Download, Group, Ordinal, Prompt
from ..panel import Panel, Section, Shows, sentences, shows
from ..run import Run
from ..view import EXPERIMENT, View, defaults
from .attention import attention_heatmap

_BESIDE = {
    "": "Nothing",
    "positions": "No positions",
    "residual": "No residuals",
    "norm": "No LayerNorm",
    "depth": "One layer",
}
_TRIED = 5


class _Runs(NamedTuple):
    by_name: dict[str, Training]  # those that have begun
    finished: bool


def page(run: Run, view: View) -> Iterator[Section]:
    yield Section([task, _shape, beside, start], lead="" if view.trained else TASKS[view.task].meaning)
    yield Section([snapshot, shown_run, _explore, _download], [loss, head_grid, accuracy, best_head, answers])


def task(run: Run, view: View) -> Choice:
    return Choice("task", "Task", {name: each.title for name, each in TASKS.items()}, view.task, style="tabs")


def layers(run: Run, view: View) -> Choice:
    return Choice(
        "toy_layers", "Layers", {n: str(n) for n in range(1, MOST_LAYERS + 1)}, view.toy_layers, style="buttons"
    )


def heads(run: Run, view: View) -> Choice:
    return Choice("toy_heads", "Heads", {n: str(n) for n in HEAD_COUNTS}, view.toy_heads, style="buttons")


def seed(run: Run, view: View) -> Ordinal:
    return Ordinal("seed", "Seed", MOST_SEED + 1, view.seed, first=0)


def beside(run: Run, view: View) -> Choice:
    options = {name: f"Beside it: {title.lower()}" for name, title in _BESIDE.items()}
    return Choice("beside", "Also train", options, view.beside, style="bare menu", width=230)


def _shape(run: Run, view: View) -> Group:
    label = f"Layers {view.toy_layers}, heads {view.toy_heads}, seed {view.seed}"
    return Group("shape", [layers(run, view), heads(run, view), seed(run, view)], label, "tune")


def start(run: Run, view: View) -> Button | None:
    if not view.trained:
        return Button("Train", {"trained": True}, "play_arrow", primary=True)
    return None if _runs(run, view).finished else Button("Stop", {"trained": False}, "stop")


def _recipes(view: View) -> dict[str, Recipe]:
    normal = Recipe(view.task, view.seed, view.toy_layers, view.toy_heads)
    other = normal._replace(layers=1) if view.beside == "depth" else normal._replace(without=view.beside)
    return {"normal": normal} | ({} if other == normal else {_BESIDE[view.beside].lower(): other})


def _runs(run: Run, view: View) -> _Runs:
    if not view.trained:
        most = TASKS[view.task].most_steps
        raise Prompt(
            f"Press Train. A model of width 64 starts from random weights, with no head told where to look, and stops once it has learned or after {most:,} steps. With two layers that takes under 30 seconds."
        )

    def find() -> _Runs:
        found = {}
        for name, recipe in _recipes(view).items():
            job = training_job(recipe)
            done = run.bench.soon(job)
            if (training := done or run.bench.so_far(job)) and training.snapshots:
                found[name] = Training(recipe, training.snapshots[:], training.test_accuracy)  # it goes on growing
            if done is None:
                return _Runs(found, False)
        return _Runs(found, True)

    return run.once("trainings", find)


def _shown(run: Run, view: View) -> tuple[Training, Snapshot] | None:
    """While training, the newest. None until there is one."""
    trainings, finished = _runs(run, view)
    if not trainings:
        return None
    training = list(trainings.values())[-1 if view.variant or not finished else 0]
    return training, training.at(view.snapshot if finished else None)


def _finished(run: Run, view: View) -> tuple[Training, Snapshot] | None:
    return _shown(run, view) if view.trained and _runs(run, view).finished else None


def _when(view: View, training: Training, chosen: Snapshot) -> str:
    names = {recipe: name for name, recipe in _recipes(view).items()}
    return f"at step {chosen.step} ({names[training.recipe]})" if len(names) > 1 else f"at step {chosen.step}"


def snapshot(run: Run, view: View) -> Choice | None:
    if not (shown := _finished(run, view)):
        return None
    steps = {each.step: str(each.step) for each in shown[0].snapshots}
    return Choice("snapshot", "Training step", steps, shown[1].step, style="slider", width=420)


def shown_run(run: Run, view: View) -> Choice | None:
    if not _finished(run, view) or len(names := list(_runs(run, view).by_name)) == 1:
        return None
    return Choice(
        "variant", "Run", {bool(at): name.capitalize() for at, name in enumerate(names)}, view.variant, style="tabs"
    )


def _explore(run: Run, view: View) -> Button | None:
    if not (shown := _finished(run, view)):
        return None
    training, chosen = shown
    opened = {"model": training.recipe.name(chosen.step), "text": TASKS[view.task].samples[0], "chat": False}
    changes = (
        defaults("pair", "target", "other", "watch", "versus", *EXPERIMENT)
        | opened
        | choices.choosing(training.best_head())
    )
    return Button("Open this snapshot on every page", changes, "open_in_full", page="attention")


def _download(run: Run, view: View) -> Download | None:
    if not (shown := _finished(run, view)):
        return None
    name = re.sub(r"\W", "-", shown[0].recipe.name(shown[1].step))
    return Download(
        "download", "Download it", f"{name}.zip", "application/zip", partial(zipped, shown[0], shown[1].step, name)
    )


def _sample_run(run: Run, view: View, training: Training, chosen: Snapshot) -> Run:
    """It has a bench of its own: such runs are tiny, and most are never drawn again."""
    model: Model = run.once(("toy", chosen.step), lambda: training.model(chosen.step))
    task = TASKS[view.task]
    return run.once("sample", lambda: Run(model, Bench(), task.samples[0], target=task.sample_target))


def _curves(run: Run, view: View, quantity: str, **reads: Callable[[Snapshot], float]) -> tuple[Lines, Shows] | None:
    if not (shown := _shown(run, view)):
        return None
    trainings = _runs(run, view).by_name
    steps = [each.step for each in max((training.snapshots for training in trainings.values()), key=len)]
    series = [
        Series(
            f"{what}, {name}" if len(trainings) > 1 else what,
            [*map(read, each.snapshots), *[torch.nan] * (len(steps) - len(each.snapshots))],
        )
        for what, read in reads.items()  # so that a run has one colour for its loss and its accuracy
        for name, each in trainings.items()
    ]
    chart = Lines(series, Axis("training step", every=TASKS[view.task].steps_between), quantity, mark=shown[1].step)
    return chart, Shows(
        " | ".join(each.recipe.name() for each in trainings.values()), "unseen examples", "no change", quantity
    )


def loss(run: Run, view: View) -> Panel | None:
    if not (made := _curves(run, view, "loss (nats)", loss=lambda each: each.loss)):
        return None
    trainings, finished = _runs(run, view)
    facts = {
        f"Right in the end, {name}" if len(trainings) > 1 else "Right in the end": f"{each.test_accuracy:.1%}"
        for name, each in trainings.items()
        if each.test_accuracy is not None
    }
    caption = "How surprised the model is by the right answers, on examples that it never trains on. The upright line is the step shown."
    return Panel("Loss" if finished else "Training…", made[0], caption, made[1], facts=facts)


def accuracy(run: Run, view: View) -> Panel | None:
    made = _curves(
        run, view, "share", accuracy=lambda each: each.accuracy, weight=lambda each: float(each.looking.max())
    )
    caption = sentences(
        "Accuracy is the share of whole sentences that are right."
        if view.task == "translate"
        else "Accuracy is the share of answers that are right.",
        f"Weight is the most that any one head puts on {TASKS[view.task].looks}.",
    )
    return made and Panel("Accuracy, and the head that brings it", made[0], caption, made[1])


def head_grid(run: Run, view: View) -> Panel | None:
    if not (shown := _shown(run, view)):
        return None
    sample, site = _sample_run(run, view, *shown), TASKS[view.task].site
    maps = sample.maps(View(site=site))
    tiles = torch.nn.functional.pad(
        maps.values.masked_fill(maps.masks[:, None], torch.nan), (0, 1, 0, 1), value=torch.nan
    )
    count, across, rows, columns = tiles.shape

    def axis(title: str, number: int, size: int) -> Axis:
        return Axis(title, named={at * size + size // 2 - 1: str(at) for at in range(number)})

    grid = tiles.transpose(1, 2).reshape(count * rows, across * columns)[:-1, :-1]
    chart = Heatmap(
        grid, axis("head", across, columns), axis("layer", count, rows), "attention weight", "root", (0, 1), height=340
    )
    kind = "cross-attention head" if site == "cross" else "head"
    caption = f"Each square is one {kind} on “{sample.text.rstrip('.')}”. A row is the token that looks; brighter means more weight."
    table = partial(attention_table, maps)
    return Panel(f"Every head {_when(view, *shown)}", chart, caption, shows(sample, "attention weight"), behind=table)


def best_head(run: Run, view: View) -> Panel | None:
    if not (shown := _finished(run, view)):
        return None
    head, sample = shown[0].best_head(), _sample_run(run, view, *shown)
    chart, how = attention_heatmap(sample.maps(View(site=head.site)), head.layer, head.head)
    weight, last = (float(each.looking[head[:2]]) for each in (shown[1], shown[0].snapshots[-1]))
    caption = f"Of all heads, it ends with the most weight on {TASKS[view.task].looks}: {last:.2f}. At this step that is {weight:.2f}."
    return Panel(
        f"Head {head} {_when(view, *shown)}", chart, sentences(caption, how), shows(sample, "attention weight")
    )


def answers(run: Run, view: View) -> Panel | None:
    if not (shown := _finished(run, view)):
        return None
    model = _sample_run(run, view, *shown).model
    rows = [tried(model, example) for example in islice(examples(TASKS[view.task], "test"), _TRIED)]
    caption = "None of these was ever trained on."
    about = Shows(model.name, "unseen examples", "no change", "answers")
    return Panel(
        f"Its answers {_when(view, *shown)}",
        Table(("given", "it answers", "right answer"), rows),
        caption,
        about,
        size="wide",
    )
