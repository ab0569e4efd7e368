"""Which words made the model say that."""

from dataclasses import dataclass, replace

from torch import Tensor

from ...analysis.attribution import (
    GAP,
    Attribution,
    attention_by_word,
    attribution,
    gradient_rows,
    occlusion,
    pools_the_rest,
    spans_of,
    stand_in,
)
from ...analysis.measures import each_answer_token
from ...analysis.sweeps import sweep_rows
from ...language import capitalised, msg, sentences
from ...panels import Panel, Prompt, Run, View, choices, of_run
from ...panels.embedding import compares
from ...panels.watching.similarity import cosine_of_b, of_both
from ...panels.watching.watched import Output, watched
from ...scheduling.request import Progress, Request
from ...viz import Axis, Heatmap, Table
from ...viz.shading import shaded_words
from ...viz.svg import Drawing
from .settings import METHOD

_USUAL_STEPS = 30
_BESIDE = 20  # words; a map of more needs the whole width
_MANY_WORDS = 50  # beyond these, most weights are under 0.01
_COST_WITH_GRADIENTS = 2.5  # times a run's
_MOVED_BY_BLANK = msg("What stands in for a word moves the vector too, so any word may seem to raise the cosine.")
_NO_DIFFERENCE = msg("No difference: no single word changes this output beyond rounding.")


@dataclass(frozen=True)
class WordEffects(Request[Attribution]):
    output: Output
    words: tuple[int, ...]
    method: str

    optional = True
    label = msg("Find each word's effect")

    @property
    def cost(self) -> float:
        passes = _COST_WITH_GRADIENTS * _USUAL_STEPS if self.method == "integrated" else len(self.words)
        return passes * self.output.run.cost

    @property
    def batch_bytes(self) -> int:
        run = self.output.run
        if self.method == "integrated":
            return run.bytes_for_gradients(gradient_rows(len(run.source)))
        return run.bytes_to_keep((), sweep_rows(run.encodings))

    def compute(self, progress: Progress) -> Attribution:
        trace = self.output.run.trace.without_attention()
        return attribution(trace, self.output.measure, self.method, progress, self.words)


@dataclass(frozen=True)
class AnswerMap(Request[Tensor]):
    """[written token, word]: how far each token's log-probability falls without each word."""

    run: Run
    words: tuple[int, ...]

    optional = True
    label = msg("Map the answer to the prompt")

    @property
    def cost(self) -> float:
        return len(self.words) * self.run.cost

    @property
    def batch_bytes(self) -> int:
        return self.run.bytes_to_keep((), sweep_rows(self.run.encodings))

    def compute(self, progress: Progress) -> Tensor:
        trace = self.run.trace.without_attention()
        spans = spans_of(trace, "word")
        return occlusion(trace, each_answer_token(trace), [spans[at] for at in self.words], progress).T


def _words_read(output: Output) -> dict[int, str]:
    """Name, by number, the words that the output can depend on, without a chat template's own."""
    if output.run.is_long:
        message = msg("This text is too long to explain word by word. Its sentences can be taken out instead.")
        raise Prompt(message)
    source = output.run.source
    positions = output.measure.positions
    end = positions[0] + 1 if output.run.model.config.causal and positions else len(source)
    is_chat = any(piece.role for piece in source.pieces)
    seen = [at for at, word in enumerate(source.words) if word.start < end]
    said = [at for at in seen if source.pieces[source.words[at].end - 1].role or not is_chat]
    names = choices.word_names(output.run)
    return {at: names[at] for at in said or seen}


def _left_out(run: Run, words: dict[int, str]) -> str:
    if len(words) == len(run.source.words):
        return ""
    if run.source.pieces[-1].role:
        return msg(
            "The chat template's own words aren't shown. Nor are later words, which can't affect the prediction."
        )
    return msg("Later words can't affect the prediction, so they aren't shown.")


def _by_word(words: dict[int, str], values: list[float], quantity: str) -> Table:
    return Table((msg("word number"), msg("word"), quantity), list(zip(words, words.values(), values, strict=True)))


def effects(run: Run, view: View) -> Panel:
    chosen = watched(run, view)
    if compares(run, view) and not run.measure:
        title = msg("Which words of A raise or lower the cosine?")
        return _of_cosine(run, view, chosen.output, title)
    title = msg("Which words made it say so?") if chosen.is_said else msg("Which words move the output that you chose?")
    return _effects(run, view, chosen.output, title)


def effects_in_b(run: Run, view: View) -> Panel | None:
    if not compares(run, view):
        return None
    title = msg("Which words of B raise or lower the cosine?")
    return _of_cosine(run, view, cosine_of_b(run, view), title)


def _of_cosine(run: Run, view: View, output: Output, title: str) -> Panel:
    panel = _effects(run, view, output, title)
    return replace(panel, provenance=of_both(run, view, panel.provenance.measure), facts={})


def _taken_out(output: Output, title: str) -> Panel:
    source, first = output.run.source, output.measure.pooled_from or 0
    words = {at: name for at, name in _words_read(output).items() if source.words[at].start >= first}
    found = WordEffects(output, tuple(words), "occlusion").result()
    values = found.values[list(words)].tolist()
    quantity = msg("fall in the cosine")
    provenance = of_run(output.run, msg("{quantity}, without each word", quantity=quantity))
    if max(map(abs, values)) <= found.resolution:
        return Panel(title, None, _NO_DIFFERENCE, provenance)
    caption = msg(
        "Blue words raise the cosine, and orange ones lower it. Each number is how far it falls when that word alone is taken out, and the model reads the rest again."
    )
    drawing = _shaded(words, values, quantity)
    return Panel(title, drawing, caption, provenance, behind=_by_word(words, values, quantity).table)


def _shaded(words: dict[int, str], values: list[float], quantity: str) -> Drawing:
    most = max(map(abs, values))
    notes = [format(value, "+z.2f" if most >= 0.1 else "+z.3f" if most >= 0.01 else "+.0e") for value in values]
    return shaded_words(list(words.values()), values, notes, quantity, most, signed=True)


def _effects(run: Run, view: View, output: Output, title: str) -> Panel:
    measure = output.measure
    if view[METHOD] == "occlusion" and pools_the_rest(output.run.trace, measure, "word"):
        return _taken_out(output, title)
    words = _words_read(output)
    found = WordEffects(output, tuple(words), view[METHOD]).result()
    values = found.values[list(words)].tolist()
    most = max(map(abs, values), default=0.0)
    facts = {capitalised(measure.name): f"{output.value:z.3f}"}
    if measure.at_most is not None:  # it starts at its peak, so its value says nothing
        title, facts = msg("Which words do the output vectors depend on most?"), {}
    quantity = msg("effect on the {measure}", measure=measure.name)
    blank = stand_in(run.model)[1]
    how = msg("Each number is how far the output falls when that word alone is replaced by {blank}.", blank=blank)
    measured = msg("{effect}, when each word is replaced by {blank}", effect=quantity, blank=blank)
    if view[METHOD] == "integrated":
        share = found.gap / max(abs(found.change), found.resolution)
        how = sentences(
            msg(
                "The output changes by {change:+.3f} as all words fade in from {blank}. Each number is one word's share of that.",
                change=found.change,
                blank=blank,
            ),
            msg("After {steps} steps their sum misses it by {share:.1%}.", steps=found.steps, share=share),
            msg("That is more than the {gap:.0%} aimed for, so trust only the largest.", gap=GAP)
            if share > GAP
            else "",
        )
        measured = msg(
            "{effect}, by integrated gradients, as all words fade in from {blank}", effect=quantity, blank=blank
        )
    provenance = of_run(output.run, measured)
    if most <= found.resolution:
        return Panel(title, None, _NO_DIFFERENCE, provenance, facts=facts)
    drawing = _shaded(words, values, msg("effect on the output"))
    caption = sentences(
        msg("Blue words support the output, and orange ones work against it."),
        how,
        "" if measure.pooled_from is None else _MOVED_BY_BLANK,
        _left_out(output.run, words),
    )
    return Panel(title, drawing, caption, provenance, facts=facts, behind=_by_word(words, values, quantity).table)


def attention_alone(run: Run, view: View) -> Panel:
    output = watched(run, view).output
    words = _words_read(output)
    quantity = msg("attention weight")
    weights = attention_by_word(output.run.trace, output.measure)[list(words)].tolist()
    digits = 3 if len(weights) > _MANY_WORDS else 2
    notes = [f"{weight:.{digits}f}" for weight in weights]
    return Panel(
        msg("What attention alone would suggest"),
        shaded_words(list(words.values()), weights, notes, quantity, max([*weights, 1e-6])),
        msg(
            "This is the last layer's attention from the place where the output is read, averaged over its heads. It can't tell support from opposition, and often points at words that matter little."
        ),
        of_run(
            output.run,
            msg("the last layer's mean attention from where the {measure} is read", measure=output.measure.name),
        ),
        facts={msg("The share of attention that goes to these words"): f"{sum(weights):.1%}"},
        behind=_by_word(words, weights, quantity).table,
    )


def answer_map(run: Run, view: View) -> Panel | None:
    if not run.answer_ids:
        return None
    words = _words_read(Output(run, each_answer_token))
    falls = AnswerMap(run, tuple(words)).result()
    quantity = msg("fall in log-probability")
    answer = run.output_encoding
    written = Axis(msg("written token"), choices.token_names(answer)[answer.answer_start :])
    chart = Heatmap(falls, Axis(msg("word of the prompt"), list(words.values())), written, quantity, "signed")
    caption = msg(
        "Each row is a written token. Blue cells are the words that it relied on: it grows less likely when one is replaced by {blank}.",
        blank=stand_in(run.model)[1],
    )
    title = msg("What each part of the answer relied on")
    return Panel(title, chart, caption, of_run(run, quantity), size="half" if len(words) <= _BESIDE else "wide")
