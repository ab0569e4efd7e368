"""Which words made the model say that."""

from dataclasses import dataclass

from torch import Tensor

from ...analysis.attribution import GAP, Attribution, attention_by_word, attribution, gradient_rows, occlusion, stand_in
from ...analysis.measures import each_answer_token
from ...analysis.sweeps import sweep_rows
from ...language import sentences
from ...panels import Panel, Run, View, choices, of_run
from ...panels.watching.watched import Output, watched
from ...scheduling.request import Progress, Request
from ...viz import Axis, Heatmap, Table
from ...viz.shading import shaded_words
from .settings import METHOD

_USUAL_STEPS = 30
_BESIDE = 20  # words; a map of more needs the whole width
_MANY_WORDS = 50  # beyond these, most weights are under 0.01
_COST_WITH_GRADIENTS = 2.5  # times a run's


@dataclass(frozen=True)
class WordEffects(Request[Attribution]):
    output: Output
    words: tuple[int, ...]
    method: str

    optional = True
    label = "Find each word's effect"

    @property
    def cost(self) -> float:
        passes = _COST_WITH_GRADIENTS * _USUAL_STEPS if self.method == "integrated" else len(self.words)
        return passes * self.output.run.cost

    @property
    def batch_bytes(self) -> int:
        run = self.output.run
        if self.method == "integrated":
            return run.bytes_to_keep(run.model.hook_names, gradient_rows(len(run.source)))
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
    label = "Map the answer to the prompt"

    @property
    def cost(self) -> float:
        return len(self.words) * self.run.cost

    @property
    def batch_bytes(self) -> int:
        return self.run.bytes_to_keep((), sweep_rows(self.run.encodings))

    def compute(self, progress: Progress) -> Tensor:
        trace = self.run.trace.without_attention()
        return occlusion(trace, each_answer_token(trace), self.words, progress).T


def _words_read(output: Output) -> dict[int, str]:
    """Name, by number, the words that the output can depend on, without a chat template's own."""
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
        return "A template's own words, and those from the prediction on, aren't shown."
    return "Words from the prediction on aren't shown."


def _by_word(words: dict[int, str], values: list[float], quantity: str) -> Table:
    return Table(("word number", "word", quantity), list(zip(words, words.values(), values, strict=True)))


def effects(run: Run, view: View) -> Panel:
    chosen = watched(run, view)
    output, measure = chosen.output, chosen.output.measure
    words = _words_read(output)
    found = WordEffects(output, tuple(words), view[METHOD]).result()
    values = found.values[list(words)].tolist()
    most = max(map(abs, values), default=0.0)
    title = "Which words made it say so?" if chosen.is_said else "Which words move the output that you chose?"
    facts = {measure.name[:1].upper() + measure.name[1:]: f"{output.value:z.3f}"}
    if measure.at_most is not None:  # it starts at its peak, so its value says nothing
        title, facts = "Which words do the output vectors depend on most?", {}
    quantity = f"effect on the {measure.name}"
    blank = stand_in(run.model)[1]
    how = f"Each number is how far the output falls when that word alone is replaced by {blank}."
    method = f"when each word is replaced by {blank}"
    if view[METHOD] == "integrated":
        share = found.gap / max(abs(found.change), found.resolution)
        how = sentences(
            f"The numbers share out the change of {found.change:+.3f} as all words fade in from {blank}.",
            f"After {found.steps} steps their sum misses it by {share:.1%}.",
            f"That is more than the {GAP:.0%} aimed for, so trust only the largest." if share > GAP else "",
        )
        method = f"by integrated gradients, as all words fade in from {blank}"
    provenance = of_run(output.run, f"{quantity}, {method}")
    if most <= found.resolution:
        caption = "No difference: no single word changes this output beyond rounding."
        return Panel(title, None, caption, provenance, facts=facts)
    notes = [f"{value:+z.2f}" if most >= 0.1 else f"{value:+.0e}" for value in values]
    drawing = shaded_words(list(words.values()), values, notes, "effect on the output", most, signed=True)
    caption = sentences(
        "Blue words support the output, and orange ones work against it.", how, _left_out(output.run, words)
    )
    return Panel(title, drawing, caption, provenance, facts=facts, behind=_by_word(words, values, quantity).table)


def attention_alone(run: Run, view: View) -> Panel:
    output = watched(run, view).output
    words = _words_read(output)
    quantity = "attention weight"
    weights = attention_by_word(output.run.trace, output.measure)[list(words)].tolist()
    digits = 3 if len(weights) > _MANY_WORDS else 2
    notes = [f"{weight:.{digits}f}" for weight in weights]
    return Panel(
        "What attention alone would suggest",
        shaded_words(list(words.values()), weights, notes, quantity, max([*weights, 1e-6])),
        "The last layer's mean attention from where the output is read. It has no sign, and often points at other words than those that matter.",
        of_run(output.run, f"the last layer's mean attention from where the {output.measure.name} is read"),
        facts={"The share of attention that goes to these words": f"{sum(weights):.1%}"},
        behind=_by_word(words, weights, quantity).table,
    )


def answer_map(run: Run, view: View) -> Panel | None:
    if not run.answer_ids:
        return None
    words = _words_read(Output(run, each_answer_token))
    falls = AnswerMap(run, tuple(words)).result()
    quantity = "fall in log-probability"
    answer = run.output_encoding
    written = Axis("written token", choices.token_names(answer)[answer.answer_start :])
    chart = Heatmap(falls, Axis("word of the prompt", list(words.values())), written, quantity, "signed")
    caption = f"Each row is a written token. Blue cells are the words that it relied on: it grows less likely when one is replaced by {stand_in(run.model)[1]}."
    title = "What each part of the answer relied on"
    return Panel(title, chart, caption, of_run(run, quantity), size="half" if len(words) <= _BESIDE else "wide")
