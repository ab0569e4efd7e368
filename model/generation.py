"""Greedy writing, as token ids."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from .encoding import Encoding
from .experiment import Experiment
from .key_values import KeyValues
from .network import Batch, Network, Resume, Tokens, stack_hook
from .runner import pad, run_batch
from .sites import StackName

USUAL_ANSWER_LENGTH = 64  # of a chat


class Written(NamedTuple):
    ids: tuple[int, ...]
    stop_id: int | None  # the token by which the model ended; None where a limit did


def usual_target_length(source: Encoding) -> int:
    """Room for a translation, but not for a model that goes round in circles until the token limit."""
    return min(max(40, 2 * len(source)), 512)


def _banned_next(banned: Sequence[Sequence[int]], so_far: Sequence[int], vocabulary: int) -> list[int]:
    """List the tokens that would complete a banned run."""
    begun = (run for run in banned if list(run[:-1]) == list(so_far[len(so_far) + 1 - len(run) :]))
    return [run[-1] for run in begun if run[-1] < vocabulary]


@torch.no_grad()
def write(
    network: Network,
    text: Encoding,
    most_tokens: int,
    experiment: Experiment | None = None,
    on_token: Callable[[Sequence[int]], object] | None = None,
) -> Written:
    """A decoder's continuation of `text`, or an encoder-decoder's target for it. `on_token` is told all so far."""
    config, source, experiment = network.config, pad(network, [text]).text, experiment or Experiment()
    stack: StackName = "decoder" if config.decoder else "blocks"
    given = config.start_ids if config.decoder else text.ids[: text.open_length]
    past = None if experiment.looks_ahead(stack) else KeyValues(len(given) + max(most_tokens, 0))
    final, resume = stack_hook(stack, "hook_final"), None
    if config.decoder:
        memory = run_batch(network, Batch(source), ["hook_final"], experiment=experiment)["hook_final"]
        resume = Resume("decoder", memory=memory)

    def next_id(so_far: Sequence[int]) -> int:
        unread = so_far[past.length if past else 0 :]
        read = Tokens(torch.tensor([unread], device=network.device), (len(unread),))
        batch = Batch(source, read) if config.decoder else Batch(read)
        states = run_batch(network, batch, [final], experiment=experiment, resume=resume, past=past)[final]
        logits = network.unembed(states[0, -1])
        logits[_banned_next(config.banned, so_far, len(logits))] = -torch.inf
        return int(logits.argmax())

    written: list[int] = []
    while len(written) < most_tokens:
        chosen = next_id([*given, *written])
        if chosen in config.stop_ids:
            return Written(tuple(written), chosen)
        written.append(chosen)
        if on_token:
            on_token(written)
    return Written(tuple(written), None)
