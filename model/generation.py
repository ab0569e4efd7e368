"""Writing, as token ids."""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import NamedTuple

import torch
from torch import Tensor

from .encoding import Encoding
from .experiment import Experiment
from .key_values import KeyValues
from .network import Batch, Network, Resume, Tokens, stack_hook
from .runner import pad, run_batch
from .sampling import GREEDY, Sampler, Sampling
from .sites import StackName

USUAL_ANSWER_LENGTH = 64  # of a chat


class Written(NamedTuple):
    ids: tuple[int, ...]
    stop_id: int | None  # the token by which the model ended; None where a limit did


def usual_target_length(source: Encoding) -> int:
    """Room for a translation, but not for a model that goes round in circles until the token limit."""
    return min(max(40, 2 * len(source)), 512)


def without_banned(logits: Tensor, banned: Sequence[Sequence[int]], so_far: Sequence[int]) -> Tensor:
    """Rule out the tokens that would complete a banned run."""
    begun = (run for run in banned if list(run[:-1]) == list(so_far[len(so_far) + 1 - len(run) :]))
    ids = torch.tensor([run[-1] for run in begun if run[-1] < len(logits)], dtype=torch.long)
    return logits.index_fill(0, ids, -torch.inf)


@torch.no_grad()
def write(
    network: Network,
    text: Encoding,
    most_tokens: int,
    experiment: Experiment | None = None,
    on_token: Callable[[Sequence[int]], object] | None = None,
    *,
    sampling: Sampling = GREEDY,
    begun: Sequence[int] = (),
) -> Written:
    """Write a decoder's continuation of `text`, or an encoder-decoder's target for it.

    It starts with the ids `begun`, which count towards `most_tokens`. `on_token` is told all so far.
    """
    config, source, experiment = network.config, pad(network, [text]).text, experiment or Experiment()
    written = list(takewhile(lambda token: token not in config.stop_ids, begun))
    if len(written) < len(begun):
        return Written(tuple(written), begun[len(written)])
    # A continuation's earlier tokens are part of `text`.
    earlier = 0 if config.decoder or text.answer_start is None else text.open_length - text.answer_start
    sampler = Sampler(sampling, earlier + len(begun))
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
        return sampler.choose(without_banned(network.unembed(states[0, -1]), config.banned, so_far))

    while len(written) < most_tokens:
        chosen = next_id([*given, *written])
        if chosen in config.stop_ids:
            return Written(tuple(written), chosen)
        written.append(chosen)
        if on_token:
            on_token(written)
    return Written(tuple(written), None)
