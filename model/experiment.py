"""A description of what to change in one run. It is a value, so it can key a cache or sit in a link."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

from torch import Tensor

from ..language import in_english, joined, listed, msg, plural
from .config import Config
from .errors import InputError
from .hooks import Hook, HookPoint
from .sites import SITES, Head, StackName, check_head, check_index, get_site, named_at, site_config

PARTS = {
    "positions": msg("positional encoding"),
    "residual": msg("residual connections"),
    "norm": msg("normalisation"),
    "scaling": msg("1/√d scaling"),
}


class Layer(NamedTuple):
    layer: int
    site: str = "self"

    def __str__(self) -> str:
        return named_at(self.site, str(self.layer))


class Neuron(NamedTuple):
    """One hidden unit of a feed-forward."""

    layer: int
    neuron: int
    site: str = "self"

    def __str__(self) -> str:
        return named_at(self.site, f"{self.layer}.{self.neuron}")


def neurons_hook(layer: int, site: str = "self") -> str:
    return f"{SITES[site].stack}.{layer}.mlp.hook_post"


class Link(NamedTuple):
    """One token attending to another, by position."""

    query: int
    key: int
    site: str = "self"

    def described(self) -> str:
        if self.site == "self":
            return msg("token {query} blocked from token {key}", query=self.query, key=self.key)
        if self.site == "cross":
            return msg("target token {query} blocked from source token {key}", query=self.query, key=self.key)
        return msg("target token {query} blocked from target token {key}", query=self.query, key=self.key)


_KINDS = {"heads": Head, "attention_layers": Layer, "mlp_layers": Layer, "blocked": Link, "neurons": Neuron}


@dataclass(frozen=True)
class Experiment:
    """Parts to switch off. A head is `(layer, head)`, a layer is a number and a link is `(query, key)`.

    A neuron is `(layer, neuron)`, by its place in `mlp.hook_post`.

    In an encoder-decoder, end any of them with "decoder" or "cross": `(2, 5, "cross")`, `(2, "decoder")`.
    """

    heads: Sequence[Any] = ()
    attention_layers: Sequence[Any] = ()
    mlp_layers: Sequence[Any] = ()
    by: Literal["zero", "mean"] = "zero"  # mean: over this text's tokens
    blocked: Sequence[Any] = ()
    off: Sequence[str] = ()  # keys of PARTS
    neurons: Sequence[Any] = ()

    def __post_init__(self) -> None:
        for name, kind in _KINDS.items():
            object.__setattr__(self, name, _as_sorted(getattr(self, name), kind))
        object.__setattr__(self, "off", tuple(sorted({self.off} if isinstance(self.off, str) else set(self.off))))
        if self.by not in ("zero", "mean"):
            raise InputError(msg("Parts are switched off by 'zero' or 'mean', not {given}.", given=repr(self.by)))
        for part in self.off:
            if part not in PARTS:
                raise InputError(
                    msg(
                        "There is no part named {part} to turn off. Choose from {parts}.",
                        part=repr(part),
                        parts=listed(PARTS),
                    )
                )

    def __bool__(self) -> bool:
        return any((self.replaced, self.blocked, self.off))

    def __str__(self) -> str:
        return in_english(self.message)

    @property
    def replaced(self) -> tuple[Head | Layer | Neuron, ...]:
        """The parts that give zero, or their mean."""
        return *self.heads, *self.attention_layers, *self.mlp_layers, *self.neurons

    @property
    def message(self) -> str:
        changes = [
            msg("{parts} zeroed", parts=parts) if self.by == "zero" else msg("{parts} set to the mean", parts=parts)
            for parts in self._switched_off()
        ]
        changes += [link.described() for link in self.blocked]
        changes += [msg("{part} off", part=PARTS[part]) for part in self.off]
        return joined(msg("; "), changes) if changes else msg("no change")

    def _switched_off(self) -> Iterator[str]:
        if heads := self.heads:
            yield plural("head {numbers}", "heads {numbers}", len(heads), numbers=listed(heads))
        if layers := self.attention_layers:
            yield plural("attention layer {numbers}", "attention layers {numbers}", len(layers), numbers=listed(layers))
        if layers := self.mlp_layers:
            yield plural(
                "feed-forward layer {numbers}", "feed-forward layers {numbers}", len(layers), numbers=listed(layers)
            )
        if neurons := self.neurons:
            yield plural("neuron {numbers}", "neurons {numbers}", len(neurons), numbers=listed(neurons))

    def looks_ahead(self, stack: StackName) -> bool:
        """Whether a later token changes earlier ones, as it does through a mean over the tokens."""
        return self.by == "mean" and any(SITES[part.site].stack == stack for part in self.replaced)

    def parts_off(self, config: Config) -> set[str]:
        """With those that the model was built without."""
        return {*self.off, *config.without}

    def heads_off(self, config: Config, site: str) -> set[Head]:
        """Those that are off alone, and those that are off with their layer."""
        count = site_config(config, site).n_heads
        with_layer = (Head(layer, head, its) for layer, its in self.attention_layers for head in range(count))
        return {head for head in (*self.heads, *with_layer) if head.site == site}

    @property
    def blocked_by_site(self) -> dict[str, list[tuple[int, int]]]:
        return {site: [link[:2] for link in self.blocked if link.site == site] for site in SITES}

    def check(self, config: Config) -> None:
        if any((self.attention_layers, self.mlp_layers, self.neurons, self.blocked, self.off)):
            config.require("insides")
        for head in self.heads:
            config.require("heads_off")
            check_head(config, head)
        for layer in (*self.attention_layers, *self.mlp_layers):
            check_index(layer.layer, site_config(config, layer.site).n_layers, "layer")
        for layer, neuron, site in self.neurons:
            check_index(layer, site_config(config, site).n_layers, "layer")
            check_index(neuron, site_config(config, site).d_mlp, "neuron")
        for link in self.blocked:
            get_site(config, link.site)

    def check_links(self, lengths: dict[StackName, int]) -> None:
        for link in self.blocked:
            check_index(link.query, lengths[SITES[link.site].stack], "token")
            check_index(link.key, lengths[SITES[link.site].key_stack], "token")

    def hooks(self, config: Config) -> list[Hook]:
        self.check(config)
        whole = partial(silence, by=self.by, where=(...,))
        hooks: list[Hook] = [
            (SITES[site].hook(layer, "z"), partial(silence, by=self.by, where=(..., head, slice(None))))
            for layer, head, site in self.heads
        ]
        hooks += [(SITES[site].output_hook(layer), whole) for layer, site in self.attention_layers]
        hooks += [(f"{SITES[site].stack}.{layer}.hook_mlp_out", whole) for layer, site in self.mlp_layers]
        by_hook: dict[str, list[int]] = {}  # one for a layer, since each hook copies the activation
        for layer, neuron, site in self.neurons:
            by_hook.setdefault(neurons_hook(layer, site), []).append(neuron)
        hooks += [(name, partial(silence, by=self.by, where=(..., neurons))) for name, neurons in by_hook.items()]
        return hooks


def _as_sorted(items: Iterable[Any], kind: Any) -> tuple[Any, ...]:
    try:
        return tuple(sorted({kind(*item) if isinstance(item, tuple | list) else kind(item) for item in items}))
    except TypeError:
        shape = f"({', '.join(kind._fields[:-1])})"
        message = f"Give a list with {shape} for each {kind.__name__.lower()}, not {items!r}."  # English: API only
        raise InputError(message) from None


def silence(value: Tensor, _hook: HookPoint, by: str, where: tuple[Any, ...]) -> None:
    """Replace part of an activation [batch, token, ...] by zero, or by its mean over the tokens."""
    value[where] = value[where].mean(1, keepdim=True) if by == "mean" else 0.0
