"""A sentence whose words are shaded by a number each."""

from collections.abc import Sequence
from math import isnan

from ..language import joined
from . import svg
from .axes import COLOURS, shorten, shorten_quantity
from .labels import name_and_value

_WIDTH, _LINE, _WORD, _NOTE, _GAP = 470, 48, 17, 13, 4
_DEEPEST = 0.7  # the text must stay readable in both themes
_LEGEND_STEPS, _LEGEND_STEP = 9, 16


def shaded_words(
    words: Sequence[str],
    values: Sequence[float],
    notes: Sequence[str],
    quantity: str,
    most: float,
    signed: bool = False,
) -> svg.Drawing:
    """Each word has its note under it. `most` gets the deepest shade; with `signed`, negative values are orange."""

    def shade(value: float, **box: float) -> str:
        depth = 0.0 if isnan(value) else _DEEPEST * min(abs(value) / most, 1)
        return svg.element("rect", fill=COLOURS[4 if value < 0 else 0], fill_opacity=f"{depth:.2f}", **box)

    parts, x, y = [], 0.0, 2.0
    for word, value, note in zip(words, values, notes, strict=True):
        word, note = shorten(word, 30), shorten(note, 30)
        width = max(svg.text_width(word, _WORD), svg.text_width(note, _NOTE)) + 8
        if x and x + width > _WIDTH:
            x, y = 0.0, y + _LINE
        parts += [shade(value, x=x, y=y, width=width, height=27, rx=5), svg.text(word, x + width / 2, y + 20, _WORD)]
        parts.append(svg.text(note, x + width / 2, y + 41, _NOTE, opacity="0.8"))
        x += width + _GAP
    y, least = y + _LINE + 8, -most if signed else 0.0
    left = round(svg.text_width(f"{least:.2g}", _NOTE)) + 12
    for step in range(_LEGEND_STEPS):
        value = least + (most - least) * step / (_LEGEND_STEPS - 1)
        parts.append(shade(value, x=left + step * _LEGEND_STEP, y=y, width=_LEGEND_STEP, height=12))
    right = left + _LEGEND_STEPS * _LEGEND_STEP + 5
    parts.append(svg.text(f"{least:.2g}", left - 5, y + 11, _NOTE, text_anchor="end"))
    end = joined("   ", [f"{most:.2g}", shorten_quantity(quantity, 36)])
    parts.append(svg.text(end, right, y + 11, _NOTE, text_anchor="start", style="white-space:pre"))
    return svg.drawing(parts, _WIDTH, y + 18, name_and_value(quantity, joined(" ", words)))
