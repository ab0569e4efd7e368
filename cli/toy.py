"""`headscope toy`: train a toy model, and save it."""

import sys
from argparse import Namespace

from ..model import native
from ..model.files import make_folder
from ..model.progress import progress_bar
from ..toys.recipe import Recipe
from ..toys.saving import folder_parts
from ..toys.tasks import TASKS
from ..toys.training import Training, train


def run(arguments: Namespace) -> None:
    recipe = Recipe(arguments.task, arguments.seed, arguments.layers, arguments.heads, arguments.without or "").check()
    native.refuse_if_taken(arguments.output)
    make_folder(arguments.output)
    with progress_bar("Training", "steps") as bar:
        training = train(Training(recipe), lambda _share: bar.update())
    native.save_folder(arguments.output, folder_parts(training))
    print(
        f"Saved to {arguments.output} after {training.snapshots[-1].step} steps.",
        f"Right on unseen examples: {training.test_accuracy:.1%}. Try it on: {TASKS[recipe.task].samples[0]}",
        file=sys.stderr,
    )
