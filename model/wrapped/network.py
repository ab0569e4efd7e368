"""A `transformers` model behind the interface of our own network: the same hooks, as far as it shows them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ...language import msg
from ..abilities import UnableError
from ..config import Config
from ..errors import HeadscopeError, InputError, first_line
from ..hooks import AllRecorded, Call, HookFunction, HookPoint
from ..network import Batch, Network, Resume, Tokens, stack_hook
from ..pausing import pause
from ..sites import SITES, StackName, stack_config
from . import taps
from .stack import Anatomy, Reading, first_of, matrices, run_module, widened
from .taps import Tap


class WrappedStack(NamedTuple):
    module: nn.Module
    anatomy: Anatomy


class WrappedNetwork(Network):
    """Its embeddings and its heads' outputs can be edited. Its attention and its stream can only be read."""

    def __init__(
        self,
        model: nn.Module,
        config: Config,
        stacks: Mapping[StackName, WrappedStack],
        head: nn.Module | None,
        task: nn.Module | None,
    ) -> None:
        super().__init__()
        self.model, self.config, self.stacks, self.head, self.task = model, config, stacks, head, task
        watched = [
            tap.module
            for _, anatomy in stacks.values()
            for tap in (anatomy.embedding, anatomy.final_norm, *anatomy.head_outputs, *anatomy.block_ends)
            if tap
        ]
        taps.install(watched)

    @property
    def token_table(self) -> Tensor:
        return self.stacks["blocks"].anatomy.embedding.module.get_parameter("weight")

    def as_output(self, stream: Tensor) -> Tensor:
        norm = self.stacks["decoder" if self.config.decoder else "blocks"].anatomy.final_norm
        return widened(norm.module(stream.to(self.token_table.dtype))) if norm else stream

    def forward(self, batch: Batch, call: Call, resume: Resume | None = None) -> None:
        """Texts of one length run together, since padding changes some models' results. A stack is never resumed."""
        batch = batch if self.config.decoder else Batch(batch.text)
        groups = defaultdict(list)
        for row, length in enumerate(batch.text.lengths):
            groups[length, batch.target and batch.target.lengths[row]].append(row)
        if len(groups) == 1:
            self._run(batch, call, resume.memory if resume else None)
            return
        recorded = []
        for rows in groups.values():
            text, target = _some(batch.text, rows), batch.target and _some(batch.target, rows)
            hooks = [(selector, partial(_in_row, function, rows)) for selector, function in call.hooks]
            own = replace(call, lengths=text.lengths, hooks=hooks, into={}, recorded={})
            own.target_lengths = target.lengths if target else ()
            with suppress(AllRecorded):
                self._run(Batch(text, target), own, None)
            recorded.append(own.recorded)
        for name in list(recorded[0]):
            parts = [each.pop(name) for each in recorded]
            call.recorded[name] = _padded(parts, list(groups.values()), call.into.get(name))

    def _run(self, batch: Batch, call: Call, memory: Tensor | None) -> None:
        if memory is None:
            memory = self._run_stack("blocks", Reading(batch.text), call)
        if batch.target:
            self._run_stack("decoder", Reading(batch.target, memory.to(self.token_table.dtype)), call)

    def _run_stack(self, name: StackName, reading: Reading, call: Call) -> Tensor:
        module, anatomy = self.stacks[name]
        if not stack_config(self.config, name).n_segments:
            reading = reading._replace(tokens=reading.tokens._replace(segments=None))
        past = call.past if anatomy.causal else None
        if past and anatomy.can_cache:
            reading = reading._replace(cache=past.library_state, first=past.length)
        elif past:
            reading, call = _from_the_start(reading, call)

        patterns = [SITES[site].hook(layer, "pattern") for site in anatomy.layers for layer in range(anatomy.n_layers)]
        stream = [f"{name}.0.hook_resid_pre", *(f"{name}.{layer}.hook_resid_post" for layer in range(anatomy.n_layers))]
        listener = _Listener(name, anatomy, call)
        options = {"use_cache": bool(past and anatomy.can_cache)} if anatomy.causal else {}
        with _explained(listener), taps.listening(listener):
            output = run_module(
                module,
                reading,
                output_attentions=call.watches(patterns),
                output_hidden_states=call.watches(stream),
                **options,
            )
        if past and anatomy.can_cache:
            past.library_state = output.cache

        final = widened(output.last_hidden_state)
        read_only = replace(call, after_edit=_refuse_edit)
        for site in anatomy.layers if call.watches(patterns) else ():
            keys = final if site != "cross" or reading.memory is None else reading.memory
            for layer, weights in enumerate(_by_layer(output, site, anatomy, keys.shape[1])):
                read_only(SITES[site].hook(layer, "pattern"), widened(weights))
        if anatomy.head_outputs:
            for site, layer in _without_attention(anatomy):
                read_only(
                    SITES[site].hook(layer, "z"), final.new_zeros(*final.shape[:2], anatomy.n_heads, anatomy.d_head)
                )
        if call.watches(stream):
            states = *output.hidden_states[:-1], listener.last_state if anatomy.last_state else output.hidden_states[-1]
            for hook, state in zip(stream, states, strict=True):
                read_only(hook, anatomy.by_token(state))
        return call(stack_hook(name, "hook_final"), final)


class _Listener:
    """Passes what the taps meet through the call's hooks."""

    def __init__(self, stack: StackName, anatomy: Anatomy, call: Call) -> None:
        self.stack, self.anatomy, self.call = stack, anatomy, call
        self.last_state: Any = None
        self.is_busy = False  # an error then is a hook's or ours, and not the library's

    def __call__(self, tap: Tap, value: Any) -> Any:
        self.is_busy = True
        value = self._edited(tap, value)
        self.is_busy = False
        return value

    def _edited(self, tap: Tap, value: Any) -> Any:
        anatomy = self.anatomy
        pause()
        if tap == anatomy.embedding:
            batch_axis = int(anatomy.tokens_first)
            embedded = self.call(stack_hook(self.stack, "hook_embed"), widened(value.transpose(0, batch_axis)))
            return embedded.transpose(0, batch_axis).to(value.dtype, copy=True)  # the model may change it in place
        if tap in anatomy.head_outputs:
            site, layer = anatomy.head_outputs[tap]
            z = widened(value).flatten(2).unflatten(2, (anatomy.n_heads, -1))
            return self.call(SITES[site].hook(layer, "z"), z).reshape(value.shape).to(value.dtype)
        if tap == anatomy.last_state:
            self.last_state = first_of(value)
        if tap in anatomy.block_ends and self.call.after_block:
            self.call.after_block()
        return value


@contextmanager
def _explained(listener: _Listener) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, IndexError) as error:
        if listener.is_busy or isinstance(error, HeadscopeError | torch.OutOfMemoryError):
            raise
        message = msg("The transformers library can't run this text ({cause}).", cause=first_line(error))
        raise InputError(message) from error


def _from_the_start(reading: Reading, call: Call) -> tuple[Reading, Call]:
    """For a stack with no cache, put the tokens that it has read before those that follow."""
    past, ids = call.past, reading.tokens.ids
    assert past is not None
    past.library_state = ids = ids if past.library_state is None else torch.cat([past.library_state, ids], 1)
    lengths = (ids.shape[1],) * len(ids)
    return reading._replace(tokens=Tokens(ids, lengths)), replace(
        call, lengths=lengths, target_lengths=lengths, past=None
    )


def _without_attention(anatomy: Anatomy) -> list[tuple[str, int]]:
    return [
        (site, layer) for site, has in anatomy.layers.items() for layer in range(anatomy.n_layers) if layer not in has
    ]


def _by_layer(output: Any, site: str, anatomy: Anatomy, keys: int) -> list[Tensor]:
    """Give each layer's weights. Those of a layer without attention are zero."""
    rows, queries, _ = output.last_hidden_state.shape
    shape = rows, anatomy.n_heads, queries, keys
    found = matrices(output, site)
    if [each.shape for each in found] != [shape] * len(anatomy.layers[site]):
        raise InputError(
            msg(
                "On a text of this length, the model's attention isn't a table of weights from each token to each token."
            )
        )
    by_layer = dict(zip(anatomy.layers[site], found, strict=True))
    nothing = found[0].new_zeros(()).expand(shape)
    return [by_layer.get(layer, nothing) for layer in range(anatomy.n_layers)]


def _refuse_edit(_name: str, _value: Tensor) -> None:
    raise UnableError.lacking("insides")


def _some(tokens: Tokens, rows: Sequence[int]) -> Tokens:
    length = tokens.lengths[rows[0]]
    segments = None if tokens.segments is None else tokens.segments[list(rows), :length]
    return Tokens(tokens.ids[list(rows), :length], (length,) * len(rows), segments)


def _in_row(function: HookFunction, rows: Sequence[int], value: Tensor, hook: HookPoint) -> Tensor | None:
    return function(value, replace(hook, row=rows[hook.row]))


def _padded(parts: Sequence[Tensor], groups: Sequence[list[int]], place: Tensor | None) -> Tensor:
    """Put each group's activations in their rows of one tensor."""
    sizes = [max(sizes) for sizes in zip(*(part.shape[1:] for part in parts), strict=True)]
    whole = parts[0].new_zeros(sum(map(len, groups)), *sizes) if place is None else place.zero_()
    for rows, part in zip(groups, parts, strict=True):
        whole[(slice(None), *map(slice, part.shape[1:]))][rows] = part.to(whole)
    return whole
