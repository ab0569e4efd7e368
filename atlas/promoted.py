"""The tokens that a language model's head makes likelier, at the places where it looks hardest."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ..model.encoding import Encoding
from ..model.experiment import Experiment
from ..model.hooks import HookPoint
from ..model.model import Model
from ..model.runner import pad, run_batch
from ..model.sites import SITES, Head
from .examples import Example

LEAST_GAIN = 0.002
_SHOWN = 3


def can_promote(model: Model) -> bool:
    config = model.config
    predicts = model.network.head is not None and bool(config.causal or model.tokenizer.mask_token)
    return predicts and not config.decoder and config.can("heads_off")


@torch.no_grad()
def promoted(
    model: Model, head: Head, examples: Sequence[Example], experiment: Experiment
) -> list[list[tuple[str, float]]]:
    """For each example, the tokens whose probability falls most when the head writes nothing at its looking word.

    A decoder predicts what follows that word. A masked model predicts the word itself, which is hidden from it.
    """
    encodings, places = zip(*(_question(model, example) for example in examples), strict=True)

    def silence(z: Tensor, hook: HookPoint) -> None:
        z[0, places[hook.row], head.head] = 0

    chances = []
    for hooks in [], [(SITES["self"].hook(head.layer, "z"), silence)]:
        kept = run_batch(
            model.network, pad(model.network, encodings), ["hook_final"], experiment=experiment, hooks=hooks
        )
        chances.append(model.network.unembed(kept["hook_final"][range(len(places)), places]).float().softmax(-1))
    gains, ids = (each.tolist() for each in (chances[0] - chances[1]).topk(_SHOWN))
    return [
        [(model.tokenizer.label(id_), gain) for id_, gain in zip(*row, strict=True) if gain >= LEAST_GAIN]
        for row in zip(ids, gains, strict=True)
    ]


def _question(model: Model, example: Example) -> tuple[Encoding, int]:
    encoding = model.inputs.encode(example.text)
    place = encoding.words[example.query].end - 1
    if model.config.causal:
        return encoding, place
    return model.inputs.masked(encoding, place), place
