"""What the page explains, and in what units: words or passages, and all of an answer or one sentence."""

from collections.abc import Mapping
from dataclasses import replace

from ...analysis.sources import answer_part_measure
from ...language import joined, msg, msg_in
from ...model.passages import PASSAGE_UNITS, Passage, passages
from ...model.segmentation import is_unspaced
from ...panels import Choice, Run, View
from ...panels.watching.outputs import kind, watched_kind
from ...panels.watching.watched import Output, Watched, watched, watches_answer
from ...scheduling.request import remembered
from ...viz import shorten
from ...viz.document import Document, Part
from .settings import ANSWER_SENTENCE, PASSAGE

_UNITS = {"word": msg("Words"), "sentence": msg("Sentences"), "paragraph": msg("Paragraphs")}


@remembered
def given_passages(run: Run, unit: str) -> list[Passage]:
    return [each for each in passages(run.source, unit) if not each.is_answer]


@remembered
def _answer_sentences(run: Run) -> list[Passage]:
    return [each for each in passages(run.output_encoding, "sentence") if each.is_answer]


def _units(run: Run, view: View) -> list[str]:
    """List the units that suit this text. A long one would take a run for each of thousands of words."""
    if watched_kind(run, view) == "phrase":  # a parser reads one sentence
        return ["word"]
    several = [unit for unit in PASSAGE_UNITS if len(given_passages(run, unit)) > 1]
    return (several or ["sentence"]) if run.is_long else ["word", *several]


def _unit(run: Run, view: View) -> str:
    if view.unit not in PASSAGE_UNITS and not run.is_long:
        return "word"
    units = _units(run, view)
    wanted = view.unit if view.unit in units else "sentence"
    return wanted if wanted in units else units[0]


def by_passage(run: Run, view: View) -> bool:
    return _unit(run, view) != "word"


def passage_unit(run: Run, view: View) -> str:
    return "paragraph" if _unit(run, view) == "paragraph" else "sentence"


def unit_choice(run: Run, view: View) -> Choice | None:
    options = {unit: _UNITS[unit] for unit in _units(run, view)}
    label = msg_in("pieces or words", "Unit")
    return Choice(View.unit, label, options, _unit(run, view), style="tabs") if len(options) > 1 else None


def _choosable_sentences(run: Run, view: View) -> list[Passage]:
    if run.measure or kind(run) != "token" or not (by_passage(run, view) and watches_answer(run, view)):
        return []
    found = _answer_sentences(run)
    return found if len(found) > 1 else []


def chosen_sentence(run: Run, view: View) -> Passage | None:
    number = view[ANSWER_SENTENCE]
    return dict(enumerate(_choosable_sentences(run, view), 1)).get(number) if number else None


def sentence_choice(run: Run, view: View) -> Choice | None:
    if not (found := _choosable_sentences(run, view)):
        return None
    options = {0: msg("All of it"), **{at + 1: numbered(at, each) for at, each in enumerate(found)}}
    chosen = view[ANSWER_SENTENCE] if view[ANSWER_SENTENCE] in options else 0
    return Choice(ANSWER_SENTENCE, msg("Part of the answer"), options, chosen, width=260)


def explained(run: Run, view: View) -> Watched:
    """Give the watched output, narrowed to the chosen sentence of an answer."""
    chosen = watched(run, view)
    if sentence := chosen_sentence(run, view):
        return replace(chosen, output=Output(run, answer_part_measure, (sentence.start, sentence.end)))
    return chosen


def quoted(passage: Passage, most: int = 160) -> str:
    return shorten(" ".join(passage.text.split()), most)


def numbered(at: int, passage: Passage) -> str:
    return joined(": ", [at + 1, quoted(passage, 40)])


def document(
    run: Run, unit: str, values: Mapping[int, float], quantity: str, chosen: int | None, signed: bool = False
) -> Document:
    """Shade the passages that have a value. A click sends a passage's number."""
    starts = {each.start for each in given_passages(run, "paragraph")}

    def gap(passage: Passage) -> str:
        return "\n\n" if passage.start in starts else "" if is_unspaced(passage.text[:1]) else " "

    parts = [
        Part(each.text, gap(each) if at else "", values.get(at), str(at), at == chosen)
        for at, each in enumerate(given_passages(run, unit))
    ]
    return Document(parts, quantity, signed)


def chosen_passage(run: Run, view: View) -> int | None:
    at = view[PASSAGE]
    return at if at is not None and at < len(given_passages(run, passage_unit(run, view))) else None
