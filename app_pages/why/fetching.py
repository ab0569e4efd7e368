"""The heads that fetched an answer, and what the model writes without them."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from ...analysis.measures import answer_measure
from ...language import listed, msg, sentences
from ...model.experiment import Experiment
from ...model.runner import run_batch
from ...model.sites import Head
from ...panels import Button, Panel, Prompt, Run, View, choices, of_run
from ...panels.inputs import own_answer_text
from ...panels.panel import heads_off
from ...panels.rankings import switch_off_top
from ...panels.watching.watched import Output, watched
from ...scheduling.request import Progress, Request
from ...viz import Table, head_ranking
from .settings import REWRITE
from .sources import looked_while_writing

_QUANTITY = msg("retrieval score")
_SEED = 0


@dataclass(frozen=True)
class AnswerUnder(Request[float]):
    """The log-probability of a run's answer under another experiment. It keeps no second trace."""

    run: Run
    experiment: Experiment

    @property
    def cost(self) -> float:
        return self.run.cost

    @property
    def held_bytes(self) -> int:
        return self.run.bytes_to_keep(self.run.stream_hooks[-1:])

    @torch.no_grad()
    def compute(self, progress: Progress) -> float:
        model, measure = self.run.model, Output(self.run, answer_measure).measure
        batch = model.tracer.batch_of(self.run.encodings)
        kept = run_batch(model.network, batch, measure.reads, experiment=self.experiment)
        return float(measure.compute({name: value.cpu() for name, value in kept.items()})[0])


def heads(run: Run, view: View) -> Panel:
    looked = looked_while_writing(run)
    title, provenance = msg("The heads that fetch most"), of_run(run, _QUANTITY)
    if not looked.copies:
        caption = msg("The answer copies little or nothing from the text, so this score can't pick out any heads.")
        return Panel(title, None, caption, provenance, size="strip")
    found = looked.found
    chart = head_ranking([(head, float(found.scores[head[:2]])) for head in found.heads], _QUANTITY, digits=2)
    caption = msg(
        "A head fetches a token when it looks hardest at that same token in the text, just as the model writes it. Each bar is the share of the whole answer's tokens that a head fetched. Heads that often do so are called retrieval heads."
    )
    return Panel(title, chart, caption, provenance, controls=switch_off_top(chart, view, watched(run, view).keep))


def _comparison(before: float, fetching: float, others: float) -> str:
    if before - fetching < 0.1:
        return msg("Switching off the fetching heads hardly makes the original answer less likely.")
    if fetching < others:
        return msg("The original answer loses more without the fetching heads than without the random ones.")
    return msg("The original answer loses at least as much without the random heads as without the fetching ones.")


def without_heads(run: Run, view: View) -> Panel | None:
    looked = looked_while_writing(run)
    if not looked.copies:
        return None
    off = heads_off(run)
    on = [head for head in choices.all_heads(run.model.config, [looked.found.heads[0].site]) if head not in off]
    fetching = [head for head in looked.found.heads if head not in off][: len(on) // 2]
    if not fetching:
        return None
    if not view[REWRITE]:
        message = msg("Does the model need these heads? Let it answer without them, and without as many random heads.")
        raise Prompt(message, Button(msg("Answer without them"), {REWRITE: True}, "science"))
    others = sorted(random.Random(_SEED).sample([head for head in on if head not in fetching], len(fetching)))

    def without(some: Sequence[Head]) -> tuple[str, float]:
        experiment = replace(run.experiment, heads=(*run.experiment.heads, *some), by=view.replacement)
        return own_answer_text(run.under(experiment)), AnswerUnder(run, experiment).result()

    original = run.model.target_tokenizer.spell(run.answer_ids).strip(), Output(run, answer_measure).value
    rows = [
        (msg("no more heads") if off else msg("no heads"), *original),
        (msg("the fetching heads"), *without(fetching)),
        (msg("random heads"), *without(others)),
    ]
    caption = sentences(
        _comparison(*(row[2] for row in rows)),
        msg("A log-probability of 0 means certain, and lower means less likely."),
        msg(
            "The fetching heads are {fetching}. The random heads are {others}.",
            fetching=listed(fetching),
            others=listed(others),
        ),
    )
    quantity = msg("log-probability of the original answer")
    table = Table((msg("switched off"), msg("answer"), quantity), rows)
    title = msg("The answer without the fetching heads")
    return Panel(title, table, caption, of_run(run, quantity), size="wide", heads=[*fetching, *others])
