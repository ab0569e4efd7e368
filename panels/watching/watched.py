"""Which output is watched. Unless the visitor has chosen another, it is what the model really said."""

from dataclasses import dataclass, field, replace

from ...analysis.measures import Measure, answer_measure, token_measure, vector_measure
from ...analysis.outputs import label_measure, likeliest_spans, lone_probability, span_measure, span_text, task_of
from ...analysis.predictions import Prediction
from ...analysis.spelling import JOINER, as_typed, named_pieces, not_one_token, spelt_ids
from ...language import msg, sentences
from ...model.errors import HeadscopeError, InputError
from ...model.segmentation import is_unspaced
from ...model.trace import Trace
from ...scheduling.request import remembered_for_page
from ...syntax.phrases import phrase_measure
from ...syntax.tree import Bracket
from ...viz.axes import shorten
from ..inputs import own_answer_text
from ..run import Run
from ..setting import Changes
from ..view import View
from . import outputs, similarity
from .output import Output as Output  # pages take it from here, with `watched`

NO_RIVAL = "-"


@dataclass(frozen=True)
class Watched:
    output: Output
    said: str  # what the model really says there, as a sentence
    is_said: bool  # whether that is the output
    keep: Changes = field(default_factory=dict)  # the settings that hold it, whatever the model says next
    reading: str = ""  # how a typed word was taken, where that isn't plain


def is_chosen(view: View) -> bool:
    return bool(view.watch.strip() or view.versus.strip() or view.phrase or view.whole)


@remembered_for_page
def watched(run: Run, view: View) -> Watched:
    if run.measure:
        return Watched(Output(run, _given, (run.measure,)), "", is_said=True)
    match outputs.watched_kind(run, view):
        case "similarity":
            return _similarity(run, view)
        case "phrase":
            return _phrase(run, view)
        case "text" | "tokens":
            return _class(run, view)
        case "answer":
            return _span(run, view)
        case "token":
            return _answer(run) if watches_answer(run, view) else _token(run, view)
    said = msg(
        "This model's only output is a vector for each token, so we watch how far those vectors move. That isn't how similar two texts are."
    )
    return Watched(Output(run, vector_measure), said, is_said=True)


def lead(run: Run, view: View) -> str:
    """Say what the model really said, and what is watched if that is something else."""
    try:
        chosen = watched(run, view)
    except HeadscopeError:  # the panels say what is wrong, under the controls that can mend it
        return ""
    other = (
        ""
        if chosen.is_said
        else msg("You are watching something else: the {measure}.", measure=chosen.output.measure.name)
    )
    return sentences(chosen.said, other, chosen.reading)


def _similarity(run: Run, view: View) -> Watched:
    output = similarity.cosine_of_a(run, view)
    embedder = run.model.embedder
    said = sentences(
        msg("The cosine of the two texts is {cosine:z.3f}.", cosine=output.value),
        "" if embedder.is_declared else similarity.on_pooling(embedder),
        similarity.A_ALONE,
    )
    return Watched(output, said, is_said=True)


def _given(_trace: Trace, measure: Measure) -> Measure:
    return measure


def chosen_phrase(sentence: Run, view: View) -> Bracket:
    """The chosen phrase, or else the first inside the sentence."""
    brackets = sentence.parse().tree.brackets
    return view.phrase or brackets[min(1, len(brackets) - 1)]


def phrase_name(sentence: Run, phrase: Bracket) -> str:
    return f"[{phrase.label} {shorten(sentence.parse().tree.text(phrase), 50)}]"


def _phrase(run: Run, view: View) -> Watched:
    index = view.sentence or 0
    sentence = run.sentence(index)
    phrase = chosen_phrase(sentence, view)
    is_said = phrase in sentence.parse().tree.brackets
    if is_said:
        said = msg("The parser's tree has the phrase {phrase}.", phrase=phrase_name(sentence, phrase))
    else:
        said = msg("The parser's tree does not have the phrase {phrase}.", phrase=phrase_name(sentence, phrase))
    return Watched(Output(sentence, phrase_measure, phrase), said, is_said, {View.sentence: index, View.phrase: phrase})


def watched_classes(run: Run, view: View) -> tuple[str, str | None]:
    """A class and its rival: by default the winner and the runner-up, since a sure model's probability hardly moves."""
    ranked = [name for name, _ in outputs.ranked_classes(run.trace, outputs.tagged_position(run, view))]
    label = view.watch or ranked[0]
    if view.versus in ranked and view.versus != label:
        return label, view.versus
    compared = view.versus != NO_RIVAL and task_of(run.trace).scores == "softmax"
    return label, next(name for name in ranked if name != label) if compared else None


def _class(run: Run, view: View) -> Watched:
    at = outputs.tagged_position(run, view)
    label, rival = watched_classes(run, view)
    best, score = outputs.ranked_classes(run.trace, at)[0]
    if task_of(run.trace).is_raw:
        said = _raw_output(run, best, score)
    elif at is None:
        said = msg("The model says {label} ({chance:.1%}).", label=best, chance=score)
    else:
        said = msg(
            "The model tags “{token}” as {tag} ({chance:.1%}).", token=run.source.labels[at], tag=best, chance=score
        )
    keep: Changes = {View.position: at, View.watch: label, View.versus: rival or NO_RIVAL}
    return Watched(Output(run, label_measure, (label, rival, at)), said, label == best, keep)


def _raw_output(run: Run, label: str, score: float) -> str:
    if run.model.labels != [label]:
        return msg("The model's {label} is {score:.3f}.", label=label, score=score)
    if (sigmoid := lone_probability(run.trace)) is None:
        return msg("The model's score is {score:.3f}.", score=score)
    return msg("The model's score is {score:.3f}, and its sigmoid is {sigmoid:.3f}.", score=score, sigmoid=sigmoid)


def _span(run: Run, view: View) -> Watched:
    outputs.require_passage(run)
    best = likeliest_spans(run.trace)[0][:2]
    span = _typed_span(run, view.watch) if view.watch.strip() else best
    said = msg("The model's answer is “{answer}”.", answer=span_text(run.trace, *best))
    text = span_text(run.trace, *span)
    keep = {View.watch: text} if _typed_span(run, text) == span else {}  # the same words may also come earlier
    return Watched(Output(run, span_measure, span), said, span == best, keep)


def _typed_span(run: Run, text: str) -> tuple[int, int]:
    typed = "".join(text.split())
    words = [word for word in run.source.words if run.source.pieces[word.start].part]
    for at, first in enumerate(words):
        spelt = ""
        for last in words[at : at + len(typed)]:
            if (spelt := spelt + last.label) == typed:
                return first.start, last.end - 1
    raise InputError(msg("The passage doesn't have the words “{words}”.", words=shorten(text, 60)))


def watches_answer(run: Run, view: View) -> bool:
    """Whether all of a written answer is watched, as it is until one token is asked for."""
    if not run.answer_ids:
        return False
    one_token = view.position is not None or view.watch.strip() or view.versus.strip()
    return not one_token if view.whole is None else view.whole


def _answer(run: Run) -> Watched:
    own = own_answer_text(run)
    is_said = run.writes_answer or own == run.model.target_tokenizer.spell(run.answer_ids).strip()
    if is_said:
        said = msg("The model writes “{answer}”, and all of that is watched.", answer=shorten(own, 120))
    else:
        said = msg("The model writes “{answer}”.", answer=shorten(own, 120))
    return Watched(Output(run, answer_measure), said, is_said)


def watched_position(run: Run, view: View) -> int:
    """Where one token is watched: by default where the answer starts, if the model has written one."""
    if view.position is None and run.answer_ids:
        return len(run.output_encoding) - len(run.answer_ids) - 1
    return outputs.predicted_position(run, view)


def _token(run: Run, view: View) -> Watched:
    at = watched_position(run, view)
    best = outputs.likeliest_tokens(run, at)[0]
    said = _first_choice(outputs.place(run, at), best)
    ids = _typed_ids(run, view.watch, at) or [best.token_id]
    rival_ids = _typed_ids(run, view.versus, at)
    reading = sentences(_reading(run, view.watch, ids), _reading(run, view.versus, rival_ids))
    if len(ids) > 1 and not rival_ids and run.model.config.output.causal:
        longer = replace(run, going_on=(at + 1, tuple(ids)))
        return Watched(Output(longer, answer_measure), said, is_said=False, reading=reading)
    for typed, own in (view.watch, ids), (view.versus, rival_ids):
        if len(own) > 1:
            raise InputError(not_one_token(run.model, shorten(typed.strip(), 40), own))
    token = ids[0]
    versus = rival_ids[0] if rival_ids else None
    keep: Changes = {
        View.position: at,
        View.watch: view.watch if view.watch.strip() else as_typed(run.model, best.token_id, run.output_encoding, at),
        View.versus: view.versus,
    }
    return Watched(Output(run, token_measure, (token, versus, at)), said, ids == [best.token_id], keep, reading)


def _first_choice(place: outputs.Place, best: Prediction) -> str:
    guess = msg("“{token}” ({chance:.1%})", token=best.token, chance=best.probability)
    match place.kind:
        case "after":
            return msg("The model's first choice after “{token}” is {guess}.", token=place.text, guess=guess)
        case "at":
            return msg("The model's first choice at “{token}” is {guess}.", token=place.text, guess=guess)
        case "first_hidden":
            return msg("The model's first choice for hidden word 1 is {guess}.", guess=guess)
    return msg(
        "The model's first choice for hidden word {number}, after “{word}”, is {guess}.",
        number=place.number,
        word=place.text,
        guess=guess,
    )


def _typed_ids(run: Run, typed: str, position: int) -> list[int]:
    return spelt_ids(run.model, typed, run.output_encoding, position) if typed.strip() else []


def _reading(run: Run, typed: str, ids: list[int]) -> str:
    """Say which token a typed word was taken for, unless it is simply the next word."""
    tokenizer, word = run.model.target_tokenizer, shorten(typed.strip().removeprefix(JOINER), 40)
    is_spaced = tokenizer.spell(ids).startswith(" ")
    is_usual = (word[:1].isalnum() and not typed.startswith(" ")) if is_spaced else word in ",.;:!?"
    if not typed.strip() or (is_usual and len(ids) == 1):
        return ""
    pieces = named_pieces(run.model, ids)
    is_plain = pieces == f"“{word}”"
    if is_unspaced(word[:1]):  # Chinese needs no advice about spaces
        is_expected = is_plain or (len(ids) == 1 and not typed.strip().startswith(JOINER))
        return "" if is_expected else msg("“{word}” is read as {pieces}.", word=word, pieces=pieces)
    if is_spaced:
        return sentences(
            msg("“{word}” is read with a space before it.", word=word)
            if is_plain
            else msg("“{word}” is read with a space before it, as {pieces}.", word=word, pieces=pieces),
            msg("Type {typed} to join it to the text instead.", typed=JOINER + word),
        )
    return sentences(
        msg("“{word}” is read with no space before it.", word=word)
        if is_plain
        else msg("“{word}” is read with no space before it, as {pieces}.", word=word, pieces=pieces),
        msg("Type a space first to make it a new word."),
    )
