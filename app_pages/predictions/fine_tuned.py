"""What a fine-tuned model says: its classes, its score, its tags or its answer."""

from ...analysis.outputs import class_scores, likeliest_spans, lone_probability, span_text, task_of
from ...language import joined, msg, msg_in, sentences
from ...panels import Panel, Run, View, of_run
from ...panels.watching.outputs import PLAIN_TAGS, ranked_classes, require_passage, word_tags
from ...viz import Ranking, Table
from ...viz.document import Document
from ...viz.shading import shaded_words
from ...viz.svg import Drawing
from .document import shaded_document

_MOST_CLASSES = 15
_CLASS = msg_in("model's output", "class")
_PROBABILITY = msg("probability")
_WORD_COLUMNS = msg("word number"), msg("word")
_MEANINGS = {
    "softmax": msg("Each bar is the probability of one class. They sum to 1."),
    "sigmoid": msg("Each class is judged on its own, so the probabilities needn't sum to 1."),
    "logit": msg(
        "The model's one output is a logit. Its sigmoid is a probability, if the model was trained to give one."
    ),
    "value": msg(
        "This is the model's raw output. It isn't a probability: its meaning comes from what the model was trained on."
    ),
}


def output(run: Run, view: View) -> Panel | None:
    task = run.model.config.task
    return {"text": _classes, "tokens": _tags, "answer": _answer}[task.kind](run) if task else None


def _classes(run: Run) -> Panel:
    task = task_of(run.trace)
    ranked = ranked_classes(run.trace)
    quantity = msg_in("model's output", "value") if task.is_raw else _PROBABILITY
    caption = sentences(
        _MEANINGS[task.scores],
        msg("The first {count} are drawn.", count=_MOST_CLASSES) if ranked[_MOST_CLASSES:] else "",
    )
    title = msg("The model says {label}", label=ranked[0][0])
    if len(ranked) == 1:
        title = msg("The model's score is {score:.3f}", score=ranked[0][1])
    chart = Ranking(ranked[:_MOST_CLASSES], msg("output") if task.is_raw else _CLASS, quantity, digits=4)
    table = Table((_CLASS, quantity), ranked)
    facts = {}
    if (probability := lone_probability(run.trace)) is not None:
        table = Table((*table.columns, "sigmoid"), [(*ranked[0], probability)])
        facts = {msg("Logit"): f"{ranked[0][1]:.4f}", msg("Its sigmoid"): f"{probability:.4f}"}
    return Panel(title, chart, caption, of_run(run, quantity), facts=facts, behind=table.table)


def _tags(run: Run) -> Panel:
    words, tags = run.trace.words, word_tags(run.trace)
    shades = [0.0 if tag in PLAIN_TAGS else chance for tag, chance in tags]
    names = [joined("", [word.label, run.source.doubt(word)]) for word in run.source.words]
    quantity = msg("probability of the tag")
    drawing: Document | Drawing
    if not run.can_draw(len(run.source)):
        tagged = [
            name if tag in PLAIN_TAGS else joined("/", [name, tag]) for name, (tag, _) in zip(names, tags, strict=True)
        ]
        drawing = shaded_document(run.source, [word.start for word in run.source.words], tagged, shades, quantity)
        where = msg("After each shaded word is its likeliest tag, read at its first piece.")
    else:
        drawing = shaded_words(names, shades, [f"{tag} {chance:.0%}" for tag, chance in tags], quantity, 1)
        where = msg("Under each word is its likeliest tag, read at its first piece.")
    outside = (meaning for tag, meaning in PLAIN_TAGS.items() if tag in task_of(run.trace).labels)
    caption = sentences(where, *outside)
    rows = [(at, word, *tag) for at, (word, tag) in enumerate(zip(words, tags, strict=True))]
    table = Table((*_WORD_COLUMNS, msg_in("model's output", "tag"), _PROBABILITY), rows)
    return Panel(msg("The model's tags"), drawing, caption, of_run(run, quantity), behind=table.table)


def _answer(run: Run) -> Panel:
    require_passage(run)
    trace = run.trace
    spans = likeliest_spans(trace)
    rows = [(span_text(trace, first, last), chance) for first, last, chance in spans]
    declines = trace.encodings["blocks"].units[0].added and class_scores(trace)[0].prod() > spans[0].probability
    caption = sentences(
        msg(
            "These are the likeliest answers in the passage. Each bar is the probability that the answer starts there, times the probability that it ends there."
        ),
        msg(
            "The model points at the input's first token more than at any of them, which is how it says that it finds no answer."
        )
        if declines
        else "",
    )
    return Panel(
        msg("The answer is “{answer}”", answer=rows[0][0]),
        Ranking(rows, msg_in("model's output", "span"), _PROBABILITY),
        caption,
        of_run(run, _PROBABILITY),
    )


def answer_in_place(run: Run, view: View) -> Panel | None:
    if not run.model.config.task or run.model.config.task.kind != "answer" or run.second_text is None:
        return None
    encoding = run.source
    starts, ends = class_scores(run.trace).T
    words = [word for word in encoding.words if encoding.pieces[word.start].part]
    begun, unfinished = starts.cumsum(0), ends.flip(0).cumsum(0).flip(0)
    inside = [float(begun[word.end - 1] * unfinished[word.start]) for word in words]
    labels = [joined("", [word.label, encoding.doubt(word)]) for word in words]
    quantity = msg("probability of lying in the answer")
    drawing: Document | Drawing
    if not run.can_draw(len(encoding)):
        drawing = shaded_document(encoding, [word.start for word in words], labels, inside, quantity)
    else:
        drawing = shaded_words(labels, inside, [f"{each:.0%}" if each >= 0.01 else "" for each in inside], quantity, 1)
    caption = msg(
        "Each word is shaded by the probability that the answer starts at or before it, and ends at or after it."
    )
    table = Table((*_WORD_COLUMNS, quantity), [(at, *row) for at, row in enumerate(zip(labels, inside, strict=True))])
    return Panel(msg("In the passage"), drawing, caption, of_run(run, quantity), behind=table.table)
