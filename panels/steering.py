"""Going on from a token that was drawn or clicked, with those very ids, and the way back."""

from collections.abc import Callable, Sequence
from typing import Any

from ..language import msg
from ..model.encoding import Encoding
from .chosen import Way
from .controls import Button
from .inputs import cuts_after_writing
from .run import Run
from .setting import Changes, Setting
from .view import View

Taking = Callable[[int, Way], Changes]  # from a token's id, and how it was chosen
_UNDONE = View.text, View.target, View.cuts, View.written, View.begun, View.chosen, View.position, View.length
_MOST_UNDONE = 50
_MOST_TRIES = 8


def _undoable(run: Run, view: View, changes: Changes) -> Changes:
    """The tokens before stay, and so does all that points at them."""
    before = {**view.values_of(*_UNDONE), View.answer_sampling: None if run.sampling.is_greedy else run.sampling}
    kept = view.values_of(View.query, View.key, View.blocked)
    return {**kept, **changes, View.undo: (*view.undo, tuple(before.items()))[-_MOST_UNDONE:]}


def undo(run: Run, view: View) -> Button | None:
    if not view.undo:
        return None
    kept = view.values_of(View.query, View.key, View.blocked)
    return Button(msg("Undo"), {**kept, **dict(view.undo[-1]), View.undo: view.undo[:-1]}, "undo", quiet=True)


def typed_text(run: Run) -> str:
    return run.text.removesuffix(run.model.tokenizer.spell(run.written))


def continuing(run: Run, view: View, typed: str, ids: Sequence[int], ways: Sequence[Way]) -> Changes:
    """Give the changes that put `ids` after a decoder's typed text."""
    text = typed + run.model.tokenizer.spell(ids)
    changes: dict[Setting[Any], Any] = {
        View.text: text,
        View.written: tuple(ids),
        View.chosen: () if all(way and way.is_greedy for way in ways) else tuple(ways),
        View.cuts: view.cuts and cuts_after_writing(run, view, text),
    }
    return _undoable(run, view, changes)


def taking(run: Run, view: View, at: int) -> Taking | None:
    """Tell how a token is put after position `at`, in place of what follows. Not every position can take one."""
    encoding = run.output_encoding
    if not run.model.config.output.causal or at + 2 > run.model.token_limit:
        return None
    if run.system is not None or run.model.config.decoder:
        return _in_answer(run, view, at)
    start = _typed_start(run, encoding, at)
    if start is None:
        return None
    typed, count = start
    ids = encoding.ids[count : at + 1]
    ways = _ways(run, len(ids)) if count == encoding.answer_start else [None] * len(ids)
    return lambda token, way: {**continuing(run, view, typed, [*ids, token], [*ways, way]), View.position: at + 1}


def _ways(run: Run, count: int) -> list[Way]:
    """Give how the answer's first tokens were chosen. Those of a typed target were chosen by hand."""
    return [*run.ways[:count]] or [None] * count


def _in_answer(run: Run, view: View, at: int) -> Taking | None:
    count = at + 1 - (len(run.output_encoding) - len(run.answer_ids))
    if count < 0:
        return None

    def take(token: int, way: Way) -> Changes:
        changes: Changes = {
            View.target: "",
            View.begun: (*run.answer_ids[:count], token),
            View.chosen: (*_ways(run, count), way),
            View.position: at if token in run.model.config.stop_ids else at + 1,
            View.length: view.length,
            View.answer_sampling: None,
        }
        return _undoable(run, view, changes)

    return take


def _typed_start(run: Run, encoding: Encoding, at: int) -> tuple[str, int] | None:
    """Give the longest start of the typed text that still splits into its tokens up to `at`, and their number.

    A text that is cut short may split in another way at its end, as it does inside a character.
    """
    count = encoding.open_length if encoding.answer_start is None else encoding.answer_start
    if at >= encoding.open_length:
        return None
    if at + 1 >= count:
        return typed_text(run), count
    for last in reversed(range(at + 1)[-_MOST_TRIES:]):
        span = encoding.pieces[last].span
        if span and (typed := run.text[: span[1]]).strip():
            again = run.model.tokenizer.encode(typed)
            if again.ids[: again.open_length] == encoding.ids[: last + 1]:
                return typed, last + 1
    return None
