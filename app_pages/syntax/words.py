"""Word by word: the readings' probabilities as the sentence is read, above a language model's surprisal."""

from bisect import bisect_right
from dataclasses import dataclass
from itertools import accumulate, pairwise

import torch
from torch import Tensor

from ...language import message_of, msg, sentences
from ...model.catalogue import CATALOGUE, GPT2, model_title
from ...model.errors import HeadscopeError
from ...model.model import Model
from ...model.scripts import cannot_read, is_written_in
from ...panels import Button, Panel, Run, View, of_run
from ...panels.host import current_host
from ...scheduling.request import NotYet, Progress, Request
from ...syntax.ambiguity import BATCH_TOKENS, SETTLED, Rivals, parse_prefixes, probabilities
from ...syntax.parser import layer_hooks, require_parser
from ...viz import Axis, Series
from ...viz.probabilities import Probabilities
from ..predictions.language import Surprisal
from . import readings
from .parses import if_derived, if_unreadable
from .settings import SURPRISAL_MODEL

_COST_OF_A_SPAN = 2e5  # to score it, and to fill the charts
_BYTES_OF_A_SPAN = 4000


@dataclass(frozen=True)
class ByWord(Request[Tensor]):
    """[reading, word]: its probability once that word is read, or NaN where that says nothing."""

    sentence: Run
    rivals: Rivals

    label = msg("Reading the sentence word by word")

    @property
    def _words(self) -> tuple[str, ...]:
        return self.sentence.words or ()

    @property
    def _lengths(self) -> list[int]:
        return [length for length in range(1, len(self._words) + 1) if self.rivals.readings(length)]

    @property
    def cost(self) -> float:
        return sum(self.sentence.cost * n / len(self._words) + _COST_OF_A_SPAN * n * n / 2 for n in self._lengths)

    @property
    def held_bytes(self) -> int:
        hooks = layer_hooks(require_parser(self.sentence.model).network.config.layers)
        rows = BATCH_TOKENS // len(self.sentence.source) + 1
        return self.sentence.bytes_to_keep(hooks, rows) + _BYTES_OF_A_SPAN * len(self._words) ** 2 // 2

    def compute(self, progress: Progress) -> Tensor:
        lengths = self._lengths
        values = torch.full((len(self.rivals.readings()), len(self._words)), torch.nan, dtype=torch.float64)
        parses = parse_prefixes(self.sentence.model, self._words, lengths, self.sentence.experiment)
        for done, parse in enumerate(parses, 1):
            readings = self.rivals.readings(len(parse.words))
            found = probabilities(parse, readings)
            if readings != self.rivals.readings():  # cutting can stack labels in a way that no tree does
                found = found.where(found > 0, torch.nan)
            values[:, len(parse.words) - 1] = found
            progress(done / len(lengths))
        return values


def _predicts_words(model: Model) -> bool:
    return model.config.causal and model.network.head is not None


def _is_english(run: Run, view: View) -> bool:
    return is_written_in(CATALOGUE[GPT2].language, run.sentence(view.sentence).text, run.model)


def surprisal_button(run: Run, view: View) -> Button | None:
    if _predicts_words(run.model):
        return None
    if view[SURPRISAL_MODEL]:
        return Button(msg("Hide the surprisal"), {SURPRISAL_MODEL: ""}, "close", quiet=True)
    if GPT2 not in current_host().offered or not _is_english(run, view):
        return None
    label = msg("Add GPT-2's surprisal ({megabytes} MB, downloaded once)", megabytes=CATALOGUE[GPT2].megabytes)
    return Button(label, {SURPRISAL_MODEL: GPT2}, "bar_chart", primary=True)


def _as_typed(run: Run, index: int) -> list[str]:
    """Give a sentence's words, each after a space if one was typed. A language model expects none before a stop."""
    tokenizer = run.model.inputs.cutting_as(run.cuts).tokenizer
    spans = [span for text in filter(None, (run.text, run.second_text)) for span in tokenizer.word_spans(text)]
    words, first = run.sentences[index], sum(map(len, run.sentences[:index]))
    gaps = ["", *(" " * (end != start) for (_, end), (start, _) in pairwise(spans[first : first + len(words)]))]
    return [gap + word for gap, word in zip(gaps, words, strict=True)]


def _bits_by_word(reader: Run, words: list[str]) -> Tensor:
    """Add up the surprisal of each word's tokens. A token that straddles two words counts for the first."""
    ends = list(accumulate(map(len, words)))
    parts: list[list[float]] = [[] for _ in words]
    for piece, bits in zip(reader.source.pieces, Surprisal(reader).result().tolist(), strict=True):
        if piece.span:
            parts[min(bisect_right(ends, piece.span[0]), len(words) - 1)].append(bits)
    return torch.tensor([sum(each) if each else torch.nan for each in parts])


def _surprisal(run: Run, view: View) -> tuple[Series | None, str]:
    """Give the bars, if there are any, and what to say of them."""
    words = _as_typed(run, view.sentence or 0)
    if _predicts_words(run.model):
        reader = Run(run.model, "".join(words), run.unblocked("").experiment)
        caveat = msg("Blocked links don't apply to the bars.") if run.experiment.blocked else ""
    elif view[SURPRISAL_MODEL] in ("", GPT2) and not _is_english(run, view):
        return None, msg("GPT-2 reads only English, so its surprisal is left out.")
    elif not view[SURPRISAL_MODEL]:
        return None, "" if GPT2 in current_host().offered else msg("This server doesn't offer GPT-2 for its surprisal.")
    else:
        reader = Run(current_host().model(view[SURPRISAL_MODEL]), "".join(words))
        caveat = msg("The experiment doesn't apply to that model.") if run.experiment else ""
    title = model_title(reader.model.name)
    if not _predicts_words(reader.model) or cannot_read(reader.model, reader.text):
        return None, msg("{model} can't predict these words in turn, so there is no surprisal.", model=title)
    bits = _bits_by_word(reader, words)
    meaning = msg("The higher a bar, the less {model} expected that word.", model=title)
    first = msg("The first word follows nothing, so it has no bar.") if bits[0].isnan() else ""
    return Series(msg("surprisal in bits"), bits), sentences(meaning, first, caveat)


def _verdict(names: list[str], values: Tensor, words: tuple[str, ...]) -> str:
    """Say where the parser last changed its mind, going by the words after which it was sure."""
    names, values = readings.sides(names, values)
    sure = [(at, reading) for at, reading in (values.T > SETTLED).nonzero().tolist()]
    if not sure or sure[-1][0] != len(words) - 1:
        never = msg("It is never settled: neither side ends above {bar:.0%}.", bar=SETTLED)
        if not sure:
            return never
        at, reading = sure[-1]
        return sentences(
            msg(
                "The parser favours {reading} until it reads {word}.",
                reading=names[reading],
                word=_word_at(words, at + 1),
            ),
            never,
        )
    first, winner = sure[0][0], sure[-1][1]
    if turns := [(left, at) for (left, before), (at, after) in pairwise(sure) if before != after]:
        left, settled = turns[-1]
        overtaken = next(at for at in range(left, settled + 1) if values[winner, at] > values[1 - winner, at])
        return msg(
            "At {word} the parser changes its mind, and it ends on {reading}.",
            word=_word_at(words, overtaken),
            reading=names[winner],
        )
    ending = msg(
        "The parser ends on {reading}, which first passes {bar:.0%} at {word}. The other side never does.",
        reading=names[winner],
        bar=SETTLED,
        word=_word_at(words, first),
    )
    lowest, at = values[winner, first:].nan_to_num(1).min(0)
    dip = msg(
        "On the way it falls to {share:.0%}, at {word}.", share=float(lowest), word=_word_at(words, first + int(at))
    )
    return sentences(ending, dip if lowest <= SETTLED else "")


def _word_at(words: tuple[str, ...], at: int) -> str:
    if [word.casefold() for word in words].count(words[at].casefold()) == 1:
        return msg("“{word}”", word=words[at])
    return msg("“{word}” (word {number})", word=words[at], number=at + 1)


def by_word(run: Run, view: View) -> Panel:
    sentence = run.sentence(view.sentence)
    rivals, words = readings.chosen(sentence, view), sentence.words or ()
    names, values = readings.names(sentence, rivals), ByWord(sentence, rivals).result()
    try:
        bars, of_bars = _surprisal(run, view)
    except NotYet:
        raise
    except HeadscopeError as error:  # the lines don't need the second model
        bars, of_bars = None, sentences(msg("The surprisal is left out."), message_of(error))
    axis = Axis(msg("last word read"), words)
    chart = Probabilities(list(map(Series, names, values)), axis, msg("probability"), " ", below=bars)
    provenance = of_run(sentence, msg("probability after each word"))
    gaps = (
        msg("The line starts where the phrase is complete.")
        if rivals.second is None
        else msg(
            "A bracket counts only as far as the last word read. Where the readings can't yet be told apart, they get no number. Some trees may fit neither."
        )
    )
    caption = sentences(
        if_unreadable(provenance),
        require_parser(run.model).note_on_probe,
        _verdict(names, values, words),
        readings.note_on_rest(values[:, -1]),
        gaps if values.isnan().any() or rivals.second is not None else "",
        of_bars,
        if_derived(run.model),
    )
    return Panel(msg("At which word is it settled?"), chart, caption, provenance, size="wide")
