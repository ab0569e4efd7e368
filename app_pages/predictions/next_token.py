"""The next token's candidates, as temperature, top-k and top-p reshape them. A draw or a click takes one."""

from dataclasses import replace
from typing import NamedTuple

from torch import Tensor

from ...analysis.predictions import logits_at
from ...language import msg, plural, sentences
from ...model.generation import without_banned
from ...model.sampling import Sampler, Sampling
from ...panels import Button, Panel, Run, View
from ...panels.sampling import next_draw
from ...panels.steering import taking
from ...panels.watching.outputs import likeliest_tokens
from ...scheduling.request import remembered
from ...viz.probabilities import Candidates, Reshaped
from . import language

_FEW = 0.01


class _Kept(NamedTuple):
    chances: list[float | None]  # of the likeliest tokens; None for one that is cut off
    rest: float | None  # of all the others together
    left: int  # how many tokens can be drawn
    vocabulary: int


def _allowed_logits(run: Run, at: int) -> Tensor:
    return without_banned(logits_at(run.trace, at), run.model.config.banned, run.output_encoding.ids[: at + 1])


@remembered
def _kept(run: Run, at: int, sampling: Sampling) -> _Kept:
    scores = sampling.scores(_allowed_logits(run, at))
    chances, is_kept = scores.double().softmax(-1), scores.isfinite()
    ids = [each.token_id for each in likeliest_tokens(run, at)]
    count = int(is_kept.sum())
    rest = max(1 - float(chances[ids].sum()), 0) if count > is_kept[ids].sum() else None
    return _Kept([float(chances[each]) if is_kept[each] else None for each in ids], rest, count, len(scores))


@remembered
def _drawn(run: Run, at: int, sampling: Sampling) -> int:
    return Sampler(sampling).choose(_allowed_logits(run, at))


def draw(run: Run, view: View) -> Button | None:
    at = language.position(run, view)
    if not (take := taking(run, view, at)):
        return None
    sampling = next_draw(view)
    token = _drawn(run, at, sampling)
    way = Sampling.asked(sampling.temperature, sampling.top_k, sampling.top_p, sampling.seed)
    return Button(msg("Draw a token"), {**take(token, way), View.seed: sampling.seed}, "casino")


def _reading(kept: _Kept) -> str:
    meaning = msg("Grey is the model's own probability, and blue is the chance of being drawn.")
    if kept.left == kept.vocabulary:
        return sentences(meaning, msg("No token is cut off."))
    few = plural(
        "Only {count:,} of the {vocabulary:,} tokens is left.",
        "Only {count:,} of the {vocabulary:,} tokens are left.",
        kept.left,
        vocabulary=kept.vocabulary,
    )
    return sentences(meaning, few)


def candidates(run: Run, view: View) -> Panel:
    plain = language.top_tokens(run, view)
    if not run.model.config.output.causal:
        return plain
    at = language.position(run, view)
    top = likeliest_tokens(run, at)
    rows = [(each.token, each.probability) for each in top]
    chart = Candidates(rows, msg("token"), msg("probability"))
    others = max(1 - sum(each.probability for each in top), 0)
    on_others = msg("All the others share {share:.0%}, so a draw may be none of these.", share=others)
    panel = replace(plain, figure=chart, caption=sentences(plain.caption, on_others if others >= _FEW else ""))
    if view.sampling.reshapes:
        sampling = replace(view.sampling, seed=None)
        kept = _kept(run, at, sampling)
        after = [*kept.chances]
        if kept.vocabulary > len(top):
            rows = [*rows, (msg("all the others"), others)]
            after.append(kept.rest)
        measure = msg("{measure} ({settings})", measure=plain.provenance.measure, settings=sampling.message)
        panel = replace(
            plain,
            figure=Reshaped(rows, chart.what, chart.quantity, after=after),
            caption=sentences(_reading(kept), language.note_on_dots(top)),
            provenance=plain.provenance._replace(measure=measure),
        )
    if not (take := taking(run, view, at)):
        return panel
    by_row = {str(row): take(each.token_id, None) for row, each in enumerate(top)}
    how = msg("Click a row to go on from that token.")
    if at + 1 < run.output_encoding.open_length:
        how = msg("Click a row to put that token in place of the rest of the text. Undo brings the text back.")
    return replace(panel, caption=sentences(panel.caption, how), picks=lambda row: by_row.get(row, {}))
