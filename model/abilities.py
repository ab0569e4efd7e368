"""What a model can do besides running. Our own Transformer can do it all; one that `transformers` runs, only some."""

from typing import Literal

from ..language import msg
from .errors import InputError

Ability = Literal["insides", "heads_off", "rollout", "lens"]

_WHY_NOT: dict[Ability, str] = {
    "insides": msg(
        "This needs a look inside the model's layers. Headscope runs this model through the transformers library, which shows only its attention and what each layer puts out."
    ),
    "heads_off": msg("This needs to switch heads off, and this model's heads can't be switched off one at a time."),
    "lens": msg(
        "This model keeps several streams and joins them only at the end, so its earlier layers can't be read as predictions."
    ),
    "rollout": msg(
        "Rollout follows attention through every layer, and some of this model's layers mix tokens without attention."
    ),
}


class UnableError(InputError):
    """Something was asked of a model that it can't do."""

    @classmethod
    def lacking(cls, ability: Ability) -> "UnableError":
        return cls(_WHY_NOT[ability])
