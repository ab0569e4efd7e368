"""A language head's top tokens, its logit lens, and how surprised it was by each token."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import regex
import torch
from torch import Tensor

from ...analysis.predictions import Prediction, logit_lens
from ...language import msg, sentences
from ...model.catalogue import BERT, CHINESE_BERT, GPT2, model_title
from ...panels import Button, Panel, Prompt, Run, View, choices, of_run
from ...panels.watching.outputs import Place, likeliest_tokens, place, predicted_position
from ...scheduling.request import Progress, Request, remembered
from ...viz import Axis, Heatmap, Ranking, Table, depth_axis
from ...viz.document import Document
from ...viz.shading import shaded_words
from ...viz.svg import Drawing
from .document import shaded_document

_LEAST_SCALE = 10.0  # bits, so that an easy text looks pale
_ROOMY_ROWS = 17
_DOT = msg("A dot marks a token that joins the one before, with no space.")


@dataclass(frozen=True)
class Surprisal(Request[Tensor]):
    run: Run

    label = msg("Reading the language head")

    @property
    def cost(self) -> float:
        config = self.run.model.config.output
        return len(self.run.output_encoding) * config.vocab_size * config.d_model

    def compute(self, progress: Progress) -> Tensor:
        return self.run.trace.surprisal


def _is_chinese(run: Run) -> bool:
    return bool(regex.search(r"\p{Han}", run.text))


def who_predicts(run: Run) -> str:
    if _is_chinese(run):
        return msg("Chinese BERT predicts hidden characters of Chinese text.")
    return msg("GPT-2 and BERT predict English words.")


def predictor_buttons(run: Run) -> list[Button]:
    """Offer models that predict words, and that can read this text."""
    return choices.model_buttons(CHINESE_BERT) if _is_chinese(run) else choices.model_buttons(GPT2, BERT)


def position(run: Run, view: View) -> int:
    if run.model.network.head is None:
        message = msg(
            "{model} has no language head, so it predicts no words. Try a model that has one.",
            model=model_title(run.model.name),
        )
        raise Prompt(message, *predictor_buttons(run))
    return predicted_position(run, view)


def _title(where: Place) -> str:
    match where.kind:
        case "after":
            return msg("Next token after “{token}”", token=where.text)
        case "at":
            return msg("Prediction at “{token}”", token=where.text)
        case "first_hidden":
            return msg("Prediction for hidden word 1")
    return msg("Prediction for hidden word {number}, after “{word}”", number=where.number, word=where.text)


def note_on_dots(top: Sequence[Prediction]) -> str:
    return _DOT if any(each.token.startswith("·") for each in top) else ""


def top_tokens(run: Run, view: View) -> Panel:
    at = position(run, view)
    top = likeliest_tokens(run, at)
    title = _title(place(run, at))
    caption = sentences(msg("These are the likeliest tokens, out of the whole vocabulary."), note_on_dots(top))
    chart = Ranking([(each.token, each.probability) for each in top], msg("token"), msg("probability"))
    return Panel(title, chart, caption, of_run(run, msg("probability at token {at}", at=at)))


@remembered
def _by_layer(run: Run, at: int) -> list[list[Prediction]]:
    return logit_lens(run.trace, at)


def lens(run: Run, view: View) -> Panel:
    at = position(run, view)
    layers = _by_layer(run, at)
    probabilities = torch.tensor([[each.probability for each in layer] for layer in layers])
    ranks = Axis(msg("rank"), [str(rank + 1) for rank in range(probabilities.shape[1])])
    labels = [[each.token for each in layer] for layer in layers]
    chart = Heatmap(probabilities, ranks, depth_axis(len(layers) - 1), msg("probability"), "root", (0, 1), labels)
    if len(layers) > _ROOMY_ROWS:  # the last rows are the answer, and must stay on the first screen
        chart = replace(chart, height=max(540, 60 + 17 * len(layers)))
    caption = msg(
        "Each row is what the model would predict if it stopped after that layer. Read down to watch the answer form."
    )
    return Panel(msg("Logit lens"), chart, caption, of_run(run, msg("probability at token {at}", at=at)))


def surprisal(run: Run, view: View) -> Panel | None:
    position(run, view)  # refuses a model with no language head
    if not run.model.config.output.causal or len(run.output_encoding) < 2:
        return None
    tokens = choices.token_names(run.output_encoding)
    quantity = msg("surprisal in bits")
    bits = Surprisal(run).result()
    rows = list(zip(range(len(tokens)), tokens, bits.tolist(), strict=True))
    figure: Document | Drawing
    if not run.can_draw(len(tokens)):
        encoding = run.output_encoding
        figure = shaded_document(encoding, range(len(tokens)), encoding.labels, bits.tolist(), quantity)
        caption = msg(
            "The deeper the shade, the less the model expected that token. Point at one for its number: each extra bit means half the probability."
        )
    else:
        notes = ["" if each.isnan() else f"{each:.1f}" for each in bits]
        figure = shaded_words(tokens, bits.tolist(), notes, quantity, max(float(bits.nan_to_num().max()), _LEAST_SCALE))
        caption = msg(
            "The higher the number, the less the model expected that token: each extra bit means half the probability. The first token has no number, since nothing comes before it."
        )
    return Panel(
        msg("How surprising was each token?"),
        figure,
        caption,
        of_run(run, quantity),
        facts={msg("Mean, in bits"): f"{float(bits.nanmean()):.2f}"},
        behind=Table((msg("token number"), msg("token"), quantity), rows).table,
    )
