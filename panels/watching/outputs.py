"""What a model puts out: its kind of output, its classes, its tags and its likeliest tokens."""

from collections import Counter
from typing import Literal

from ...analysis.outputs import class_scores, likeliest_spans, span_text, task_of
from ...analysis.predictions import Prediction, top_predictions
from ...model.trace import Trace
from ...scheduling.request import remembered
from ...syntax.parser import find_parser
from ..controls import Prompt
from ..run import Run
from ..view import View

Kind = Literal["text", "tokens", "answer", "phrase", "token", "vectors"]
PLAIN_TAGS = {"O": "O means outside any name, and isn't shaded.", "original": "Original words aren't shaded."}


def kind(run: Run) -> Kind:
    if task := run.model.config.task:
        return task.kind
    if find_parser(run.model) and not run.asked_positions:
        return "phrase"
    return "token" if run.model.network.head else "vectors"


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
            "This model finds a question's answer in a passage. Press Pair, and put the passage in the second box."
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
        return " ".join(tagged) or f"every word is {tags[0]}"
    form = "{} {:.3f}" if task.is_raw else "{} {:.2%}"
    return ", ".join(form.format(*each) for each in ranked_classes(trace)[:3])


def predicted_position(run: Run, view: View) -> int:
    """Where the language head is read."""
    if view.position is not None:
        return view.position
    if run.writes_answer:  # after the whole of its own output, it would only predict the end
        return (run.output_encoding.answer_start or 1) - 1
    return [*run.asked_positions, run.source.words[0].start][0]


def place(run: Run, position: int) -> str:
    """Name a position of the language head, in words that follow a noun such as “guess”."""
    labels = run.output_encoding.labels
    if run.model.config.output.causal:
        return f"after “{labels[position]}”"
    if position not in run.asked_positions:
        return f"at “{labels[position]}”"
    words = run.source.words
    at = next(at for at, word in enumerate(words) if word.end > position)
    return f"for hidden word {at + 1}" + (f", after “{words[at - 1].label}”" if at else "")


@remembered
def likeliest_tokens(run: Run, position: int) -> list[Prediction]:
    return top_predictions(run.trace, position)
