from ...language import msg, msg_in, plural
from ...panels import Run, Setting, View
from ...panels.codecs import FLAG, INDEX, Codec, one_of, whole_number
from ...panels.host import ToyTraining
from ...panels.limits import unless
from ...toys.recipe import HEAD_COUNTS, MOST_LAYERS, MOST_SEED, REMOVABLE, Recipe
from ...toys.tasks import TASKS

BESIDE_NAMES = {
    "": msg_in("second training", "nothing"),
    "positions": msg_in("training", "no positions"),
    "residual": msg("no residuals"),
    "norm": msg("no layernorm"),
    "depth": msg("one layer"),
}


def recipes(view: View) -> dict[str, Recipe]:
    """The normal run's, and that of any run beside it, by name."""
    normal = Recipe(view[TASK], view[SEED], view[LAYERS], view[HEADS])
    other = normal._replace(layers=1) if view[BESIDE] == "depth" else normal._replace(without=view[BESIDE])
    depth = plural("{count} layer", "{count} layers", normal.layers)
    name = depth if view[BESIDE] == "depth" else msg_in("training", "normal")
    return {name: normal} | ({} if other == normal else {BESIDE_NAMES[view[BESIDE]]: other})


def _was_reached(step: int, run: Run, view: View) -> str:
    last = 0
    for recipe in recipes(view).values():
        training, finished = ToyTraining(recipe).so_far(start=False)
        last = max(last, training.snapshots[-1].step if training and finished else TASKS[recipe.task].most_steps)
    return unless(step <= last, msg("this training has at most {steps:,} steps", steps=last))


TASK = Setting("task", next(iter(TASKS)), one_of(*TASKS))
LAYERS = Setting("toy_layers", 2, whole_number(1, MOST_LAYERS))
HEADS = Setting("toy_heads", 4, Codec(lambda text: int(one_of(*map(str, HEAD_COUNTS)).read(text))))
SEED = Setting("seed", 0, whole_number(most=MOST_SEED))
BESIDE = Setting("beside", "", one_of("", *REMOVABLE, "depth"))
TRAINED = Setting("trained", False, FLAG, resets_with=(TASK, LAYERS, HEADS, SEED))
SNAPSHOT = Setting[int | None]("snapshot", None, INDEX, resets_with=TRAINED.resets_with, limit=_was_reached)
VARIANT = Setting("variant", False, FLAG, resets_with=(BESIDE,))  # show the run beside the normal one
