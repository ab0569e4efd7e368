"""How a toy's loss, accuracy and heads change as it learns."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice

import torch

from ...language import msg, msg_in, sentences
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
_WEIGHT = msg("attention weight")


def _on_unseen(models: str, quantity: str) -> Provenance:
    return Provenance(models, msg("unseen examples"), msg("no change"), quantity)


def _curves(
    view: View, quantity: str, reads: Mapping[str, Callable[[Snapshot], float]]
) -> tuple[Lines, Provenance] | None:
    if not (now := shown(view)):
        return None
    by_name = trainings(view).by_name
    steps = max(len(training.snapshots) for training in by_name.values())
    series = [
        Series(
            msg("{curve}, {training}", curve=what, training=name) if len(by_name) > 1 else what,
            [*map(read, each.snapshots), *[torch.nan] * (steps - len(each.snapshots))],
        )
        for what, read in reads.items()  # so that a run has one colour for its loss and its accuracy
        for name, each in by_name.items()
    ]
    axis = Axis(msg("training step"), every=TASKS[view[TASK]].steps_between)
    models = " | ".join(each.recipe.name() for each in by_name.values())
    return Lines(series, axis, quantity, mark=now.snapshot.step), _on_unseen(models, quantity)


def _final_accuracy(name: str) -> str:
    return msg("Right in the end, {training}", training=name) if name else msg("Right in the end")


def loss(run: Run, view: View) -> Panel | None:
    if not (made := _curves(view, msg("loss (nats)"), {msg("loss"): lambda each: each.loss})):
        return None
    by_name, finished = trainings(view)
    facts = {
        _final_accuracy(name if len(by_name) > 1 else ""): f"{each.test_accuracy:.1%}"
        for name, each in by_name.items()
        if each.test_accuracy is not None
    }
    caption = msg(
        "The loss is how surprised the model is by the right answers, on examples that it never trains on. The upright line is the step shown."
    )
    return Panel(msg("Loss") if finished else msg("Training…"), made[0], caption, made[1], facts=facts)


def accuracy(run: Run, view: View) -> Panel | None:
    made = _curves(
        view,
        msg("share"),
        {msg("accuracy"): lambda each: each.accuracy, msg("weight"): lambda each: float(each.looking.max())},
    )
    caption = sentences(
        msg("Accuracy is the share of whole sentences that are right.")
        if view[TASK] == "translate"
        else msg("Accuracy is the share of answers that are right."),
        msg("Weight is the most attention that any one head puts on {target}.", target=TASKS[view[TASK]].looks),
    )
    return made and Panel(msg("Accuracy, and the head that brings it"), made[0], caption, made[1])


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
    axes = axis(msg("head"), across, columns), axis(msg("layer"), count, rows)
    chart = Heatmap(grid, *axes, _WEIGHT, "root", (0, 1), height=340)
    text = toy.text.rstrip(".")
    caption = sentences(
        msg("Each small map is one cross-attention head on “{text}”.", text=text)
        if maps.site == "cross"
        else msg("Each small map is one head on “{text}”.", text=text),
        msg("A row is the token that looks; brighter means more weight."),
    )
    title = now.titled(msg("Every head at step {step}", step=now.snapshot.step))
    provenance = of_run(toy, _WEIGHT)
    return Panel(title, chart, caption, provenance, behind=partial(attention_table, maps))


def best_head(run: Run, view: View) -> Panel | None:
    if not (now := shown_once_finished(view)):
        return None
    head = now.training.best_head()
    toy, maps = sample(now.training, now.snapshot.step)
    chart, how = attention_heatmap(maps, head.layer, head.head)
    weight, last = (float(each.looking[head[:2]]) for each in (now.snapshot, now.training.snapshots[-1]))
    caption = msg(
        "At the end of training, this head puts more weight than any other on {target}: {last:.2f}. At this step it puts {weight:.2f} there.",
        target=TASKS[view[TASK]].looks,
        last=last,
        weight=weight,
    )
    title = now.titled(msg("Head {head} at step {step}", head=head, step=now.snapshot.step))
    return Panel(title, chart, sentences(caption, how), of_run(toy, _WEIGHT))


def answers(run: Run, view: View) -> Panel | None:
    if not (now := shown_once_finished(view)):
        return None
    model = now.training.model(now.snapshot.step)
    rows = [tried(model, example) for example in islice(examples(TASKS[view[TASK]], "test"), _TRIED)]
    table = Table((msg_in("toy's input", "given"), msg("it answers"), msg("right answer")), rows)
    provenance = _on_unseen(model.name, msg("answers"))
    title = now.titled(msg("Its answers at step {step}", step=now.snapshot.step))
    return Panel(title, table, msg("The model never saw these examples in training."), provenance, size="wide")
