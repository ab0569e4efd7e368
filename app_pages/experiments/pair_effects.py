"""What each head does for a set of pairs, and what happens without the ones that do most."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from ...analysis.heads import rank_heads
from ...analysis.sweeps import HEAD_PARTS
from ...language import listed, msg, msg_in, sentences
from ...model.sites import Head
from ...pairs.effects import RANDOM_DRAWS, Averaged, Knockout
from ...pairs.scoring import is_right
from ...panels import AnyControl, Choice, Panel, Run, Section, View, needs
from ...panels.estimates import Swept, estimate_then_exact
from ...panels.rankings import switch_off_top
from ...viz import Axis, Lines, Series, Table, head_map, head_ranking
from . import pair_files, pair_sets
from .pair_requests import DirectEffects, Margins, PairSweep, TopHeadsOff
from .patching import PART_CHOICE
from .settings import PART, SET_BY, STUDY

_STUDIES = {
    "accuracy": msg("Accuracy"),
    "ablate": msg("Switch off each head"),
    "top": msg("Switch off the top heads"),
    "patch": msg("Patch"),
    "direct": msg("Direct effects"),
}
_EACH_OFF = {
    "set": msg("Each head alone is set to its mean over the set, in both sentences."),
    "zero": msg("Each head alone is zeroed, in both sentences."),
}
_ACCURACY_WITH = {
    "set": msg("accuracy, with each head set to its mean over the set"),
    "zero": msg("accuracy, with each head zeroed"),
}
_MARGIN_WITH = {
    "set": msg("mean margin, with each head set to its mean over the set"),
    "zero": msg("mean margin, with each head zeroed"),
}
_RESOLUTION = 1e-3  # nats; a smaller mean may be rounding
_OF_THE_LARGEST = 0.05  # a smaller mean isn't worth a name
_ENOUGH_PAIRS = 10
_COUNTS = (1, 2, 4, 8, 16)
_SHOWN = 10


def section(run: Run, view: View) -> Section:
    study = Choice(STUDY, msg("Show"), _STUDIES, width=230)
    controls: list[AnyControl] = [pair_files.choice, pair_files.menu, pair_files.layout_controls, study, replacement]
    if view[STUDY] == "patch":
        controls.append(PART_CHOICE)
    if view[STUDY] == "accuracy":
        panels = [pair_sets.accuracy, pair_sets.groups, pair_sets.failures, pair_sets.unusable, pair_sets.every_pair]
        return Section(controls, [pair_files.preview, *panels])
    return Section(controls, [top_heads_off, top_heads_margin] if view[STUDY] == "top" else [strongest, every_head])


def replacement(run: Run, view: View) -> Choice | None:
    choice = Choice(
        SET_BY, msg("Replace a head's output by"), {"set": msg("The set's mean"), "zero": msg("Zero")}, style="buttons"
    )
    return choice if view[STUDY] in ("ablate", "top") else None


class _Found(NamedTuple):
    swept: Swept[Averaged]
    quantity: str
    meaning: str

    @property
    def measure(self) -> str:
        return self.swept.marked(msg("mean {quantity}", quantity=self.quantity))


def _found(run: Run, view: View) -> _Found:
    pairs = pair_sets.pair_set(run, view)
    if view[STUDY] == "direct":
        meaning = msg(
            "Each cell shows how much a head pushes the model towards the good sentence's token and away from the bad one's, at the place where they first differ."
        )
        return _Found(Swept(DirectEffects(pairs).result()), msg("direct effect on the good token's lead"), meaning)
    exact = PairSweep(pairs, True, view[PART]) if view[STUDY] == "patch" else PairSweep(pairs, False, view[SET_BY])
    swept = estimate_then_exact(replace(exact, estimate=True), exact, lambda each: each.mean)
    if exact.patches:
        meaning = msg(
            "The model reads each pair's contrast sentence, or its bad sentence if it has none, with one head's {part} copied from the good sentence. Blue heads raise that sentence's score.",
            part=HEAD_PARTS[view[PART]],
        )
        if run.model.config.causal and not any(each.pair.contrast for each in pairs.result().asked):
            meaning = sentences(
                meaning,
                msg(
                    "These pairs have no contrast, so this shows the heads that read the word that differs, and not those that choose it. To see those, add a column named contrast, with a sentence in which the context is changed."
                ),
            )
        return _Found(swept, msg("rise in the score (nats)"), meaning)
    meaning = sentences(
        _EACH_OFF[view[SET_BY]], msg("Blue heads support the good sentence: without them the margin falls.")
    )
    return _Found(swept, msg("fall in the margin (nats)"), meaning)


def _is_clear(found: Averaged) -> torch.Tensor:
    """Mark the means that aren't luck. Among so many heads several pass two standard errors, and a few pairs can't tell."""
    least = max(_RESOLUTION, _OF_THE_LARGEST * float(found.mean.abs().max()))
    return found.mean.abs() > (1.5 * found.error * (len(found.by_pair) >= _ENOUGH_PAIRS)).clamp(min=least)


@needs("heads_off")
def strongest(run: Run, view: View) -> Panel:
    found = _found(run, view)
    averaged = found.swept.result
    title = found.swept.marked(msg("The heads that do most"))
    provenance = pair_sets.of_pairs(run, view, found.measure)
    heads = [head for head, size in rank_heads(averaged.mean.abs() * _is_clear(averaged), _SHOWN) if size]
    left_out = pair_sets.left_out(averaged.left_out)
    if not heads:
        caption = sentences(msg("No difference: no head's mean effect is large enough to tell from luck."), left_out)
        return Panel(title, None, caption, provenance)
    count = len(averaged.by_pair)
    largest = rank_heads(averaged.mean.abs(), 1)[0][0]
    on_errors = sentences(
        msg(
            "Each bar is a mean over {count:,} pairs, and its whiskers reach two standard errors. A mean under three standard errors may be luck, and is left out.",
            count=count,
        ),
        ""
        if largest in heads
        else msg(
            "Head {head} has the largest mean, but is left out because it varies too much from pair to pair.",
            head=largest,
        ),
    )
    if count < _ENOUGH_PAIRS:
        on_errors = msg(
            "With so few pairs ({count}), an effect can't be told from luck. Whiskers are two standard errors.",
            count=count,
        )
    errors = [float(averaged.error[head[:2]]) for head in heads] if count > 1 else None
    chart = head_ranking([(head, float(averaged.mean[head[:2]])) for head in heads], found.quantity, errors=errors)
    caption = sentences(pair_sets.language_warning(run, view), on_errors, found.swept.note, left_out)
    return Panel(title, chart, caption, provenance, heads=[largest], controls=switch_off_top(chart, view))


@needs("heads_off")
def every_head(run: Run, view: View) -> Panel | None:
    found = _found(run, view)
    mean, error = found.swept.result.mean, found.swept.result.error
    if not _is_clear(found.swept.result).any():
        return None
    rows = [(*head, float(mean[head]), float(error[head])) for head in np.ndindex(*mean.shape)]
    return Panel(
        found.swept.marked(msg("Every head")),
        head_map(mean, found.quantity, signed=True),
        found.meaning,
        pair_sets.of_pairs(run, view, found.measure),
        behind=lambda: Table((msg("layer"), msg("head"), found.quantity, msg("two standard errors")), rows),
    )


def _knockout(run: Run, view: View) -> tuple[tuple[Head, ...], Knockout] | None:
    pairs = pair_sets.pair_set(run, view)
    unchanged = Margins(pairs).result()
    # The estimate ranks them: it is at hand sooner, and stays the same once the exact sweep is there.
    estimated = PairSweep(pairs, False, view[SET_BY], estimate=True).result()
    most = min(max(_COUNTS), estimated.mean.numel() // 2)
    ranked = tuple(head for head, fall in rank_heads(estimated.mean * _is_clear(estimated), most) if fall > 0)
    if not ranked:
        return None
    counts = tuple(sorted({min(count, len(ranked)) for count in _COUNTS}))
    found = TopHeadsOff(pairs, view[SET_BY], ranked, counts).result()
    top = torch.cat([unchanged[None], found.top])
    return ranked, Knockout([0, *counts], top, torch.cat([unchanged.expand(1, RANDOM_DRAWS, -1), found.random]))


def _against_random(found: Knockout, values: Callable[[torch.Tensor], torch.Tensor], quantity: str) -> Lines:
    draws = values(found.random)
    series = [Series(msg("the top heads"), values(found.top)), Series(msg("random heads"), draws.mean(1))]
    series += [Series(msg("random draw {number}", number=at), each, faint=True) for at, each in enumerate(draws.T, 1)]
    return Lines(series, Axis(msg("heads switched off"), list(map(str, found.counts))), quantity)


@needs("heads_off")
def top_heads_off(run: Run, view: View) -> Panel:
    title = msg("Accuracy without the top heads")
    provenance = pair_sets.of_pairs(run, view, _ACCURACY_WITH[view[SET_BY]])
    if not (made := _knockout(run, view)):
        caption = msg("No head clearly helps on this set, so there are no top heads to switch off.")
        return Panel(title, None, caption, provenance)
    ranked, found = made
    margins = {
        msg("All heads"): found.top[0],
        msg("Top {count} off", count=len(ranked)): found.top[-1],
        msg_in("heads that are off", "Random"): found.random[-1],
    }
    facts = {name: f"{is_right(each).float().mean():.0%}" for name, each in margins.items()}
    caption = sentences(
        pair_sets.language_warning(run, view),
        msg("The top heads, in order: {heads}.", heads=listed(ranked)),
        msg("They were chosen by an estimate on these same pairs, so they may matter less on other pairs."),
        msg("The {count} grey lines each switch off as many other heads, picked at random.", count=RANDOM_DRAWS),
    )
    chart = _against_random(found, lambda each: 100 * is_right(each).float().mean(-1), msg("pairs right (%)"))
    return Panel(title, chart, caption, provenance, facts=facts, heads=ranked)


@needs("heads_off")
def top_heads_margin(run: Run, view: View) -> Panel | None:
    if not (made := _knockout(run, view)):
        return None
    chart = _against_random(made[1], lambda margins: margins.mean(-1), msg("mean margin (nats)"))
    caption = msg("The margin can fall a long way before any pair goes wrong.")
    provenance = pair_sets.of_pairs(run, view, _MARGIN_WITH[view[SET_BY]])
    return Panel(msg("The margin without them"), chart, caption, provenance)
