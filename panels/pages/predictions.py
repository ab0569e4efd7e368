"""The Predictions page: a fine-tuned head's output, or a language head's top tokens, logit lens and surprisal."""

from collections.abc import Iterator
from dataclasses import replace

import torch

from ...analysis.maps import ticks
from ...analysis.predictions import logit_lens, top_predictions, with_mask
from ...model.catalogue import BERT, GPT2, model_title
from ...viz.axes import Axis, depth_axis
from ...viz.charts import Heatmap, Ranking
from ...viz.shading import shaded_words
from ...viz.tables import Table
from .. import choices
from ..bench import Job
from ..controls import Button, Group, Prompt
from ..panel import Panel, Section, sentences, shows
from ..run import Run
from ..view import View
from . import outputs

_LEAST_SCALE = 10.0  # bits, so that an easy text looks pale
_ROOMY_ROWS = 17
_DOT = "A dot marks a token that joins the one before, with no space."


def page(run: Run, view: View) -> Iterator[Section]:
    if run.model.config.task:
        yield Section([_why], [outputs.output, outputs.answer_in_place])
        return
    _require_head(run)
    yield Section([position, _why], [top_tokens, lens, surprisal], nothing_hidden(run))


def nothing_hidden(run: Run) -> str:
    if run.asked_positions:
        return ""
    mask = run.model.tokenizer.mask_token
    return f"This model guesses hidden words, and here it can see them all. Hide one, or type {mask} in its place."


def _why(run: Run, view: View) -> Button:
    return Button("Why? See which words made it say so", {}, "help", page="why", quiet=True)


def _require_head(run: Run) -> None:
    if run.model.network.head is None:
        message = (
            f"{model_title(run.model.name)} has no language head, so it predicts no words. Try a model that has one."
        )
        raise Prompt(message, *choices.model_buttons(run, GPT2, BERT))


def chosen_position(run: Run, view: View) -> int:
    _require_head(run)
    if view.position is not None:
        return view.position
    if run.writes_answer:  # after the whole of its own output, it would only predict the end
        return (run.output_encoding.answer_start or 1) - 1
    return [*run.asked_positions, run.source.words[0].start][0]


def position(run: Run, view: View) -> Group:
    at, causal, mask = chosen_position(run, view), run.model.config.output.causal, run.model.tokenizer.mask_token
    choice = choices.token_choice(
        "position", "Predict after" if causal else "Predict at", ticks(run.output_encoding), at
    )
    if causal or not mask or at in run.asked_positions:
        return Group("position", [choice])
    masked = with_mask([run.text, run.pair or ""], run.source, at, mask)
    hide = masked and Button("Hide this word", {"text": masked[0], "pair": masked[1]}, "visibility_off")
    return Group("position", [choice, hide or None])


def top_tokens(run: Run, view: View) -> Panel:
    at, trace = chosen_position(run, view), run.trace
    top, label = run.derive(("top", at), lambda: top_predictions(trace, at)), run.output_encoding.labels[at]
    title = f"Next token after “{label}”" if run.model.config.output.causal else f"Prediction at “{label}”"
    dotted = any(each.token.startswith("·") for each in top)
    caption = sentences("The likeliest tokens, out of the whole vocabulary.", _DOT if dotted else "")
    chart = Ranking([(each.token, each.probability) for each in top], "token", "probability")
    return Panel(title, chart, caption, shows(run, f"probability at token {at}"))


def lens(run: Run, view: View) -> Panel:
    at, trace = chosen_position(run, view), run.trace
    layers = run.derive(("lens", at), lambda: logit_lens(trace, at))
    probabilities = torch.tensor([[each.probability for each in layer] for layer in layers])
    ranks = Axis("rank", [str(rank + 1) for rank in range(probabilities.shape[1])])
    labels = [[each.token for each in layer] for layer in layers]
    chart = Heatmap(probabilities, ranks, depth_axis(len(layers) - 1), "probability", "root", (0, 1), labels)
    if len(layers) > _ROOMY_ROWS:  # the last rows are the answer, and must stay on the first screen
        chart = replace(chart, height=max(540, 60 + 17 * len(layers)))
    caption = "Each row sends that layer's stream straight to the language head. Read down to watch the answer form."
    return Panel("Logit lens", chart, caption, shows(run, f"probability at token {at}"))


def surprisal(run: Run, view: View) -> Panel | None:
    _require_head(run)
    if not run.model.config.output.causal or len(run.output_encoding) < 2:
        return None
    trace, tokens, quantity = run.trace, choices.token_names(run.output_encoding), "surprisal in bits"
    cost = len(tokens) * run.model.config.output.vocab_size * run.model.config.output.d_model
    bits = run.bench.do(Job(run.key("surprisal"), "Reading the language head…", lambda _: trace.surprisal, cost))
    notes = ["" if each.isnan() else f"{each:.1f}" for each in bits]
    return Panel(
        "How surprising was each token?",
        shaded_words(tokens, bits.tolist(), notes, quantity, max(float(bits.nan_to_num().max()), _LEAST_SCALE)),
        "Each bit halves the probability that the model gave the token before it saw it. Nothing predicts the first.",
        shows(run, quantity),
        facts={"Mean, in bits": f"{float(bits.nanmean()):.2f}"},
        behind=lambda: Table(
            ("token number", "token", quantity), zip(range(len(tokens)), tokens, bits.tolist(), strict=True)
        ),
    )
