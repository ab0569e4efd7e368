"""Which words of two texts match, and what each adds to their cosine."""

from typing import NamedTuple

from torch import Tensor

from ...analysis.similarity import cosine_parts, directions
from ...analysis.ticks import Tick, bands, ticks
from ...language import joined, msg, sentences
from ...panels import Panel, Run, View
from ...panels.embedding import prompts_of
from ...panels.watching.similarity import both_runs, cosine_of_a, of_both
from ...scheduling.request import remembered
from ...viz import Axis, Heatmap, Ranking, Table, shorten
from ...viz.shading import shaded_words

_MOST_WORDS = 200  # a longer text is shown by sentences
_PAIRS = 8
_ROUNDING = 1e-5
_SHARE = msg("share of the cosine")
_OWN_COSINE = msg("cosine of the two words")


class Side(NamedTuple):
    names: list[str]
    is_word: list[bool]  # and not a token that the tokenizer added, or the biases
    vectors: Tensor  # [name, width]; where the cosine is a sum, the parts whose products it sums
    directions: Tensor  # [name, width], without the biases
    by_sentence: bool


def _is_split(run: Run) -> bool:
    """Where one token is pooled, its pair is the whole sum, which says nothing of the words."""
    return run.model.embedder.is_sum and not run.model.embedder.reads_one_token


@remembered
def _side(run: Run, prompt: str) -> Side:
    by_sentence = len(run.source.units) > _MOST_WORDS
    units: tuple[Tick, ...] = ticks(run.source, "word")
    if by_sentence:
        units = tuple(bands(ticks(run.source, "sentence"), _MOST_WORDS))
    names = [shorten(unit.name, 60) for unit in units]
    is_word = [not unit.special for unit in units]
    spans = [(unit.start, unit.end) for unit in units]
    own = directions(run.trace, spans)
    if not _is_split(run):
        return Side(names, is_word, own, own, by_sentence)
    parts = cosine_parts(run.trace, prompt, spans)
    if parts[-1].any():
        return Side([*names, msg("biases")], [*is_word, False], parts, own, by_sentence)
    return Side(names, is_word, parts[:-1], own, by_sentence)


def _sides(run: Run, view: View) -> tuple[Side, Side, Tensor]:
    """Give both texts, and a number for each pair of their words: [A's, B's]."""
    a, b = map(_side, both_runs(run, view), prompts_of(view, run.model))
    return a, b, a.vectors @ b.vectors.T


def _quantity(run: Run) -> str:
    return _SHARE if _is_split(run) else _OWN_COSINE


def _how(run: Run) -> str:
    embedder = run.model.embedder
    if _is_split(run):
        return sentences(
            msg("Each cell is what one pair of words adds to the cosine, and all the cells sum to it exactly."),
            msg("A word of several tokens counts once for each."),
        )
    return sentences(
        msg("Each cell is the cosine between two words' output vectors."),
        msg("The cells don't sum to the texts' cosine, since that is read from one token of each text.")
        if embedder.is_sum
        else msg("The cells don't sum to the texts' cosine, since a layer that isn't linear follows the pooling."),
    )


def _on_length(*sides: Side) -> str:
    return msg("A long text is shown by sentences.") if any(side.by_sentence for side in sides) else ""


def every_pair(run: Run, view: View) -> Panel:
    a, b, values = _sides(run, view)
    chart = Heatmap(
        values.float(), Axis(msg("word of B"), b.names), Axis(msg("word of A"), a.names), _quantity(run), "signed"
    )
    caption = sentences(_how(run), msg("Blue pairs point the same way, and orange ones point apart."), _on_length(a, b))
    facts = {msg("Cosine of the two texts"): f"{cosine_of_a(run, view).value:z.3f}"}
    return Panel(msg("Which words match which?"), chart, caption, of_both(run, view, _quantity(run)), facts=facts)


def best_pairs(run: Run, view: View) -> Panel:
    """Rank by the words' own cosine. By its share, a word would lead for having many tokens."""
    a, b, _ = _sides(run, view)
    values = a.directions @ b.directions.T
    title = msg("The words that match best")
    provenance = of_both(run, view, _OWN_COSINE)
    rows, columns = ([at for at, is_word in enumerate(side.is_word) if is_word] for side in (a, b))
    best, partners = values[rows][:, columns].max(1)
    found = [
        (joined(" ↔ ", [shorten(a.names[row], 13), shorten(b.names[columns[partner]], 13)]), value)
        for row, partner, value in zip(rows, partners.tolist(), best.tolist(), strict=True)
        if value > _ROUNDING
    ]
    if not found:
        return Panel(title, None, msg("No word of A points the same way as a word of B."), provenance)
    chart = Ranking(sorted(found, key=lambda each: -each[1])[:_PAIRS], msg("pair of words"), _OWN_COSINE)
    caption = sentences(
        msg("Each bar is a word of A with the word of B whose vector is most like its own."), _on_length(a, b)
    )
    return Panel(title, chart, caption, provenance)


def _shares(run: Run, view: View, which: int, title: str) -> Panel | None:
    if not _is_split(run):
        return None
    a, b, values = _sides(run, view)
    side = (a, b)[which]
    shares = values.sum(1 - which).tolist()
    most = max(float(values.sum(0).abs().max()), float(values.sum(1).abs().max()), _ROUNDING)  # one scale for both
    drawing = shaded_words(side.names, shares, [f"{share:+z.3f}" for share in shares], _SHARE, most, signed=True)
    caption = sentences(
        msg(
            "The numbers sum to the cosine. A word's vector also holds what it took from the words around it, so a word can have a positive share and still pull the texts apart. Why shows that, by taking each word out."
        ),
        _on_length(side),
    )
    table = Table((msg("word"), _SHARE), list(zip(side.names, shares, strict=True)))
    return Panel(title, drawing, caption, of_both(run, view, _SHARE), behind=table.table)


def shares_of_a(run: Run, view: View) -> Panel | None:
    return _shares(run, view, 0, msg("What each word of A adds"))


def shares_of_b(run: Run, view: View) -> Panel | None:
    return _shares(run, view, 1, msg("What each word of B adds"))
