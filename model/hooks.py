"""Hooks belong to a call, not to a module, so threads can share one model."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from torch import Tensor

from headscope.model.errors import InputError, UnknownHookError


@dataclass(frozen=True)
class HookPoint:
    """What a hook function is told about the place where it runs."""

    name: str

    @property
    def layer(self) -> int | None:
        return next((int(part) for part in self.name.split(".") if part.isdigit()), None)


HookFunction = Callable[[Tensor, HookPoint], Tensor | None]
Hook = tuple[str | Callable[[str], bool], HookFunction]


@dataclass
class Call:
    """The state of one forward pass: its hooks, the parts switched off and what it has recorded."""

    hooks: Sequence[Hook] = ()
    off: Collection[str] = ()
    keep: Collection[str] | None = ()  # None keeps everything
    recorded: dict[str, Tensor] = field(default_factory=dict)
    after_block: Callable[[], object] | None = None

    def __call__(self, name: str, value: Tensor) -> Tensor:
        for selector, function in self.hooks:
            if selector(name) if callable(selector) else selector == name:
                value = _apply(function, name, value)
        if self.keep is None or name in self.keep:
            self.recorded[name] = value
        return value


def _apply(function: HookFunction, name: str, value: Tensor) -> Tensor:
    # A hook may edit in place. The copy keeps that from reaching the weights or an earlier record.
    given = value.clone()
    result = function(given, HookPoint(name))
    if result is None:
        return given
    if not isinstance(result, Tensor):
        raise InputError(f"The hook on {name} returned a {type(result).__name__}; return a tensor or None.")
    if result.shape != value.shape:
        raise InputError(f"The hook on {name} returned shape {list(result.shape)} instead of {list(value.shape)}.")
    return result if result is given else result.to(value, copy=True)


def unknown_hook(name: object, known: Collection[str]) -> UnknownHookError:
    near = get_close_matches(str(name), list(known), n=3, cutoff=0.4)
    advice = f"Did you mean {', '.join(near)}?" if near else "model.hook_names lists them all."
    return UnknownHookError(f"There is no hook named {name!r}. {advice}")


def check_hooks(hooks: Sequence[Hook], known: Collection[str]) -> None:
    """Refuse a hook that could never run, since a silent no-op would look like a finding."""
    for hook in hooks:
        if not (isinstance(hook, tuple | list) and len(hook) == 2 and callable(hook[1])):
            raise InputError("Each hook is a pair: a name or a predicate on names, then fn(tensor, hook).")
        selector = hook[0]
        if not callable(selector):
            if selector not in known:
                raise unknown_hook(selector, known)
        elif not any(map(selector, known)):
            raise UnknownHookError("A hook's predicate matches no name. model.hook_names lists them all.")
