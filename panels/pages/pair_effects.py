"""What each head does for a set of pairs, and what happens without the ones that do most."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch

from ...analysis.heads import rank_heads
from ...analysis.sweeps import HEAD_PARTS
from ...model.sites import Head
from ...pairs import effects
from ...pairs.effects import RANDOM_DRAWS, Averaged, Knockout
from ...pairs.scoring import Accuracy, is_right
from ...viz.axes import Axis
from ...viz.charts import Lines, Ranking, Series
from ...viz.heads import head_map
from ...viz.tables import Table
from ..bench import Job, Progress
from ..controls import Choice
from ..panel import Panel, Section, sentences
from ..run import Run
from ..view import View
from . import pair_sets, sweeps
from .estimates import ESTIMATE_COST, Swept, estimate_then_exact

_STUDIES = {
    "accuracy": "Accuracy",
    "ablate": "Switch off each head",
    "top": "Switch off the top heads",
    "patch": "Patch",
    "direct": "Direct effects",
}
_RESOLUTION = 1e-3  # nats; a smaller mean may be rounding
_OF_THE_LARGEST = 0.05  # a smaller mean isn't worth a name
_ENOUGH_PAIRS = 10
_COUNTS = (1, 2, 4, 8, 16)
_SHOWN = 10


def sections(run: Run, view: View) -> Iterator[Section]:
    controls = [pair_sets.choice, pair_sets.menu, study, replacement, part]
    if view.study == "accuracy":
        yield Section(controls, [pair_sets.accuracy, pair_sets.failures, pair_sets.unusable, pair_sets.every_pair])
    elif view.study == "top":
        yield Section(controls, [top_heads_off, top_heads_margin])
    else:
        yield Section(controls, [strongest, every_head])


def study(run: Run, view: View) -> Choice:
    return Choice("study", "Show", _STUDIES, view.study, width=230)


def replacement(run: Run, view: View) -> Choice | None:
    options = {"set": "The set's mean", "zero": "Zero"}
    choice = Choice("set_by", "Replace a head's output by", options, view.set_by, style="buttons")
    return choice if view.study in ("ablate", "top") else None


def part(run: Run, view: View) -> Choice | None:
    return sweeps.part(run, view) if view.study == "patch" else None


class _Found(NamedTuple):
    swept: Swept[Averaged]
    quantity: str
    meaning: str

    @property
    def measure(self) -> str:
        return self.swept.marked(f"mean {self.quantity}")


def _job(run: Run, view: View, estimate: bool) -> Job[Averaged]:
    pairs, model, config = pair_sets.pair_set(run, view), run.model, run.model.config
    work: Callable[..., Averaged]
    work, option, label = effects.ablation, view.set_by, "Switch off each head"
    if view.study == "patch":
        work, option, label = effects.patching, view.part, "Patch each head"
    passes = ESTIMATE_COST + 2 if estimate else config.n_heads * (config.n_layers + 1) / 2
    return Job(
        (*pairs.key, label, option, estimate),
        f"{label}, by estimate" if estimate else f"{label}, exactly",
        partial(work, model, pairs.asked, pairs.experiment, option, estimate),
        passes * pairs.cost,
        pair_sets.batch_bytes(run, pairs) + model.room.run_bytes({"blocks": pairs.longest}, model.hook_names, 2),
        optional=True,
    )


def _off(view: View) -> str:
    return "set to its mean over the set" if view.set_by == "set" else "zeroed"


def _found(run: Run, view: View) -> _Found:
    if view.study == "direct":
        pairs, model = pair_sets.pair_set(run, view), run.model
        work = partial(effects.direct, model, pairs.asked, pairs.experiment)
        job = Job(
            (*pairs.key, "direct"),
            "Find the direct effects",
            work,
            2 * pairs.cost,
            pair_sets.batch_bytes(run, pairs),
            optional=True,
        )
        meaning = (
            "What a head writes towards the good sentence's token and against the bad one's, where they first differ."
        )
        return _Found(Swept(run.bench.do(job)), "direct effect on the good token's lead", meaning)
    swept = estimate_then_exact(run.bench, _job(run, view, True), _job(run, view, False), lambda each: each.mean)
    if view.study == "patch":
        meaning = f"Each pair's contrast, or its bad sentence if it has none, is run with one head's {HEAD_PARTS[view.part]} from the good sentence. Blue heads raise its score."
        if run.model.config.causal and not any(each.pair.contrast for each in pair_sets.pair_set(run, view).asked):
            meaning += " These pairs have no contrast, so this shows what reads the word that differs, and not what chooses it. For that, add a column named contrast that changes the context."
        return _Found(swept, "change in the score (nats)", meaning)
    meaning = (
        f"Each head alone is {_off(view)}, in both sentences. Orange heads were helping: without them the margin falls."
    )
    return _Found(swept, "change in the margin (nats)", meaning)


def _is_clear(found: Averaged) -> torch.Tensor:
    """Among so many heads, several pass two standard errors by luck. A few pairs can't tell luck from an effect."""
    least = max(_RESOLUTION, _OF_THE_LARGEST * float(found.mean.abs().max()))
    return found.mean.abs() > (1.5 * found.error * (len(found.by_pair) >= _ENOUGH_PAIRS)).clamp(min=least)


def _on_errors(found: Averaged) -> str:
    count = len(found.by_pair)
    if count < _ENOUGH_PAIRS:
        return f"Pairs: only {count}, too few to tell an effect from luck. Whiskers are two standard errors."
    largest = rank_heads(found.mean.abs(), 1)[0][0]
    return sentences(
        f"Means over {count:,} pairs, with whiskers of two standard errors. A mean under three of them is left out.",
        ""
        if _is_clear(found)[largest[:2]]
        else f"So is the largest, {largest}, which varies too much from pair to pair.",
    )


def strongest(run: Run, view: View) -> Panel:
    found = _found(run, view)
    averaged, about = found.swept.result, pair_sets.about(run, view, found.measure)
    title, count = found.swept.marked("The heads that do most"), len(averaged.by_pair)
    heads = [head for head, size in rank_heads(averaged.mean.abs() * _is_clear(averaged), _SHOWN) if size]
    left_out = pair_sets.left_out(averaged.left_out)
    if not heads:
        return Panel(
            title, None, sentences("No difference: no head's mean stands clear of its error.", left_out), about
        )
    rows, errors = [(str(h), float(averaged.mean[h[:2]])) for h in heads], [float(averaged.error[h[:2]]) for h in heads]
    caption = sentences(_on_errors(averaged), found.swept.note, left_out)
    return Panel(title, Ranking(rows, "head", found.quantity, errors=errors if count > 1 else None), caption, about)


def every_head(run: Run, view: View) -> Panel | None:
    found = _found(run, view)
    mean, error = found.swept.result.mean, found.swept.result.error
    if not _is_clear(found.swept.result).any():
        return None
    rows = [(*head, float(mean[head]), float(error[head])) for head in np.ndindex(*mean.shape)]
    return Panel(
        found.swept.marked("Every head"),
        head_map(mean, found.quantity, signed=True),
        found.meaning,
        pair_sets.about(run, view, found.measure),
        behind=lambda: Table(("layer", "head", found.quantity, "two standard errors"), rows),
    )


def _helpers(run: Run, view: View) -> list[Head]:
    """By the estimate, which is at hand sooner, and stays the same once the exact sweep is there."""
    found, config = run.bench.do(_job(run, view.change(study="ablate"), True)), run.model.config
    most = min(max(_COUNTS), config.n_layers * config.n_heads // 2)
    return [head for head, fall in rank_heads(-found.mean * _is_clear(found), most) if fall > 0]


def _knockout(run: Run, view: View) -> tuple[list[Head], Knockout] | None:
    (pairs, unchanged), ranked, model = pair_sets.scored(run, view), _helpers(run, view), run.model
    if not ranked:
        return None
    counts = sorted({min(count, len(ranked)) for count in _COUNTS})

    def work(progress: Progress) -> Knockout:
        return effects.knockout(model, pairs.asked, pairs.experiment, view.set_by, ranked, counts, progress)

    key, cost = (*pairs.key, "top", view.set_by), pairs.cost * len(counts) * (1 + RANDOM_DRAWS)
    found = run.bench.do(
        Job(key, "Switch off the top heads", work, cost, pair_sets.batch_bytes(run, pairs), optional=True)
    )
    top = torch.cat([unchanged[None], found.top])
    return ranked, Knockout([0, *counts], top, torch.cat([unchanged.expand(1, RANDOM_DRAWS, -1), found.random]))


def _against_random(found: Knockout, values: Callable[[torch.Tensor], torch.Tensor], quantity: str) -> Lines:
    draws = values(found.random)
    series = [Series("the top heads", values(found.top)), Series("random heads", draws.mean(1))]
    series += [Series(f"random draw {at}", each, faint=True) for at, each in enumerate(draws.T, 1)]
    return Lines(series, Axis("heads switched off", list(map(str, found.counts))), quantity)


def top_heads_off(run: Run, view: View) -> Panel:
    title, about = (
        "Accuracy without the top heads",
        pair_sets.about(run, view, f"accuracy, with each head {_off(view)}"),
    )
    if not (made := _knockout(run, view)):
        return Panel(title, None, "No head clearly helps on this set, so there are no top heads to switch off.", about)
    ranked, found = made
    before, after = Accuracy.of(found.top[0]), Accuracy.of(found.top[-1])
    facts = {
        "All heads": before.share,
        f"Top {len(ranked)} off": after.share,
        "Random": float(is_right(found.random[-1]).float().mean()),
    }
    caption = sentences(
        f"The top heads, in order: {', '.join(map(str, ranked))}.",
        "They were chosen by the estimate on these same pairs, which flatters them.",
        f"Grey lines are {RANDOM_DRAWS} draws of as many other heads.",
    )
    chart = _against_random(found, lambda margins: 100 * is_right(margins).float().mean(-1), "pairs right (%)")
    return Panel(title, chart, caption, about, facts={name: f"{share:.0%}" for name, share in facts.items()})


def top_heads_margin(run: Run, view: View) -> Panel | None:
    if not (made := _knockout(run, view)):
        return None
    chart = _against_random(made[1], lambda margins: margins.mean(-1), "mean margin (nats)")
    caption = "The margin can fall a long way before any pair goes wrong."
    about = pair_sets.about(run, view, f"mean margin, with each head {_off(view)}")
    return Panel("The margin without them", chart, caption, about)
