"""Links between words, each in its context, one to a row."""

import re
from collections.abc import Sequence

from ..atlas.examples import Example
from ..language import msg, translated
from . import svg
from .axes import COLOURS, shorten

_WIDTH, _ROW, _SIZE, _LEFT = 490, 27, 14, 42
_LOOKING = {"fill": COLOURS[4], "font_weight": "bold", "text_decoration": "underline"}
_LOOKED_AT = {"fill": COLOURS[0], "font_weight": "bold"}
_AT_ITSELF = _LOOKING | _LOOKED_AT


def excerpt(example: Example) -> list[tuple[int | None, str]]:
    """The two words with as many of their neighbours as fit, by place. None stands for what is left out."""
    words, ends = [shorten(word, 22) for word in example.words], (example.query, example.key)
    room, shown = _WIDTH - _LEFT - 4.0 * _SIZE, set[int]()
    for at in sorted(range(len(words)), key=lambda at: min(abs(at - end) for end in ends)):
        room -= svg.text_width(f"{words[at]} ", _SIZE)
        if room < 0 and at not in ends:
            break
        shown.add(at)
    return [
        (at, word) if at in shown else (None, "…")
        for at, word in enumerate(words)
        if at in shown or at == 0 or at - 1 in shown
    ]


def _legend(to_itself: bool) -> list[tuple[str, dict[str, str]]]:
    """The words in brackets are styled as those in the rows are, in this order."""
    said = msg("The number is the weight from [this word] to [this one]")
    if to_itself:
        said = msg("The number is the weight from [this word] to [this one] or from [this one] to itself")
    styles = [{}, _LOOKING, {}, _LOOKED_AT, {}, _AT_ITSELF, {}]
    return list(zip(re.split(r"[\[\]]", translated(said)), styles, strict=False))


def link_rows(examples: Sequence[Example]) -> svg.Drawing:
    """A click on a row picks its number."""
    parts = []
    for row, example in enumerate(examples):
        top, (looking, seen) = row * _ROW, (example.words[at] for at in (example.query, example.key))
        styles: dict[int | None, dict[str, str]] = {example.query: _LOOKING, example.key: _LOOKED_AT}
        if example.query == example.key:
            styles = {example.query: _AT_ITSELF}
        spans = [(word, styles.get(at, {})) for at, word in excerpt(example)]
        inside = [
            svg.element("rect", x=0, y=top, width=_WIDTH, height=_ROW - 2, rx=5, fill="#8a8f98", fill_opacity="0.07"),
            svg.text(f"{example.weight:.2f} ", 5, top + 17, _SIZE - 1, text_anchor="start", opacity="0.8"),
            svg.styled_words(spans, _LEFT, top + 17, _SIZE),
        ]
        shown = " ".join([f"{example.weight:.2f}", *(word for word, _ in spans)])  # what voice control would call it
        description = msg("{row} (“{looking}” looks at “{seen}”)", row=shown, looking=looking, seen=seen)
        parts.append(svg.pickable(inside, str(row), description))
    bottom = len(examples) * _ROW + 14
    legend = _legend(any(example.query == example.key for example in examples))
    parts.append(svg.styled_words(legend, 5, bottom, _SIZE - 1, between=""))
    return svg.drawing(parts, _WIDTH, bottom + 6, msg("Links between words"))
