"""A ranking of neurons, and the contexts in which one fires."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..atlas.firing import Context
from ..language import msg
from . import svg
from .axes import COLOURS, shorten
from .charts import Ranking
from .marks import row_frame

_WIDTH, _ROW, _SIZE, _LEFT, _PADDING = 490, 27, 14, 48, 6
_DEEPEST = 0.6  # the text must stay readable in both themes
_LEGEND_STEPS, _LEGEND_STEP = 9, 14
_PEAK = {"font_weight": "bold", "text_decoration": "underline"}


@dataclass(frozen=True, eq=False, kw_only=True)
class NeuronRanking(Ranking):
    chosen: int | None = None  # a row

    def plotly(self) -> dict[str, Any]:
        spec = super().plotly()
        if self.chosen is not None:
            spec["layout"].setdefault("shapes", []).append(row_frame(self.chosen))
        return spec


def _width(word: str) -> float:
    return svg.text_width(word, _SIZE) + _PADDING


def _excerpt(context: Context) -> list[tuple[int | None, str]]:
    """The peak with as many words as fit, twice as many before it as after. None stands for what is left out."""
    words, peak = [shorten(word, 22) for word in context.words], context.word
    room, shown = _WIDTH - _LEFT - 2 * _width("…"), list[int]()
    for at in sorted(range(len(words)), key=lambda at: max(peak - at, 2 * (at - peak))):
        room -= _width(words[at])
        if room < 0 and shown:
            break
        shown.append(at)
    before = [(None, "…")] if min(shown) else []
    after = [(None, "…")] if max(shown) < len(words) - 1 else []
    return [*before, *((at, words[at]) for at in sorted(shown)), *after]


def _shade(share: float, **box: float) -> str:
    # As a style, since the row's hover would override an attribute.
    return svg.element("rect", fill=COLOURS[0], style=f"fill-opacity:{_DEEPEST * max(share, 0):.2f}", **box)


def _row(context: Context, row: int, most: float) -> str:
    top, x, number = row * _ROW, float(_LEFT), f"{context.peak:#.3g}"
    parts = [
        svg.element("rect", x=0, y=top, width=_WIDTH, height=_ROW - 2, rx=5, fill="#8a8f98", fill_opacity="0.07"),
        svg.text(f"{number} ", 5, top + 17, _SIZE - 1, text_anchor="start", opacity="0.8"),
    ]
    excerpt = _excerpt(context)
    for at, word in excerpt:
        width = _width(word)
        if at is not None:
            parts.append(_shade(context.values[at] / most, x=x, y=top + 2, width=width, height=_ROW - 6, rx=4))
        style = _PEAK if at == context.word else {}
        parts.append(svg.text(f"{word} ", x + width / 2, top + 17, _SIZE, **style))
        x += width
    shown = " ".join([number, *(word for _, word in excerpt)])  # what voice control would call it
    return svg.pickable(
        parts, str(row), msg("{row} (the peak is at “{word}”)", row=shown, word=context.words[context.word])
    )


def context_rows(contexts: Sequence[Context]) -> svg.Drawing:
    """The strongest comes first, and gets the deepest shade. A click on a row picks its number."""
    most, y = contexts[0].peak, len(contexts) * _ROW + 4
    parts = [_row(context, row, most) for row, context in enumerate(contexts)]
    parts.append(svg.text("0", _LEFT - 5, y + 11, _SIZE - 1, text_anchor="end"))
    for step in range(_LEGEND_STEPS):
        parts.append(
            _shade(step / (_LEGEND_STEPS - 1), x=_LEFT + step * _LEGEND_STEP, y=y, width=_LEGEND_STEP, height=12)
        )
    end = [(f"{most:#.3g}", dict[str, str]()), (msg("activation"), {"dx": "8"})]
    parts.append(svg.styled_words(end, _LEFT + _LEGEND_STEPS * _LEGEND_STEP + 5, y + 11, _SIZE - 1))
    return svg.drawing(parts, _WIDTH, y + 18, msg("Where the neuron fires most"))
