from ...language import listed, msg
from ...panels import Run, Setting, View
from ...panels.codecs import TEXT, one_of
from ...panels.limits import unless
from ...viz.steps import block_steps


def _has_step(name: str, run: Run, view: View) -> str:
    steps = [step.name for step in block_steps(run.model, view.stack, view.layer)]
    return unless(name in steps, msg("the steps here are {steps}", steps=listed(steps)))


PART = Setting(
    "inspect", "embeddings", one_of("embeddings", "tokens", "positions", "input", "block", "final", "output")
)
STEP = Setting("step", "X", TEXT, limit=_has_step)
