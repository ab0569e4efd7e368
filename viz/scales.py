"""Choosing the ends of a scale, so that a few outliers don't flatten the rest."""

import numpy as np
from torch import Tensor

from ..language import msg
from .axes import numbers

_FENCE = 3  # Tukey's "far out": this many interquartile ranges past a quartile
_NEAR = 0.15  # of its size; nearer than this is no outlier, however alike the rest are
_LOG_RATIO = 10
_ROUNDING = 1e-5  # of a scale's length: a weight of 1.0000001 is not past 1


def bulk_limits(values: Tensor) -> tuple[float, float]:
    """The range of the values that aren't far out."""
    array = numbers(values)
    low, high = np.nanquantile(array, [0.25, 0.75])
    reach = max(_FENCE * (high - low), _NEAR * abs(high))
    inside = array[(array >= low - reach) & (array <= high + reach)]
    if inside.min() < inside.max():
        return float(inside.min()), float(inside.max())
    return 0.0, float(np.nanmax(array)) or 1.0


def signed_limits(values: Tensor) -> tuple[float, float]:
    """A range about 0 that holds all but the largest 1%."""
    reach = float(np.nanquantile(np.abs(numbers(values)), 0.99)) or 1.0
    return -reach, reach


def past_limits(values: np.ndarray, limits: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Which values lie under a scale, and which over it."""
    low, high = limits
    slack = _ROUNDING * (high - low)
    return values < low - slack, values > high + slack


def clipping_note(values: Tensor, limits: tuple[float, float]) -> str:
    array = numbers(values)
    if not any(cells.any() for cells in past_limits(array, limits)):
        return ""
    return msg(
        "Outliers lie past the scale, and have a colour of their own at the end of the colour bar. "
        "The values run from {low:.4g} to {high:.4g}.",
        low=np.nanmin(array),
        high=np.nanmax(array),
    )


def needs_log(values: Tensor) -> bool:
    """One token's numbers can dwarf the rest, as the first one's do in GPT-2."""
    return bool(values.min() > 0 and values.max() > _LOG_RATIO * values.median())
