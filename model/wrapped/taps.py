"""Reading and replacing what a module is given or returns. The listener belongs to a thread, so threads share a model."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, NamedTuple

from torch import nn
from torch.utils.hooks import RemovableHandle

Side = Literal["input", "output"]


class Tap(NamedTuple):
    module: nn.Module
    side: Side  # the input is its first argument
    turn: int  # a module that layers share is called several times in a pass


Listener = Callable[[Tap, Any], Any]  # returns the value with which the pass goes on
_listening: ContextVar[tuple[Listener, Counter[tuple[nn.Module, Side]]] | None] = ContextVar("taps", default=None)


def install(modules: Iterable[nn.Module]) -> list[RemovableHandle]:
    handles: list[RemovableHandle] = []
    for module in set(modules):
        handles += module.register_forward_pre_hook(_before), module.register_forward_hook(_after)
    return handles


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listening.set((listener, Counter()))
    try:
        yield
    finally:
        _listening.reset(token)


def _before(module: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return arguments and (_told(module, "input", arguments[0]), *arguments[1:])


def _after(module: nn.Module, _arguments: tuple[Any, ...], output: Any) -> Any:
    return _told(module, "output", output)


def _told(module: nn.Module, side: Side, value: Any) -> Any:
    if (state := _listening.get()) is None:
        return value
    listener, turns = state
    turns[module, side] += 1
    return listener(Tap(module, side, turns[module, side] - 1), value)
