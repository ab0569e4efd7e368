"""Each toy task for ten seeds."""

from functools import partial

from headscope.toys.recipe import Recipe
from headscope.toys.tasks import TASKS
from headscope.toys.training import Training, train

from common import report, seconds


def measure() -> None:
    for task in TASKS:
        trainings = [Training(Recipe(task, seed)) for seed in range(10)]
        times = [seconds(partial(train, each)) for each in trainings]
        worst = min(each.test_accuracy or 0 for each in trainings)
        figures = f"{min(times):.1f} to {max(times):.1f} s", f"at least {worst:.1%} right"
        report(task, *figures, met=max(times) <= 30 and worst >= 0.95)
