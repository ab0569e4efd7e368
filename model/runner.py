"""The one way to run a network. Traces, sweeps, corpora, generation, the parser and training all call `run_batch`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .devices import within_gpu_memory
from .encoding import Encoding
from .experiment import Experiment
from .hooks import AllRecorded, Call, Hook, Route
from .key_values import KeyValues
from .network import Batch, Network, Resume, Tokens


def pad(network: Network, texts: Sequence[Encoding], targets: Sequence[Encoding] | None = None) -> Batch:
    """Texts, and an encoder-decoder's targets, as one batch on the network's device."""
    last_segment = max(network.config.n_segments - 1, 0)

    def padded(rows: Sequence[list[int]]) -> Tensor:
        return pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(network.device)

    def tokens(encodings: Sequence[Encoding]) -> Tokens:
        segments = [[min(piece.segment, last_segment) for piece in each.pieces] for each in encodings]
        return Tokens(padded([each.ids for each in encodings]), tuple(map(len, encodings)), padded(segments))

    return Batch(tokens(texts), tokens(targets) if targets else None)


def run_batch(
    network: Network,
    batch: Batch,
    keep: Collection[str] | None,
    *,
    experiment: Experiment | None = None,
    hooks: Sequence[Hook] = (),
    resume: Resume | None = None,
    gradients: bool = False,
    after_block: Callable[[], object] | None = None,
    into: Mapping[str, Tensor] | None = None,
    past: KeyValues | None = None,
    after_edit: Callable[[str, Tensor], object] | None = None,
    route: Route | None = None,
) -> dict[str, Tensor]:
    """Return the activations named in `keep`, or with None all of them, each [batch, ...].

    Each text gets the numbers that it gets alone; those at its padding mean nothing. The run ends with the last of
    `keep`. Those named in `into` are written there. Without targets, an encoder-decoder runs its encoder alone.
    With `past`, the last stack's tokens follow those that it holds.
    """
    experiment = experiment or Experiment()
    call = Call(
        batch.text.lengths,
        batch.target.lengths if batch.target else (),
        [*experiment.hooks(network.config), *hooks],
        experiment.parts_off(network.config),
        None if keep is None else set(keep),
        after_block,
        into or {},
        past,
        experiment.blocked_by_site,
        after_edit,
        route,
    )
    with within_gpu_memory(), torch.set_grad_enabled(gradients), suppress(AllRecorded):
        network(batch, call, resume)
    if past:
        past.length += (batch.target or batch.text).ids.shape[1]
    return call.recorded
