"""Charts of what a language head predicts."""

from collections.abc import Sequence

import plotly.graph_objects as go
import torch

from ..analysis.predictions import Prediction
from .charts import Axis, heatmap, literal, ranking, shorten
from .residual import depth_axis


def prediction_chart(predictions: Sequence[Prediction], title: str) -> go.Figure:
    rows = [(prediction.token, prediction.probability) for prediction in predictions]
    return ranking(rows, "token", "probability", title, "The likeliest tokens, out of the whole vocabulary.")


def lens_chart(layers: Sequence[Sequence[Prediction]]) -> go.Figure:
    probabilities = torch.tensor([[prediction.probability for prediction in layer] for layer in layers])
    ranks = Axis("rank", [str(rank + 1) for rank in range(probabilities.shape[1])])
    reading = "Each row sends that layer's stream straight to the language head. Read down to watch the answer form."
    figure = heatmap(
        probabilities,
        ranks,
        depth_axis(len(layers) - 1, with_input=True),
        "probability",
        "Logit lens",
        reading,
        limits=(0, 1),
    )
    tokens = [[literal(shorten(prediction.token, 12)) for prediction in layer] for layer in layers]
    figure.update_traces(
        text=tokens,
        texttemplate="%{text}",
        textfont_size=13,
        hovertemplate="layer %{y}: %{text}<br>probability: %{z:.4f}<extra></extra>",
    )
    return figure.update_layout(height=130 + 26 * len(layers))
