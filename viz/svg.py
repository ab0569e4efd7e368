"""A small SVG writer. Drawings use `currentColor`, so they follow the page's theme.

A message is translated as it is measured or written, so no cached result may hold a drawing.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from unicodedata import east_asian_width

from ..language import translated
from ..model.files import write_whole

# The Chinese fonts of macOS, Windows and Linux come after the Latin ones. web/save.js has the same list.
FONTS = "Arial, Helvetica, PingFang SC, Microsoft YaHei, Noto Sans CJK SC, sans-serif"  # English: names
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class Drawing:
    """An SVG picture. It shows itself in a notebook."""

    svg: str

    def _repr_svg_(self) -> str:
        return self.svg

    def save(self, path: str | Path) -> None:
        write_whole(Path(path), self.svg.encode())


def element(tag: str, children: str | Iterable[str] = "", /, **attributes: object) -> str:
    """Children are markup; attribute values are escaped here. None leaves an attribute out."""
    listed = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_escaped(f"{value:.1f}" if isinstance(value, float) else str(value))}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"<{tag}{listed}>{''.join(children)}</{tag}>"


def _escaped(content: str) -> str:
    return escape(_NOT_XML.sub("", translated(content)))


def text(content: str, x: float, y: float, size: int, fill: str = "currentColor", **attributes: object) -> str:
    return element("text", _escaped(content), x=x, y=y, font_size=size, fill=fill, **attributes)


def styled_words(
    words: Iterable[tuple[str, Mapping[str, object]]], x: float, y: float, size: int, between: str = " "
) -> str:
    """A line that starts at `x`. Each word has attributes of its own."""
    spans = between.join(element("tspan", _escaped(word), **style) for word, style in words)
    return element("text", spans, x=x, y=y, font_size=size, fill="currentColor", text_anchor="start")


def stroke(path: str, colour: str = "currentColor", width: float = 1.2, **attributes: object) -> str:
    return element("path", d=path, stroke=colour, stroke_width=width, fill="none", **attributes)


def pickable(children: Iterable[str], value: str, description: str) -> str:
    """A part that the app turns into a button."""
    tooltip = element("title", _escaped(description))
    return element("g", [tooltip, *children], data_pick=value, role="button", tabindex=0, aria_label=description)


def drawing(parts: Iterable[str], width: float, height: float, description: str, name: str | None = None) -> Drawing:
    """Styles find a drawing by its `name`, since its description is translated."""
    box = {"width": round(width), "height": round(height), "viewBox": f"0 0 {round(width)} {round(height)}"}
    style = {"font_family": FONTS, "text_anchor": "middle", "aria_label": description, "data_drawing": name}
    return Drawing(element("svg", parts, xmlns="http://www.w3.org/2000/svg", role="group", **box, **style))


def text_width(content: str, size: float) -> float:
    """A slightly generous guess, since the reader's font is unknown."""

    def ems(character: str) -> float:
        if east_asian_width(character) in "WF":
            return 1.2
        if character in "iljtfr.,:;'!|()[]- I":
            return 0.33
        return 0.95 if character in "mwMW@%—" else 0.73 if character.isupper() else 0.58

    return size * sum(map(ems, translated(content)))
