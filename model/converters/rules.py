"""Each layer's rule of attention, from a config's windows and its ways of stretching rotary positions."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ..checkpoint import Settings
from ..config import AttentionRule, Rotary
from ..positions import rotary_frequencies

FULL, SLIDING = "full_attention", "sliding_attention"
_Stretch = tuple[Tensor, float]  # how many times more slowly each pair turns, and the gain


def by_layer(
    settings: Settings, full: AttentionRule, sliding: AttentionRule, slides: Callable[[int], object]
) -> tuple[AttentionRule, ...]:
    """`slides` tells which layers have the window, where the config doesn't list them."""
    count, rules = settings.size("num_hidden_layers"), {FULL: full, SLIDING: sliding}
    kinds = settings.get("layer_types", [SLIDING if slides(layer) else FULL for layer in range(count)])
    if len(kinds) != count or not all(kind in (FULL, SLIDING) for kind in kinds):
        raise settings.refusal("layer_types")
    return tuple(rules[kind] for kind in kinds)


def looking_back(settings: Settings, default: int | None) -> int | None:
    """A decoder's `sliding_window` counts the token itself."""
    return settings.size("sliding_window", default) - 1 if settings.unless_null("sliding_window", default) else None


def rope_settings(settings: Settings) -> Mapping[str, Any]:
    return settings.get("rope_scaling") or settings.get("rope_parameters", {})


def rope_kind(values: Mapping[str, Any]) -> str:
    return values.get("rope_type") or values.get("type") or "default"


def read_rotary(
    settings: Settings, values: Mapping[str, Any], d_head: int, base: float, share: float | None = None
) -> Rotary:
    """`share` is the default part of each head that turns; None if the family always turns all of it."""
    rope, kind = Settings(values), rope_kind(values)
    if share is None:
        settings.only("partial_rotary_factor", 1)
        rope.only("partial_rotary_factor", 1)
    plain = Rotary(int(d_head * rope.get("partial_rotary_factor", share or 1)), rope.get("rope_theta", base))
    if kind == "default":
        return plain
    if kind not in _STRETCHES:
        raise settings.refusal("rope_scaling" if settings.get("rope_scaling") else "rope_parameters")
    longest, field = settings.size("max_position_embeddings", 2048), "original_max_position_embeddings"
    context = settings.size(field, rope.size(field, longest))
    slowed, gain = _STRETCHES[kind](rope, plain, rope.get("factor", longest / context), context)
    if len(slowed) != plain.width // 2:
        raise rope.refusal("short_factor")
    return replace(plain, slowed=tuple(slowed.tolist()), gain=gain)


def _blended(kept: Tensor, factor: float) -> Tensor:
    """Between a pair's own speed, where `kept` is 1, and that speed over `factor`."""
    return 1 / (kept + (1 - kept) / factor)


def _linear(_rope: Settings, plain: Rotary, factor: float, _context: int) -> _Stretch:
    return torch.full((plain.width // 2,), float(factor)), 1.0


def _llama3(rope: Settings, plain: Rotary, factor: float, context: int) -> _Stretch:
    """Only waves that turn few times in the original context are slowed."""
    low, high = rope.get("low_freq_factor", 1.0), rope.get("high_freq_factor", 4.0)
    turns = context * rotary_frequencies(plain).double() / (2 * math.pi)
    return _blended(((turns - low) / (high - low)).clamp(0, 1), factor), 1.0


def _yarn(rope: Settings, plain: Rotary, factor: float, context: int) -> _Stretch:
    """Peng et al. (2023): the same idea, with the blend going by the pair's number."""

    def pair_that_turns(times: float) -> float:
        return plain.width / 2 * math.log(context / (2 * math.pi * times), plain.base)

    def gain(weight: float) -> float:
        return 1 + 0.1 * weight * math.log(max(factor, 1))

    first, last = pair_that_turns(rope.get("beta_fast") or 32), pair_that_turns(rope.get("beta_slow") or 1)
    if rope.get("truncate", True):
        first, last = math.floor(first), math.ceil(last)
    first, last = max(first, 0), min(last, plain.width - 1)
    kept = 1 - ((torch.arange(plain.width // 2).double() - first) / (last - first or 0.001)).clamp(0, 1)
    weights = rope.get("mscale"), rope.get("mscale_all_dim")
    usual = gain(weights[0]) / gain(weights[1]) if all(weights) else gain(1)
    return _blended(kept, factor), rope.get("attention_factor", usual)


def _longrope(rope: Settings, _plain: Rotary, factor: float, context: int) -> _Stretch:
    """Ding et al. (2024), within the original context."""
    usual = math.sqrt(1 + math.log(max(factor, 1), context))
    return torch.tensor(rope.get("short_factor", [])), rope.get("attention_factor", usual)


_STRETCHES = {"linear": _linear, "llama3": _llama3, "yarn": _yarn, "longrope": _longrope}


def two_rotaries(
    settings: Settings, d_head: int, bases: tuple[float, float], stretch_both: bool
) -> tuple[Rotary, Rotary]:
    """Those of the full layers and of the sliding ones. An older config has one `rope_scaling` for either or both."""
    nested, scaling = settings.get("rope_parameters", {}), settings.get("rope_scaling", {})
    full, sliding = ({**(nested.get(kind) or {})} for kind in (FULL, SLIDING))
    return (
        read_rotary(settings, full | scaling, d_head, bases[0]),
        read_rotary(settings, sliding | (scaling if stretch_both else {}), d_head, bases[1]),
    )
