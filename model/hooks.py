"""Hooks belong to a call, not to a module, so threads can share one model."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from difflib import get_close_matches

from torch import Tensor

from ..language import listed, msg, sentences
from .errors import InputError, UnknownHookError
from .key_values import KeyValues
from .pausing import pause

MATRICES = ("hook_uncapped_scores", "hook_attn_scores", "hook_pattern")  # [head, query, key], in the order of a run


class AllRecorded(Exception):
    """Ends a pass that has given all that was asked of it."""


@dataclass(frozen=True)
class HookPoint:
    """What a hook function is told about the place where it runs."""

    name: str
    row: int = 0  # which text of the batch
    first: int = 0  # the position of its first token

    @property
    def layer(self) -> int | None:
        return next((int(part) for part in self.name.split(".") if part.isdigit()), None)


HookFunction = Callable[[Tensor, HookPoint], Tensor | None]
Selector = str | Callable[[str], bool]  # a hook's name, or a predicate on names
Hook = tuple[Selector, HookFunction]
# From a layer, "attn" or "mlp", the stream and what is recorded so far, to the stream that this sub-layer reads.
# Attention may be given one for each head's queries, keys and values: [3, head, batch, token, d_model].
Route = Callable[[int, str, Tensor, Mapping[str, Tensor]], Tensor]


@dataclass
class Call:
    """The state of one forward pass: its hooks, the parts switched off and what it has recorded."""

    lengths: Sequence[int]  # of each text, without its padding
    target_lengths: Sequence[int] = ()
    hooks: Sequence[Hook] = ()
    off: Collection[str] = ()
    keep: Set[str] | None = frozenset()  # None keeps everything
    after_block: Callable[[], object] | None = None
    into: Mapping[str, Tensor] = field(default_factory=dict)  # places made ready for some of what is kept
    past: KeyValues | None = None  # where the batch holds only the tokens that follow those
    blocked: Mapping[str, Sequence[tuple[int, int]]] = field(default_factory=dict)  # queries and keys, by site
    after_edit: Callable[[str, Tensor], object] | None = None  # told what a hook has changed
    route: Route | None = None
    recorded: dict[str, Tensor] = field(default_factory=dict)

    def __call__(self, name: str, value: Tensor) -> Tensor:
        pause()
        functions = [function for selector, function in self.hooks if matches(selector, name)]
        if functions:
            given, value = value, self._edited(name, value, functions)
            if self.after_edit and not value.equal(given):
                self.after_edit(name, value)
        if self.keep is None or name in self.keep:
            self.recorded[name] = self.into[name].copy_(value) if name in self.into else value
            if self.keep is not None and len(self.recorded) == len(self.keep):
                raise AllRecorded
        return value

    def watches(self, names: Iterable[str]) -> bool:
        """Tell whether any of these is recorded or has a hook."""
        return any(self.keep is None or name in self.keep or has_hook(self.hooks, name) for name in names)

    @property
    def first(self) -> int:
        return self.past.length if self.past else 0

    def _edited(self, name: str, value: Tensor, functions: Sequence[HookFunction]) -> Tensor:
        """A hook meets each text as if it were alone: in a batch of one, with no padding."""
        edited = value.clone()
        for row in range(len(value)):
            where = self._unpadded(name, row)
            own = value[where]
            for function in functions:
                own = _apply(function, HookPoint(name, row, self.first), own)
            edited[where] = own
        return edited

    def _unpadded(self, name: str, row: int) -> tuple[slice, ...]:
        text = slice(row, row + 1)
        queries = slice((self.target_lengths if name.startswith("decoder.") else self.lengths)[row])
        keys = slice(self.lengths[row]) if ".cross_attn." in name else queries
        if name.endswith(MATRICES):
            return text, slice(None), queries, slice(None) if self.past else keys
        return text, keys if name.endswith(("hook_k", "hook_v")) else queries


def matches(selector: Selector, name: str) -> bool:
    return selector(name) if callable(selector) else selector == name


def has_hook(hooks: Sequence[Hook], name: str) -> bool:
    return any(matches(selector, name) for selector, _ in hooks)


def _apply(function: HookFunction, hook: HookPoint, value: Tensor) -> Tensor:
    # A hook may edit in place. The copy keeps that from reaching the weights or an earlier record.
    given = value.clone()
    result = function(given, hook)
    if result is None:
        return given
    if not isinstance(result, Tensor):
        raise InputError(
            msg(
                "The hook on {hook} returned a {kind}; return a tensor or None.",
                hook=hook.name,
                kind=type(result).__name__,
            )
        )
    if result.shape != value.shape:
        raise InputError(
            msg(
                "The hook on {hook} returned shape {shape} instead of {wanted}.",
                hook=hook.name,
                shape=list(result.shape),
                wanted=list(value.shape),
            )
        )
    return result.to(value)


def unknown_hook(name: object, known: Collection[str]) -> UnknownHookError:
    near = get_close_matches(str(name), list(known), n=3, cutoff=0.4)
    advice = msg("Did you mean {names}?", names=listed(near)) if near else msg("model.hook_names lists them all.")
    return UnknownHookError(sentences(msg("There is no hook named {name}.", name=repr(name)), advice))


def check_hooks(hooks: Sequence[Hook], known: Collection[str]) -> None:
    """Refuse a hook that could never run, since a silent no-op would look like a finding."""
    for hook in hooks:
        if not (isinstance(hook, tuple | list) and len(hook) == 2 and callable(hook[1])):
            raise InputError(msg("Each hook is a pair: a name or a predicate on names, then fn(tensor, hook)."))
        selected(hook[0], known)


def selected(selector: Selector, known: Collection[str]) -> list[str]:
    names = [name for name in known if matches(selector, name)]
    if names:
        return names
    if callable(selector):
        raise UnknownHookError(msg("A hook's predicate matches no name. model.hook_names lists them all."))
    raise unknown_hook(selector, known)
