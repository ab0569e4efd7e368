"""Finding a stack's parts by a trial run. Nothing is assumed from a name that the numbers can show."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ...language import msg
from ..errors import LoadError
from ..network import Tokens
from . import taps
from .stack import Anatomy, Reading, agree, first_of, matrices, run_module, widened
from .taps import Tap

_TRIES_FOR_A_LAYER = 4  # modules that read the heads' outputs; after those, the heads have been mixed


class Event(NamedTuple):
    tap: Tap
    value: Any


class UnsuitedError(LoadError):
    """The reason why a model can't be shown, to follow its name."""


def not_a_matrix() -> UnsuitedError:
    return UnsuitedError(msg("its attention isn't a table of weights from each token to each token"))


def no_stream() -> UnsuitedError:
    return UnsuitedError(msg("its layers don't each put out one vector of the same size for each token"))


@contextmanager
def recording(model: nn.Module, differentiable: nn.Module | None = None) -> Iterator[list[Event]]:
    """Note what every module is given and returns. Gradients start at the output of `differentiable`."""
    events: list[Event] = []

    def note(tap: Tap, value: Any) -> Any:
        if tap.module is differentiable and tap.side == "output":
            value = value.detach().requires_grad_().clone()  # a leaf couldn't be changed in place
        events.append(Event(tap, value.detach().clone() if tap.module is differentiable else value))
        return value

    handles = taps.install(model.modules())
    try:
        with taps.listening(note), torch.enable_grad():
            yield events
    finally:
        for handle in handles:
            handle.remove()


def examine(module: nn.Module, table: nn.Module, reading: Reading, sites: Sequence[str]) -> tuple[Anatomy, Any]:
    """Give a stack's anatomy and its output. `table` embeds its tokens, and the first of `sites` is its own attention."""
    with recording(module, table) as events:
        output = run_module(module, reading, output_attentions=True, output_hidden_states=True)
    rows, length = reading.tokens.ids.shape
    found = {site: matrices(output, site) for site in sites}
    for site, weights in found.items():
        _check_weights(
            weights, rows, length, reading.memory.shape[1] if site == "cross" and reading.memory is not None else length
        )
    heads = {each.shape[1] for weights in found.values() for each in weights}
    if len(heads) > 1:
        raise UnsuitedError(msg("its layers have different numbers of heads"))
    states = list(output.hidden_states or ())
    final = output.last_hidden_state
    block_ends = _block_ends(module, events, len(states) - 1)
    if len(states) < 2 or final.shape[:-1] != (rows, length) or len({each.shape for each in states[:-1]}) > 1:
        raise no_stream()
    last_block = None
    if states[0].shape != final.shape:
        if not block_ends or first_of(block_ends[-1].value).shape != states[0].shape:
            raise no_stream()
        last_block = block_ends[-1].tap

    layers = {site: _layers_of(weights, states) for site, weights in found.items()}
    embedding, embedded = next(each for each in events if each.tap == Tap(table, "output", 0))
    tokens_first = embedded.shape[:2] == (length, rows)
    anatomy = Anatomy(
        n_layers=len(states) - 1,
        n_heads=heads.pop(),
        d_model=final.shape[-1],
        causal=not any(each.triu(1).any() for each in found[sites[0]]),
        layers=layers,
        embedding=embedding,
        tokens_first=tokens_first,
        embed_scale=_scale(embedded.transpose(0, 1) if tokens_first else embedded, table, reading.tokens),
        block_ends=frozenset(tap for tap, _ in block_ends),
        final_norm=_final_norm(module, events, final),
        stream_axes=(0, 1) if states[0].shape[:2] == (rows, length) else (1, 2),
        last_block=last_block,
    )
    outputs = {
        (site, layer): event
        for site, weights in found.items()
        for layer, event in zip(layers[site], _head_outputs(events, weights), strict=False)
    }
    if len(outputs) == sum(map(len, found.values())):
        width = next(iter(outputs.values())).value[0, 0].numel() // anatomy.n_heads
        anatomy = replace(anatomy, head_outputs={event.tap: place for place, event in outputs.items()}, d_head=width)
    can_cache = anatomy.causal and _can_cache(module, reading, final)
    return replace(anatomy, can_cache=can_cache), output


def _check_weights(weights: Sequence[Any], rows: int, queries: int, keys: int) -> None:
    if not weights:
        raise UnsuitedError(msg("it has no attention that the transformers library hands over"))
    for each in weights:
        if not isinstance(each, Tensor) or each.dim() != 4 or (len(each), *each.shape[2:]) != (rows, queries, keys):
            raise not_a_matrix()
        if not (each.min() >= 0 and each.float().sum(-1).max() < 1.05):  # a head may keep back some of its weight
            raise not_a_matrix()


def _layers_of(weights: Sequence[Tensor], states: Sequence[Tensor]) -> list[int]:
    """Number the layers that have attention. In a hybrid, each is the last whose input its weights depend on."""
    if len(weights) == len(states) - 1:
        return list(range(len(weights)))
    layers = [_last_read(each, states) for each in weights]
    if layers != sorted(set(layers)) or layers[0] < 0 or layers[-1] >= len(states) - 1:
        raise UnsuitedError(msg("its attention doesn't come one table to a layer"))
    return layers


def _last_read(weights: Tensor, states: Sequence[Tensor]) -> int:
    layer_of = {state.grad_fn: layer for layer, state in enumerate(states)}
    last, waiting, seen = -1, [weights.grad_fn], set()
    while waiting:
        node = waiting.pop()
        if node is None or node in seen:
            continue
        seen.add(node)
        if node in layer_of:
            last = max(last, layer_of[node])
        else:
            waiting += [earlier for earlier, _ in node.next_functions]
    return last


def _scale(embedded: Tensor, table: nn.Module, tokens: Tokens) -> float:
    """Some tables multiply their rows as they hand them out."""
    rows = widened(table.get_parameter("weight")[tokens.ids])
    return float(widened(embedded).norm() / rows.norm())


def _block_ends(module: nn.Module, events: Sequence[Event], n_layers: int) -> list[Event]:
    """Find the ends of the blocks, where a run reports its progress and may pause."""
    for blocks in module.modules():
        if isinstance(blocks, nn.ModuleList):
            ends = [each for each in events if each.tap.side == "output" and each.tap.module in blocks]
            if len(ends) == n_layers:
                return ends
    return []


def _final_norm(module: nn.Module, events: Sequence[Event], final: Tensor) -> Tap | None:
    """Find a norm after the last block. The library gives that block's output only with the norm applied."""
    outside_blocks = {
        each
        for name, each in module.named_modules()
        if "Norm" in type(each).__name__ and not any(part.isdigit() for part in name.split("."))
    }
    for tap, value in reversed(events):
        if tap.module in outside_blocks and tap.side == "output" and isinstance(value, Tensor) and value.equal(final):
            return tap._replace(side="input") if tap.turn == 0 else None
    return None


def _head_outputs(events: Sequence[Event], weights: Sequence[Tensor]) -> Iterator[Event]:
    """Yield where each layer's heads' outputs lie side by side, and stop at a layer that has no such place."""
    inputs = iter([each for each in events if each.tap.side == "input" and isinstance(each.value, Tensor)])
    for pattern in weights:
        rows, heads, length, _ = pattern.shape
        tries = 0
        for event in inputs:
            z = event.value
            if z.dim() < 3 or z.shape[:2] != (rows, length) or z[0, 0].numel() % heads:
                continue
            if (is_z := _is_output_of(z, pattern)) is None:
                continue
            if is_z:
                yield event
                break
            if (tries := tries + 1) == _TRIES_FOR_A_LAYER:
                return


def _is_output_of(z: Tensor, pattern: Tensor) -> bool | None:
    """Tell whether each head's slice of `z` is linear in its own weights, so that zeroing it switches that head off.

    If so, by Euler's theorem, the weights times the gradient of ½‖z‖² sum to the slice's squared length.
    None means that `z` comes before these weights.
    """
    if not (z.requires_grad and pattern.requires_grad):
        return None
    try:
        (slope,) = torch.autograd.grad(z, pattern, z.detach(), retain_graph=True, allow_unused=True)
    except RuntimeError:  # it was changed in place since
        return False
    if slope is None:
        return None
    through_weights = (widened(slope) * widened(pattern)).sum((2, 3))
    squared_lengths = widened(z).flatten(2).unflatten(2, (pattern.shape[1], -1)).square().sum((1, 3))
    return agree(through_weights, squared_lengths, z.dtype)


@torch.no_grad()
def _can_cache(module: nn.Module, reading: Reading, final: Tensor) -> bool:
    """Tell whether the stack gives the same when it reads its last two tokens one at a time, from its own cache."""
    ids, cache = reading.tokens.ids, None
    length = ids.shape[1]
    try:
        for start, end in (0, length - 2), (length - 2, length - 1), (length - 1, length):
            tokens = Tokens(ids[:, start:end], (end - start,) * len(ids))
            output = run_module(module, Reading(tokens, reading.memory, cache, start), use_cache=True)
            cache = output.cache
    except Exception:  # it has no cache, or one of another kind
        return False
    return agree(output.last_hidden_state, final[:, -1:], final.dtype)
