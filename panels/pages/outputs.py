"""What a fine-tuned model says: its classes, its score, its tags or its answer."""

from collections import Counter

from ...analysis.outputs import class_scores, likeliest_spans, span_text, task_of
from ...model.trace import Trace
from ...viz.charts import Ranking
from ...viz.shading import shaded_words
from ...viz.tables import Table
from ..controls import Prompt
from ..panel import Panel, sentences, shows
from ..run import Run
from ..view import View

_MOST_CLASSES = 15
_PLAIN_TAGS = {"O": "O means outside any name, and isn't shaded.", "original": "Original words aren't shaded."}
_MEANINGS = {
    "softmax": "The probability of each class. They sum to 1.",
    "sigmoid": "Each class is judged on its own, so the probabilities needn't sum to 1.",
    "value": "The model's raw output. It isn't a probability: its meaning comes from what the model was trained on.",
}


def ranked_classes(trace: Trace, position: int | None = None) -> list[tuple[str, float]]:
    scores = class_scores(trace) if position is None else class_scores(trace)[position]
    return sorted(zip(task_of(trace).labels, scores.tolist(), strict=True), key=lambda each: -each[1])


def word_tags(trace: Trace) -> list[tuple[str, float]]:
    """A word has the tag of its first piece, as in training."""
    chances, best = class_scores(trace)[[word.start for word in trace.encodings["blocks"].words]].max(-1)
    return [
        (task_of(trace).labels[index], chance) for index, chance in zip(best.tolist(), chances.tolist(), strict=True)
    ]


def first_tagged(trace: Trace) -> int:
    """The first token of the first word whose tag isn't the usual one."""
    tags = [tag for tag, _ in word_tags(trace)]
    usual = next(filter(_PLAIN_TAGS.__contains__, task_of(trace).labels), Counter(tags).most_common(1)[0][0])
    return trace.encodings["blocks"].words[next((at for at, tag in enumerate(tags) if tag != usual), 0)].start


def require_passage(run: Run) -> None:
    if task_of(run.trace).kind == "answer" and run.pair is None:
        raise Prompt(
            "This model finds a question's answer in a passage. Press Pair, and put the passage in the second box."
        )


def in_a_line(trace: Trace) -> str:
    """The output, short enough for the banner."""
    task = task_of(trace)
    if task.kind == "answer":
        first, last, chance = likeliest_spans(trace)[0]
        return f"“{span_text(trace, first, last)}” {chance:.1%}"
    if task.kind == "tokens":
        tagged = [
            f"{word}/{tag}"
            for word, (tag, _) in zip(trace.words, word_tags(trace), strict=True)
            if tag not in _PLAIN_TAGS
        ]
        return " ".join(tagged) or f"every word is {word_tags(trace)[0][0]}"
    form = "{} {:.3f}" if task.scores == "value" else "{} {:.2%}"
    return ", ".join(form.format(*each) for each in ranked_classes(trace)[:3])


def output(run: Run, view: View) -> Panel | None:
    task = run.model.config.task
    return {"text": _classes, "tokens": _tags, "answer": _answer}[task.kind](run) if task else None


def _classes(run: Run) -> Panel:
    task, ranked = task_of(run.trace), ranked_classes(run.trace)
    quantity = "value" if task.scores == "value" else "probability"
    caption = sentences(
        _MEANINGS[task.scores], f"The first {_MOST_CLASSES} are drawn." if ranked[_MOST_CLASSES:] else ""
    )
    title = f"The model's score is {ranked[0][1]:.3f}" if len(ranked) == 1 else f"The model says {ranked[0][0]}"
    chart = Ranking(ranked[:_MOST_CLASSES], "output" if task.scores == "value" else "class", quantity, digits=4)
    return Panel(title, chart, caption, shows(run, quantity), behind=lambda: Table(("class", quantity), ranked))


def _tags(run: Run) -> Panel:
    words, tags = run.trace.words, word_tags(run.trace)
    shades = [0.0 if tag in _PLAIN_TAGS else chance for tag, chance in tags]
    names = [word.label + run.source.doubt(word) for word in run.source.words]
    drawing = shaded_words(names, shades, [f"{tag} {chance:.0%}" for tag, chance in tags], "probability of the tag", 1)
    outside = (meaning for tag, meaning in _PLAIN_TAGS.items() if tag in task_of(run.trace).labels)
    caption = sentences("Under each word is its likeliest tag, read at its first piece.", *outside)
    rows = [(at, word, *tag) for at, (word, tag) in enumerate(zip(words, tags, strict=True))]
    table = Table(("word number", "word", "tag", "probability"), rows)
    return Panel("The model's tags", drawing, caption, shows(run, "probability of the tag"), behind=table.table)


def _answer(run: Run) -> Panel:
    require_passage(run)
    trace, spans = run.trace, likeliest_spans(run.trace)
    rows = [(span_text(trace, first, last), chance) for first, last, chance in spans]
    declines = trace.encodings["blocks"].units[0].added and class_scores(trace)[0].prod() > spans[0].probability
    caption = sentences(
        "The likeliest spans of the passage: the probability of starting there, times that of ending there.",
        "It points at its first token more than at any of them, which is how such a model finds no answer."
        if declines
        else "",
    )
    return Panel(
        f"The answer is “{rows[0][0]}”", Ranking(rows, "span", "probability"), caption, shows(run, "probability")
    )


def answer_in_place(run: Run, view: View) -> Panel | None:
    if not run.model.config.task or run.model.config.task.kind != "answer" or run.pair is None:
        return None
    encoding, (starts, ends) = run.source, class_scores(run.trace).T
    words = [word for word in encoding.words if encoding.pieces[word.start].part]
    begun, unfinished = starts.cumsum(0), ends.flip(0).cumsum(0).flip(0)
    inside = [float(begun[word.end - 1] * unfinished[word.start]) for word in words]
    labels, quantity = [word.label + encoding.doubt(word) for word in words], "probability of lying in the answer"
    drawing = shaded_words(labels, inside, [f"{each:.0%}" if each >= 0.01 else "" for each in inside], quantity, 1)
    caption = "Shaded by the probability that the answer starts at or before the word, and ends at or after it."
    table = Table(
        ("word number", "word", quantity), [(at, *row) for at, row in enumerate(zip(labels, inside, strict=True))]
    )
    return Panel("In the passage", drawing, caption, shows(run, quantity), behind=table.table)
