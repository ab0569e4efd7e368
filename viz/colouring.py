"""A heatmap's colours: its scale, the two colours for values past its limits, and ink that can be read on each cell."""

from typing import Any, Literal, NamedTuple

import numpy as np
from plotly.colors import hex_to_rgb, sequential

from ..language import msg
from .axes import COLOURS
from .scales import past_limits

ScaleName = Literal["plain", "signed", "root", "positive"]
_Stop = tuple[float, str, float]  # its place from 0 to 1, its colour and its opacity

_BLUE = COLOURS[0]
_ORANGE = COLOURS[4]
_STOPS: dict[ScaleName, list[_Stop]] = {
    "plain": [(at / 9, colour, 1) for at, colour in enumerate(sequential.Viridis)],
    "root": [((at / 9) ** 2, colour, 1) for at, colour in enumerate(sequential.Viridis)],  # as in the thumbnails
    "signed": [(0, _ORANGE, 1), (0.4999, _ORANGE, 0.04), (0.5001, _BLUE, 0.04), (1, _BLUE, 1)],
    "positive": [(0, _BLUE, 0.35), (1, _BLUE, 1)],
}
_UNDER_AND_OVER = "#c9b8f0", "#e6339a"
_SIGNED_UNDER_AND_OVER = "#c2004b", "#7b3ff2"
_END_BAND = 0.1  # of the scale's length
_MARGIN = 1e-5  # of it too: a value at a limit is within it
_PAPERS = (255, 255, 255), (17, 21, 28)  # of the light theme and the dark
_EVEN_LUMINANCE = 0.179  # black and white contrast equally with this, by WCAG's formula


class Colouring(NamedTuple):
    stops: list[_Stop]
    low: float
    high: float
    ticks: dict[float, str]  # of the colour bar, if not Plotly's own

    def colorscale(self) -> list[list[Any]]:
        def written(colour: str, opacity: float) -> str:
            return colour if opacity == 1 else "rgba({},{},{},{})".format(*hex_to_rgb(colour), opacity)

        return [[place, written(colour, opacity)] for place, colour, opacity in self.stops]

    def inks(self, values: np.ndarray) -> np.ndarray:
        """Black or white for each cell, or "" where the page shows through and so its theme decides."""
        places, colours, opacities = zip(*self.stops, strict=True)
        at = (np.nan_to_num(values) - self.low) / (self.high - self.low or 1)
        channels = np.transpose([hex_to_rgb(colour) for colour in colours])
        fills = np.stack([np.interp(at, places, channel) for channel in channels], axis=-1)
        opacity = np.interp(at, places, opacities)[..., None]
        on_light, on_dark = (_luminance(opacity * fills + (1 - opacity) * paper) > _EVEN_LUMINANCE for paper in _PAPERS)
        return np.where((on_light != on_dark) | np.isnan(values), "", np.where(on_light, "#000", "#fff"))


def colouring(values: np.ndarray, scale: ScaleName, limits: tuple[float, float] | None) -> Colouring:
    """Where values lie past a limit, the scale goes on with a band of another colour."""
    low, high = limits or _own_limits(values, scale)
    under, over = (bool(cells.any()) for cells in past_limits(values, (low, high)))
    if not (under or over) or low == high:
        return Colouring(_STOPS[scale], low, high, {})
    before = _END_BAND * under
    length = 1 + before + _END_BAND * over
    start = (before - _MARGIN * under) / length
    end = (before + 1 + _MARGIN) / length if over else 1
    under_colour, over_colour = _SIGNED_UNDER_AND_OVER if scale == "signed" else _UNDER_AND_OVER
    stops = [(start * (1 - place) + end * place, colour, opacity) for place, colour, opacity in _STOPS[scale]]
    band = _END_BAND * (high - low)
    ticks = {tick: f"{tick:.6g}" for tick in _round_numbers(low + band * under / 2, high - band * over / 2)}
    if under:
        stops = [(0, under_colour, 1), (start, under_colour, 1), *stops]
        ticks[low - band / 2] = msg("▼ under {limit:.4g}", limit=low)
    if over:
        stops += [(end, over_colour, 1), (1, over_colour, 1)]
        ticks[high + band / 2] = msg("▲ over {limit:.4g}", limit=high)
    return Colouring(stops, low - band * under, high + band * over, dict(sorted(ticks.items())))


def _own_limits(values: np.ndarray, scale: ScaleName) -> tuple[float, float]:
    known = values[~np.isnan(values)]
    if not known.size:
        return 0, 1
    low, high = float(known.min()), float(known.max())
    if scale == "signed":
        reach = max(-low, high) or 1
        return -reach, reach
    return (low, high) if low < high else (low - 0.5, high + 0.5)


def _round_numbers(low: float, high: float) -> list[float]:
    """Two to four of them, evenly spaced."""
    power = 10 ** np.floor(np.log10((high - low) / 4))
    step = next(each * power for each in (1, 2, 5, 10) if each * power >= (high - low) / 4)
    return [float(count * step) for count in range(int(np.ceil(low / step)), int(np.floor(high / step)) + 1)]


def _luminance(colours: np.ndarray) -> np.ndarray:
    shares = colours / 255
    linear = np.where(shares <= 0.04045, shares / 12.92, ((shares + 0.055) / 1.055) ** 2.4)
    return linear @ (0.2126, 0.7152, 0.0722)
