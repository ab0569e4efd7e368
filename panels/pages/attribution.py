"""The Why page: which words, and which heads, made the model say that."""

from collections.abc import Iterator

from torch import Tensor

from ...analysis.attribution import GAP, Attribution, attention_by_word, attribution, gradient_rows, occlusion, stand_in
from ...analysis.measures import Measure, each_answer_token
from ...analysis.sweeps import sweep_rows
from ...viz.axes import Axis
from ...viz.charts import Heatmap
from ...viz.shading import shaded_words
from ...viz.tables import Table
from .. import choices
from ..bench import Job, Progress
from ..controls import Choice
from ..panel import Panel, Section, sentences, shows
from ..run import Run
from ..view import View
from . import direct, predictions, watching
from .watching import watched

_METHODS = {"occlusion": "Remove each word", "integrated": "Integrated gradients"}
_USUAL_STEPS = 30
_MANY_WORDS = 50  # beyond these, most weights are under 0.01
_COST_WITH_GRADIENTS = 2.5  # times a run's


def page(run: Run, view: View) -> Iterator[Section]:
    lead = predictions.nothing_hidden(run) if watching.kind(run) == "token" else ""
    yield Section([*watching.CONTROLS, method], [word_effects, attention_alone, answer_map], lead)
    yield Section(panels=[direct.heads, direct.strongest, direct.parts], title="Which heads wrote the answer?")


def method(run: Run, view: View) -> Choice:
    return Choice("method", "Method", _METHODS, view.method, style="tabs")


def _attribution(run: Run, view: View) -> Attribution:
    subject, measure, key = watched(run, view)
    trace, how, words = subject.trace.without_attention(), view.method, list(_words_read(subject, measure))

    def work(progress: Progress) -> Attribution:
        return attribution(trace, measure, how, progress, words)

    cost, nbytes = subject.cost * len(words), subject.nbytes((), sweep_rows(subject.encodings))
    if how == "integrated":
        cost = subject.cost * _COST_WITH_GRADIENTS * _USUAL_STEPS
        nbytes = subject.nbytes(run.model.hook_names, gradient_rows(len(subject.source)))
    return run.bench.do(
        Job(subject.key("words", key, how), "Find each word's effect", work, cost, nbytes, optional=True)
    )


def _words_read(run: Run, measure: Measure) -> dict[int, str]:
    """By number, the words that the output can depend on, without a chat template's own."""
    source, names = run.source, choices.word_names(run)
    end = measure.positions[0] + 1 if run.model.config.causal and measure.positions else len(source)
    is_chat = any(piece.role for piece in source.pieces)
    seen = [at for at, word in enumerate(source.words) if word.start < end]
    said = [at for at in seen if source.pieces[source.words[at].end - 1].role or not is_chat]
    return {at: names[at] for at in said or seen}


def _left_out(run: Run, words: dict[int, str]) -> str:
    if len(words) == len(run.source.words):
        return ""
    return (
        "A template's own words, and those after the prediction, aren't shown."
        if run.source.pieces[-1].role
        else "Words after the prediction aren't shown."
    )


def _by_word(words: dict[int, str], values: list[float], quantity: str) -> Table:
    return Table(("word number", "word", quantity), list(zip(words, words.values(), values, strict=True)))


def word_effects(run: Run, view: View) -> Panel:
    (subject, measure, _), found = watched(run, view), _attribution(run, view)
    title, quantity, blank = "Which words made it say so?", f"effect on the {measure.name}", stand_in(run.model)[1]
    facts, words = (
        {measure.name[:1].upper() + measure.name[1:]: f"{measure(subject.trace):z.3f}"},
        _words_read(subject, measure),
    )
    values = found.values[list(words)].tolist()
    most = max(map(abs, values), default=0.0)
    how = f"Each number is how far the output falls when that word alone is replaced by {blank}."
    if view.method == "integrated":
        share = found.gap / max(abs(found.change), found.resolution)
        how = sentences(
            f"The numbers share out the change of {found.change:+.3f} as all words fade in from {blank}.",
            f"After {found.steps} steps their sum misses it by {share:.1%}.",
            f"That is more than the {GAP:.0%} aimed for, so trust only the largest." if share > GAP else "",
        )
    about = shows(subject, f"{quantity}, by {view.method}, with {blank} for a removed word")
    if most <= found.resolution:
        return Panel(
            title, None, "No difference: no single word changes this output beyond rounding.", about, facts=facts
        )
    notes = [f"{value:+z.2f}" if most >= 0.1 else f"{value:+.0e}" for value in values]
    drawing = shaded_words(list(words.values()), values, notes, "effect on the output", most, signed=True)
    caption = sentences("Blue words raise the output, and orange ones lower it.", how, _left_out(subject, words))
    return Panel(title, drawing, caption, about, facts=facts, behind=lambda: _by_word(words, values, quantity))


def attention_alone(run: Run, view: View) -> Panel:
    subject, measure, _ = watched(run, view)
    words, quantity = _words_read(subject, measure), "attention weight"
    weights = attention_by_word(subject.trace, measure)[list(words)].tolist()
    digits = 3 if len(weights) > _MANY_WORDS else 2
    notes, most = [f"{weight:.{digits}f}" for weight in weights], max([*weights, 1e-6])
    caption = "The last layer's mean attention from where the output is read. It has no sign, and often points at other words than those that matter."
    return Panel(
        "What attention alone would suggest",
        shaded_words(list(words.values()), weights, notes, quantity, most),
        caption,
        shows(subject, f"the last layer's mean attention from where the {measure.name} is read"),
        facts={"On these words, in all": f"{sum(weights):.3f}"},
        behind=lambda: _by_word(words, weights, quantity),
    )


def answer_map(run: Run, view: View) -> Panel | None:
    if not run.has_answer:
        return None
    trace, answer = run.trace.without_attention(), run.output_encoding
    measure = each_answer_token(trace)
    words = _words_read(run, measure)

    def work(progress: Progress) -> Tensor:
        return occlusion(trace, measure, list(words), progress).T

    cost, nbytes = run.cost * len(words), run.nbytes((), sweep_rows(run.encodings))
    falls = run.bench.do(Job(run.key("answer map"), "Map the answer to the prompt", work, cost, nbytes, optional=True))
    quantity = "fall in log-probability"
    written = Axis("written token", choices.token_names(answer)[answer.answer_start :])
    chart = Heatmap(falls, Axis("word of the prompt", list(words.values())), written, quantity, "signed")
    caption = f"Each row is a written token. Blue cells are the words that it relied on: it grows less likely when one is replaced by {stand_in(run.model)[1]}."
    return Panel("What each part of the answer relied on", chart, caption, shows(run, quantity), size="wide")
