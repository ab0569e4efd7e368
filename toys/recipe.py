"""What to train, and its spelling as a model's name. The name holds all of it, so two recipes never share a result."""

import re
from typing import NamedTuple

from ..language import listed, msg
from ..model.config import Config
from ..model.config import Task as TaskHead
from ..model.errors import InputError
from .tasks import TASKS

PREFIX = "toy:"
MOST_LAYERS = 4
HEAD_COUNTS = (1, 2, 4, 8)
MOST_SEED = 9999
REMOVABLE = ("positions", "residual", "norm")
_WIDTH = 64
_POSITIONS = 64


class Recipe(NamedTuple):
    task: str
    seed: int = 0
    layers: int = 2
    heads: int = 4
    without: str = ""

    def check(self) -> "Recipe":
        choices = {
            "task": list(TASKS),
            "layers": range(1, MOST_LAYERS + 1),
            "heads": HEAD_COUNTS,
            "without": ("", *REMOVABLE),
        }
        for name, allowed in choices.items():
            if getattr(self, name) not in allowed:
                raise InputError(
                    msg("A toy's {field} must be one of {values}.", field=name, values=listed(filter(None, allowed)))
                )
        if not 0 <= self.seed <= MOST_SEED:
            raise InputError(msg("A toy's seed must be 0 to {most}.", most=MOST_SEED))
        return self

    def name(self, step: int | None = None) -> str:
        """Without a step, it names the end of training."""
        changed = [
            f"{field}={getattr(self, field)}"
            for field, usual in self._field_defaults.items()
            if getattr(self, field) != usual
        ]
        return PREFIX + ",".join([self.task, *changed, *([] if step is None else [f"step={step}"])])

    @property
    def config(self) -> Config:
        task = TASKS[self.task]

        def stack(words: int, **more: object) -> Config:
            sizes = _WIDTH, self.layers, self.heads, _WIDTH // self.heads, 2 * _WIDTH, _POSITIONS
            return Config(words, *sizes, without=tuple(filter(None, [self.without])), **more)  # type: ignore[arg-type]

        if task.architecture == "encoder":
            return stack(len(task.words), task=TaskHead("tokens", tuple(task.answers), "softmax", None, True, None))
        writer = {"causal": True, "language_head": "linear"}
        if task.architecture == "decoder":
            return stack(len(task.words), **writer)
        decoder = stack(len(task.answers), cross_attention=True, **writer)
        return stack(len(task.words), decoder=decoder, start_ids=(0,), stop_ids=(1,))


def is_toy(name: str) -> bool:
    return name.startswith(PREFIX)


def read_name(name: str) -> tuple[Recipe, int | None]:
    """The recipe, and the step if one is named."""
    task, *parts = name.removeprefix(PREFIX).split(",")
    given: dict[str, int | str] = {}
    for part in parts:
        if not (found := re.fullmatch(r"(seed|layers|heads|step)=([0-9]{1,6})|(without)=(\w+)", part)):
            raise InputError(msg("A toy's name looks like {name}.", name=Recipe("induction", layers=1).name(200)))
        given[found[1] or found[3]] = found[4] or int(found[2])
    step = given.pop("step", None)
    return Recipe(task, **given).check(), None if step is None else int(step)  # type: ignore[arg-type]


def of_one_run(first: str, second: str) -> bool:
    """Whether two models' names are snapshots of the same training."""
    return is_toy(first) and len({re.sub(r",step=\d+", "", name) for name in (first, second)}) == 1
