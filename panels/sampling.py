"""The controls for how the next token is chosen."""

from dataclasses import replace

from ..language import msg, msg_in
from ..model.sampling import Sampling
from .chosen import SEEDS, is_sampled
from .controls import Choice, Group, Ordinal, Slider
from .embedding import is_embedding_model
from .run import Run
from .setting import Changes
from .view import View

_TOP_KS = 1, 2, 3, 5, 10, 20, 40, 50, 100
_WIDTH = 120
_WAYS = {False: msg("Take the likeliest"), True: msg("Draw one at random")}


def next_seed(view: View) -> int:
    return (view.seed + 1) % SEEDS


def next_draw(view: View) -> Sampling:
    """Give the visitor's settings with a new seed, so that each draw is a new one."""
    return replace(view.sampling, seed=next_seed(view))


def _leaving_answer(run: Run) -> Changes:
    """Keep a sampled answer as it is while a slider moves, so that the model needn't write again."""
    return {View.answer_sampling: run.sampling} if is_sampled(run.sampling) else {}


def temperature(run: Run, view: View) -> Slider:
    meaning = msg(
        "Every logit is divided by the temperature. Below 1 the likely tokens gain, and above 1 the unlikely ones do."
    )
    limits = 0.0, max(2.0, view.temperature), 0.05
    return Slider(View.temperature, msg("Temperature"), limits, help=meaning, width=_WIDTH, also=_leaving_answer(run))


def top_k(run: Run, view: View) -> Choice:
    options = {each: str(each) for each in sorted({*_TOP_KS, view.top_k} - {0})} | {0: msg_in("top-k", "all")}
    meaning = msg("Only this many of the likeliest tokens can be drawn.")
    also = _leaving_answer(run)
    return Choice(View.top_k, msg("Top-k"), options, style="slider", width=_WIDTH, also=also, help=meaning)


def top_p(run: Run, view: View) -> Slider:
    meaning = msg("The likeliest tokens are kept until their probabilities add up to this. The rest are cut off.")
    return Slider(View.top_p, msg("Top-p"), (0.0, 1.0, 0.01), help=meaning, width=_WIDTH, also=_leaving_answer(run))


def can_continue(run: Run) -> bool:
    config = run.model.config
    return config.causal and not config.task and run.system is None and not is_embedding_model(run.model)


def menu(run: Run, view: View) -> Group | None:
    """Offer to sample what Continue, a chat or an encoder-decoder writes."""
    if not can_continue(run) and not run.writes_answer:
        return None
    way = Choice(View.sample, msg("How each token is chosen"), _WAYS, style="buttons")
    sliders = [replace(make(run, view), also={}, width=280) for make in (temperature, top_k, top_p)]
    seed = Ordinal(View.seed, msg("Seed"), SEEDS, first=0)
    return Group("sampling", [way, *sliders, seed] if view.sample else [way], msg("Sampling"), "casino")
