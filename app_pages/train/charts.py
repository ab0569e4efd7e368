"""How a toy's loss, accuracy and heads change as it learns."""

from collections.abc import Callable
from functools import partial
from itertools import islice

import torch

from ...language import sentences
from ...panels import Panel, Provenance, Run, View, of_run
from ...toys.data import examples
from ...toys.tasks import TASKS
from ...toys.training import Snapshot, tried
from ...viz import Axis, Heatmap, Lines, Series
from ...viz.tables import Table, attention_table
from ..attention.explorer import attention_heatmap
from .settings import TASK
from .trainings import sample, shown, shown_once_finished, trainings

_TRIED = 5


def _curves(view: View, quantity: str, **reads: Callable[[Snapshot], float]) -> tuple[Lines, Provenance] | None:
    if not (now := shown(view)):
        return None
    by_name = trainings(view).by_name
    steps = max(len(training.snapshots) for training in by_name.values())
    series = [
        Series(
            f"{what}, {name}" if len(by_name) > 1 else what,
            [*map(read, each.snapshots), *[torch.nan] * (steps - len(each.snapshots))],
        )
        for what, read in reads.items()  # so that a run has one colour for its loss and its accuracy
        for name, each in by_name.items()
    ]
    axis = Axis("training step", every=TASKS[view[TASK]].steps_between)
    models = " | ".join(each.recipe.name() for each in by_name.values())
    return Lines(series, axis, quantity, mark=now.snapshot.step), Provenance(
        models, "unseen examples", "no change", quantity
    )


def loss(run: Run, view: View) -> Panel | None:
    if not (made := _curves(view, "loss (nats)", loss=lambda each: each.loss)):
        return None
    by_name, finished = trainings(view)
    facts = {
        f"Right in the end, {name}" if len(by_name) > 1 else "Right in the end": f"{each.test_accuracy:.1%}"
        for name, each in by_name.items()
        if each.test_accuracy is not None
    }
    caption = "How surprised the model is by the right answers, on examples that it never trains on. The upright line is the step shown."
    return Panel("Loss" if finished else "Training…", made[0], caption, made[1], facts=facts)


def accuracy(run: Run, view: View) -> Panel | None:
    made = _curves(view, "share", accuracy=lambda each: each.accuracy, weight=lambda each: float(each.looking.max()))
    caption = sentences(
        f"Accuracy is the share of {'whole sentences' if view[TASK] == 'translate' else 'answers'} that are right.",
        f"Weight is the most that any one head puts on {TASKS[view[TASK]].looks}.",
    )
    return made and Panel("Accuracy, and the head that brings it", made[0], caption, made[1])


def head_grid(run: Run, view: View) -> Panel | None:
    if not (now := shown(view)):
        return None
    toy, maps = sample(now.training, now.snapshot.step)
    values = maps.values.masked_fill(maps.masks[:, None], torch.nan)
    tiles = torch.nn.functional.pad(values, (0, 1, 0, 1), value=torch.nan)
    count, across, rows, columns = tiles.shape

    def axis(title: str, number: int, size: int) -> Axis:
        return Axis(title, named={at * size + size // 2 - 1: str(at) for at in range(number)})

    grid = tiles.transpose(1, 2).reshape(count * rows, across * columns)[:-1, :-1]
    axes = axis("head", across, columns), axis("layer", count, rows)
    chart = Heatmap(grid, *axes, "attention weight", "root", (0, 1), height=340)
    kind = "cross-attention head" if maps.site == "cross" else "head"
    caption = f"Each small map is one {kind} on “{toy.text.rstrip('.')}”. A row is the token that looks; brighter means more weight."
    provenance = of_run(toy, "attention weight")
    return Panel(f"Every head {now.when}", chart, caption, provenance, behind=partial(attention_table, maps))


def best_head(run: Run, view: View) -> Panel | None:
    if not (now := shown_once_finished(view)):
        return None
    head = now.training.best_head()
    toy, maps = sample(now.training, now.snapshot.step)
    chart, how = attention_heatmap(maps, head.layer, head.head)
    weight, last = (float(each.looking[head[:2]]) for each in (now.snapshot, now.training.snapshots[-1]))
    caption = f"Of all heads, it ends with the most weight on {TASKS[view[TASK]].looks}: {last:.2f}. At this step that is {weight:.2f}."
    return Panel(f"Head {head} {now.when}", chart, sentences(caption, how), of_run(toy, "attention weight"))


def answers(run: Run, view: View) -> Panel | None:
    if not (now := shown_once_finished(view)):
        return None
    model = now.training.model(now.snapshot.step)
    rows = [tried(model, example) for example in islice(examples(TASKS[view[TASK]], "test"), _TRIED)]
    table = Table(("given", "it answers", "right answer"), rows)
    provenance = Provenance(model.name, "unseen examples", "no change", "answers")
    return Panel(f"Its answers {now.when}", table, "None of these was ever trained on.", provenance, size="wide")
