"""A long text as a document, shaded by where one token or passage looks."""

from collections.abc import Iterator

import torch
from torch import Tensor

from ...analysis.maps import AttentionMaps
from ...analysis.ticks import tick_at
from ...language import msg, sentences
from ...model.encoding import Encoding, Unit
from ...model.sites import SITES
from ...panels import MapOptions, Panel, Run, View, heads_off, of_run
from ...scheduling.request import remembered
from ...viz.document import Document, Part
from .chosen import briefly_named, describe_reading
from .long_text import answer_row, followed_row, of_chosen_head, own_passage, resting_places

_BLANKS = "␣↵␍⇥"  # how labels spell white space


def document(run: Run, view: View) -> Panel:
    queries, keys, _ = run.axes(view.map_options)
    row = followed_row(run, view)
    maps = of_chosen_head(run, view, [queries[row]], keys)
    values, resting = maps.matrix(0, None)[0], resting_places(run, view.site, keys)
    own = own_passage(view, queries[row], keys) & ~resting
    unshaded = resting | own | maps.masked(0)[0] | ~values.isfinite()
    # Cross-attention's queries are in another text than the one that is shown.
    picked = View.key if view.site == "cross" else View.query
    framed = tick_at(keys, view.key if view.site == "cross" else queries[row].start)
    cells = zip(
        _typed(run, view.map_options._replace(reading="weights")), keys, values.tolist(), unshaded.tolist(), strict=True
    )
    parts = [
        Part(text, gap, None if is_plain else value, str(key.start), at == framed)
        for at, ((gap, text), key, value, is_plain) in enumerate(cells)
    ]
    query = briefly_named(queries[row], view.unit).title
    is_off = view.single_head is not None and view.chosen_head in heads_off(run) and view.reading != "norms"
    caption = sentences(
        _on_query(run, view, row, query),
        _on_strongest(maps, values.masked_fill(unshaded, -torch.inf)),
        _on_resting(maps, values, resting),
        _on_own(maps, values, own),
        msg("Choose another query in the menu above.")
        if view.site == "cross"
        else msg("Click any part of the text to see where it looks."),
        msg("A head that is switched off still looks, but what it finds isn't written.") if is_off else "",
    )
    return Panel(
        msg("{head}: where “{query}” looks", head=maps.title(view.layer, view.single_head), query=query),
        Document(parts, maps.quantity, signed=view.reading == "scores"),
        caption,
        of_run(run, describe_reading(maps)),
        heads=[] if view.single_head is None else [view.chosen_head],
        picks=lambda start: {picked: int(start)},
    )


def _on_query(run: Run, view: View, row: int, query: str) -> str:
    if tick_at(run.axes(view.map_options).queries, view.query) is not None:
        return ""  # the title says it
    if row == answer_row(run, view):
        return msg("The text is shaded by where the start of the answer, “{query}”, looks.", query=query)
    return msg("The text is shaded by where its end, “{query}”, looks.", query=query)


def _on_strongest(maps: AttentionMaps, shaded: Tensor) -> str:
    value, column = shaded.max(0)
    if value == -torch.inf or (value <= 0 and maps.reading != "scores"):
        return msg("It gives nothing to the rest of the text, so nothing is shaded.")
    key = briefly_named(maps.keys[column], maps.unit).name
    return msg("The deepest shade is {value:.3g}, on “{key}”.", value=float(value), key=key)


def _on_resting(maps: AttentionMaps, values: Tensor, resting: Tensor) -> str:
    if not resting.any():
        return ""
    if maps.reading == "scores" or not values.sum():
        if maps.causal:
            return msg("The first token and any special tokens are left unshaded.")
        return msg("Special tokens are left unshaded.")
    share = _share(maps, values, resting)
    if maps.causal:
        return msg("The first token and any special tokens take {share:.0%}, and are left unshaded.", share=share)
    return msg("Special tokens take {share:.0%}, and are left unshaded.", share=share)


def _on_own(maps: AttentionMaps, values: Tensor, own: Tensor) -> str:
    if not own.any():
        return ""
    if maps.reading == "scores" or not values.sum():
        return msg("The passage itself is left unshaded.")
    return msg("The passage itself takes {share:.0%}, and is left unshaded.", share=_share(maps, values, own))


def _share(maps: AttentionMaps, values: Tensor, some: Tensor) -> float:
    return float(values[some].sum() / (1 if maps.reading == "weights" else values.sum()))


@remembered
def _typed(run: Run, options: MapOptions) -> tuple[tuple[str, str], ...]:
    """For each key, the white space before it and its text."""
    encoding = run.encodings[SITES[options.site].key_stack]
    words = list(_spaced(encoding))
    owners = [at for at, word in enumerate(words) for _ in range(word.start, word.end)]
    found = []
    for key in run.axes(options).keys:
        covered = words[owners[key.start] : owners[key.end - 1] + 1]
        (gap, first), *rest = (_within(encoding, word, key.start, key.end) for word in covered)
        found.append((gap, first + "".join(map("".join, rest)) if rest else first))
    return tuple(found)


def _spaced(encoding: Encoding) -> Iterator[Unit]:
    """Nothing was typed beside an added token, so it is given a space on each side."""
    after_added = False
    for unit in encoding.units:
        yield unit._replace(gap=unit.gap or " ") if unit.added or after_added else unit
        after_added = unit.added


def _within(encoding: Encoding, word: Unit, start: int, end: int) -> tuple[str, str]:
    """The gap and the text of as much of a word as lies between two tokens."""
    if start <= word.start and word.end <= end:
        return word.gap, word.label
    # Tokens of white space belong to the word after them, but stand before its gap.
    first = next((at for at in range(word.start, word.end) if encoding.labels[at].strip(_BLANKS)), word.start)
    labels = encoding.labels[max(start, word.start) : min(end, word.end)]
    return word.gap if start <= first < end else "", labels[0] if len(labels) == 1 else "".join(labels)
