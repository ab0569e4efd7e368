"""A language head's top tokens, its logit lens, and how surprised it was by each token."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ...analysis.predictions import Prediction, logit_lens
from ...language import sentences
from ...model.catalogue import BERT, GPT2, model_title
from ...panels import Panel, Prompt, Run, View, choices, of_run
from ...panels.watching.outputs import likeliest_tokens, place, predicted_position
from ...scheduling.request import Progress, Request, remembered
from ...viz import Axis, Heatmap, Ranking, Table, depth_axis
from ...viz.shading import shaded_words

_LEAST_SCALE = 10.0  # bits, so that an easy text looks pale
_ROOMY_ROWS = 17
_DOT = "A dot marks a token that joins the one before, with no space."


@dataclass(frozen=True)
class Surprisal(Request[Tensor]):
    run: Run

    label = "Reading the language head"

    @property
    def cost(self) -> float:
        config = self.run.model.config.output
        return len(self.run.output_encoding) * config.vocab_size * config.d_model

    def compute(self, progress: Progress) -> Tensor:
        return self.run.trace.surprisal


def position(run: Run, view: View) -> int:
    if run.model.network.head is None:
        message = (
            f"{model_title(run.model.name)} has no language head, so it predicts no words. Try a model that has one."
        )
        raise Prompt(message, *choices.model_buttons(GPT2, BERT))
    return predicted_position(run, view)


def top_tokens(run: Run, view: View) -> Panel:
    at = position(run, view)
    top = likeliest_tokens(run, at)
    title = f"{'Next token' if run.model.config.output.causal else 'Prediction'} {place(run, at)}"
    dotted = any(each.token.startswith("·") for each in top)
    caption = sentences("The likeliest tokens, out of the whole vocabulary.", _DOT if dotted else "")
    chart = Ranking([(each.token, each.probability) for each in top], "token", "probability")
    return Panel(title, chart, caption, of_run(run, f"probability at token {at}"))


@remembered
def _by_layer(run: Run, at: int) -> list[list[Prediction]]:
    return logit_lens(run.trace, at)


def lens(run: Run, view: View) -> Panel:
    at = position(run, view)
    layers = _by_layer(run, at)
    probabilities = torch.tensor([[each.probability for each in layer] for layer in layers])
    ranks = Axis("rank", [str(rank + 1) for rank in range(probabilities.shape[1])])
    labels = [[each.token for each in layer] for layer in layers]
    chart = Heatmap(probabilities, ranks, depth_axis(len(layers) - 1), "probability", "root", (0, 1), labels)
    if len(layers) > _ROOMY_ROWS:  # the last rows are the answer, and must stay on the first screen
        chart = replace(chart, height=max(540, 60 + 17 * len(layers)))
    caption = "Each row sends that layer's stream straight to the language head. Read down to watch the answer form."
    return Panel("Logit lens", chart, caption, of_run(run, f"probability at token {at}"))


def surprisal(run: Run, view: View) -> Panel | None:
    position(run, view)  # refuses a model with no language head
    if not run.model.config.output.causal or len(run.output_encoding) < 2:
        return None
    tokens = choices.token_names(run.output_encoding)
    quantity = "surprisal in bits"
    bits = Surprisal(run).result()
    notes = ["" if each.isnan() else f"{each:.1f}" for each in bits]
    rows = list(zip(range(len(tokens)), tokens, bits.tolist(), strict=True))
    return Panel(
        "How surprising was each token?",
        shaded_words(tokens, bits.tolist(), notes, quantity, max(float(bits.nan_to_num().max()), _LEAST_SCALE)),
        "Each bit halves the probability that the model gave the token before it saw it. Nothing predicts the first.",
        of_run(run, quantity),
        facts={"Mean, in bits": f"{float(bits.nanmean()):.2f}"},
        behind=Table(("token number", "token", quantity), rows).table,
    )
