"""The stretch of a long text that token-by-token charts show. A short text is shown whole."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from ..language import joined, msg
from ..model.sites import StackName, place_of
from ..scheduling.request import Progress, Request
from ..viz import Axis, shorten
from .choices import token_names
from .codecs import INDEX
from .controls import Choice
from .passes import Activations
from .run import Run
from .setting import Setting
from .view import View

WINDOW_TOKENS = 64
_OPENING_LETTERS = 24
# A token that the window must hold. Without one it holds the pinned token.
WINDOW = Setting[int | None](
    "window", None, INDEX, resets_with=(View.text, View.second_text, View.target, View.chat, View.system, View.query)
)


class Window(NamedTuple):
    start: int
    stop: int
    total: int

    @staticmethod
    def around(token: int, total: int) -> "Window":
        start = min(token, total - 1) // WINDOW_TOKENS * WINDOW_TOKENS
        return Window(start, min(start + WINDOW_TOKENS, total), total)

    @property
    def is_whole(self) -> bool:
        return self.stop - self.start == self.total

    @property
    def tokens(self) -> slice:
        return slice(self.start, self.stop)

    @property
    def note(self) -> str:
        if self.is_whole:
            return ""
        return msg(
            "This shows tokens {first} to {last}, of {count:,}.", first=self.start, last=self.stop - 1, count=self.total
        )

    def axis(self, names: Sequence[str], title: str = msg("token")) -> Axis:
        """`names` are those of all the tokens."""
        return Axis(title, names[self.tokens], numbered=None if self.is_whole else range(self.start, self.stop))


def window_of(run: Run, view: View, stack: StackName | None = None) -> Window:
    token = view[WINDOW]
    total = len(run.encodings[stack or view.stack])
    if run.can_draw(total):
        return Window(0, total, total)
    return Window.around((view.query or 0) if token is None else token, total)


def window_axis(run: Run, window: Window, stack: StackName) -> Axis:
    return window.axis(token_names(run.encodings[stack]))


def window_choice(run: Run, view: View) -> Choice | None:
    return choice_among(window_of(run, view), run.encodings[view.stack].labels)


def choice_among(shown: Window, labels: Sequence[str]) -> Choice | None:
    if shown.is_whole:
        return None
    windows = (Window.around(start, shown.total) for start in range(0, shown.total, WINDOW_TOKENS))
    options = {
        each.start: msg(
            "{first} to {last}: {opening}",
            first=each.start,
            last=each.stop - 1,
            opening=shorten(joined(" ", labels[each.tokens]), _OPENING_LETTERS),
        )
        for each in windows
    }
    return Choice(WINDOW, msg("Tokens shown"), options, shown.start, width=300)


@dataclass(frozen=True)
class _Rows(Request[dict[str, Tensor]]):
    """It keeps only the window's rows, so that walking through the layers doesn't fill the memory."""

    whole: Activations
    window: Window

    @property
    def cost(self) -> float:
        return self.whole.cost

    @property
    def held_bytes(self) -> int:
        return self.whole.held_bytes

    def compute(self, progress: Progress) -> dict[str, Tensor]:
        return {name: values[self.window.tokens].clone() for name, values in self.whole.compute(progress).items()}


def rows_of(run: Run, view: View, hook: str, along_with: Iterable[str] = ()) -> Tensor:
    """Give an activation's rows in the window. Those `along_with` it are recorded by the same run."""
    window, names = window_of(run, view, place_of(hook)[0]), tuple(along_with) or (hook,)
    if window.is_whole:
        return run.trace_with(names)[hook]
    if run.trace.holds(hook):
        return run.trace[hook][window.tokens]
    return _Rows(Activations(run, tuple(name for name in names if not run.trace.holds(name))), window).result()[hook]
