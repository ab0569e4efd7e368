import re
from typing import NamedTuple

from ...analysis.heads import HEAD_SCORES
from ...language import msg
from ...model.sites import SITES
from ...panels import Run, Setting, View
from ...panels.codecs import Codec, one_of
from ...panels.limits import unless


class Window(NamedTuple):
    """The tokens of a heatmap's rows and of its columns."""

    queries: range
    keys: range


def _read_window(text: str) -> Window:
    if not (found := re.fullmatch(r"([0-9]{1,6})-([0-9]{1,6}),([0-9]{1,6})-([0-9]{1,6})", text)):
        raise ValueError(msg("it must look like {example}", example="600-640,0-40"))
    top, bottom, left, right = map(int, found.groups())
    return Window(range(top, bottom), range(left, right))


def _write_window(window: Window) -> str:
    return ",".join(f"{side.start}-{side.stop}" for side in window)


def _window_fits(window: Window, run: Run, view: View) -> str:
    lengths = (len(run.encodings[stack]) for stack in (view.stack, SITES[view.site].key_stack))
    fits = all(side and side.stop <= length for side, length in zip(window, lengths, strict=True))
    return unless(fits, msg("this text doesn't have those tokens"))


SCORE = Setting("score", "", one_of("", *HEAD_SCORES, "retrieval", "link"))
GRID = Setting("grid", "sort", one_of("sort", "colour"))
ZOOM = Setting[Window | None](
    "zoom",
    None,
    Codec(_read_window, _write_window),
    resets_with=(View.model, View.text, View.second_text, View.target, View.chat, View.system, View.site),
    limit=_window_fits,
)
