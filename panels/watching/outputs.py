"""What a model puts out: its kind of output, its classes, its tags and its likeliest tokens."""

from collections import Counter
from typing import Literal, NamedTuple

from ...analysis.outputs import class_scores, likeliest_spans, span_text, task_of
from ...analysis.predictions import Prediction, top_predictions
from ...language import listed, msg
from ...model.trace import Trace
from ...scheduling.request import remembered
from ...syntax.parser import find_parser
from ..controls import Prompt
from ..embedding import compares, is_compared
from ..run import Run
from ..view import View

Kind = Literal["text", "tokens", "answer", "phrase", "token", "similarity", "vectors"]
PLAIN_TAGS = {
    "O": msg("The tag O means that a word is part of no name. Such words aren't shaded."),
    "original": msg("Words that are tagged “original” aren't shaded."),
}


def kind(run: Run) -> Kind:
    if task := run.model.config.task:
        return task.kind
    if is_compared(run):
        return "similarity"
    if find_parser(run.model) and not run.asked_positions:
        return "phrase"
    return "token" if run.model.network.head else "vectors"


def watched_kind(run: Run, view: View) -> Kind:
    """The kind of the watched output. That is the model's own, unless a masked encoder is asked to compare texts."""
    return "similarity" if compares(run, view) else kind(run)


def ranked_classes(trace: Trace, position: int | None = None) -> list[tuple[str, float]]:
    scores = class_scores(trace) if position is None else class_scores(trace)[position]
    return sorted(zip(task_of(trace).labels, scores.tolist(), strict=True), key=lambda each: -each[1])


def word_tags(trace: Trace) -> list[tuple[str, float]]:
    """Give each word the tag of its first piece, as in training."""
    chances, best = class_scores(trace)[[word.start for word in trace.encodings["blocks"].words]].max(-1)
    labels = task_of(trace).labels
    return [(labels[index], chance) for index, chance in zip(best.tolist(), chances.tolist(), strict=True)]


def tagged_position(run: Run, view: View) -> int | None:
    """The token whose tag is watched: by default the first whose tag isn't the usual one."""
    if kind(run) != "tokens" or view.position is not None:
        return view.position if kind(run) == "tokens" else None
    tags = [tag for tag, _ in word_tags(run.trace)]
    usual = next(filter(PLAIN_TAGS.__contains__, task_of(run.trace).labels), Counter(tags).most_common(1)[0][0])
    return run.source.words[next((at for at, tag in enumerate(tags) if tag != usual), 0)].start


def require_passage(run: Run) -> None:
    if kind(run) == "answer" and run.second_text is None:
        raise Prompt(
            msg("This model finds a question's answer in a passage. Press Pair, and put the passage in the second box.")
        )


def in_a_line(trace: Trace) -> str:
    """A fine-tuned model's output, short enough for the banner."""
    task = task_of(trace)
    if task.kind == "answer":
        first, last, chance = likeliest_spans(trace)[0]
        return f"“{span_text(trace, first, last)}” {chance:.1%}"
    if task.kind == "tokens":
        tags = [tag for tag, _ in word_tags(trace)]
        tagged = [f"{word}/{tag}" for word, tag in zip(trace.words, tags, strict=True) if tag not in PLAIN_TAGS]
        return " ".join(tagged) or msg("every word is {tag}", tag=tags[0])
    form = "{} {:.3f}" if task.is_raw else "{} {:.2%}"
    return listed(form.format(*each) for each in ranked_classes(trace)[:3])


def predicted_position(run: Run, view: View) -> int:
    """Where the language head is read."""
    if view.position is not None:
        return view.position
    if run.writes_answer:  # after the whole of its own output, it would only predict the end
        return (run.output_encoding.answer_start or 1) - 1
    return [*run.asked_positions, run.source.words[0].start][0]


class Place(NamedTuple):
    """A position of the language head, as a reader would find it."""

    kind: Literal["after", "at", "first_hidden", "hidden"]
    text: str  # the token there, or the word before a hidden one
    number: int = 0  # of a hidden word


def place(run: Run, position: int) -> Place:
    labels = run.output_encoding.labels
    if run.model.config.output.causal:
        return Place("after", labels[position])
    if position not in run.asked_positions:
        return Place("at", labels[position])
    words = run.source.words
    at = next(at for at, word in enumerate(words) if word.end > position)
    return Place("hidden", words[at - 1].label, at + 1) if at else Place("first_hidden", "")


@remembered
def likeliest_tokens(run: Run, position: int) -> list[Prediction]:
    return top_predictions(run.trace, position)
