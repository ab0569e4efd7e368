"""Greedy writing, as token ids."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from .encoding import Encoding
from .experiment import Experiment
from .runner import pad, run_batch
from .transformer import Batch, Resume, Tokens, Transformer


class Written(NamedTuple):
    ids: tuple[int, ...]
    stop_id: int | None  # the token by which the model ended; None where a limit did


def usual_target_length(source: Encoding) -> int:
    """Room for a translation, but not for a model that goes round in circles until the token limit."""
    return max(40, 2 * len(source))


@torch.no_grad()
def write(
    network: Transformer,
    text: Encoding,
    most_tokens: int,
    experiment: Experiment | None = None,
    progress: Callable[[float], object] | None = None,
) -> Written:
    """A decoder's continuation of `text`, or an encoder-decoder's target for it."""
    config, source = network.config, pad(network, [text]).text
    memory = None
    if config.decoder:
        memory = run_batch(network, Batch(source), ["hook_final"], experiment=experiment)["hook_final"]

    def next_id(so_far: Sequence[int]) -> int:
        read = Tokens(torch.tensor([so_far], device=network.device), (len(so_far),))
        if memory is None:
            batch, resume, final = Batch(read), None, "hook_final"
        else:
            batch, resume, final = Batch(source, read), Resume("decoder", memory=memory), "decoder.hook_final"
        states = run_batch(network, batch, [final], experiment=experiment, resume=resume)[final]
        return int(network.unembed(states[0, -1]).argmax())

    given = config.start_ids if config.decoder else text.ids[: text.open_length]
    written: list[int] = []
    while len(written) < most_tokens:
        chosen = next_id([*given, *written])
        if chosen in config.stop_ids:
            return Written(tuple(written), chosen)
        written.append(chosen)
        if progress:
            progress(len(written) / most_tokens)
    return Written(tuple(written), None)
