"""The Predictions page: the language head's top tokens, and the logit lens."""

import streamlit as st

from ...analysis.predictions import logit_lens, predicted_positions, top_predictions, with_mask
from ...model.catalogue import BERT, GPT2
from ...viz.predictions import lens_chart, prediction_chart
from .. import controls, display, header, models, settings, state
from ..params import OF_THE_TEXT
from ..runs import Run
from ..text import paragraph, plain


def page(run: Run) -> None:
    model = run.model
    if model.network.head is None:
        st.info(
            plain(
                f"{models.title(model.name)} has no language head, so it predicts no words. Try a model that has one."
            )
        )
        with controls.row():
            for name in filter(settings.current().offered.__contains__, (GPT2, BERT)):
                st.button(f"Open {models.title(name)}", on_click=header.choose_model, args=(name,))
        return
    if not predicted_positions(run.trace):
        paragraph(
            f"This model guesses hidden words, and here it can see them all. Hide one, or type {model.tokenizer.mask_token} in its place."
        )
    with controls.row():
        position, title = chosen_position(run)
    top = run.derive(("top", position), lambda: top_predictions(run.trace, position))
    lens = run.derive(("lens", position), lambda: logit_lens(run.trace, position))
    display.charts([prediction_chart(top, title), lens_chart(lens)])


def chosen_position(run: Run) -> tuple[int, str]:
    """Let the visitor pick where to read the language head. Also returns a title for that place."""
    trace, causal = run.trace, run.model.config.output.causal
    labels, asked = trace.encodings[trace.output_stack].labels, predicted_positions(trace)
    usual = asked[0] if asked else trace.encodings["blocks"].words[0].start
    if run.model.config.decoder and run.target is None:
        usual = 0  # after the whole of its own output, it would only predict the end
    position = controls.token("position", "Predict after" if causal else "Predict at", labels, usual)
    masked = None if causal or position in asked else with_mask(run.text, trace, position)
    if masked and controls.shown("position"):
        st.button("Hide this word", icon=":material/visibility_off:", on_click=_hide, args=(masked,))
    return position, f"Next token after “{labels[position]}”" if causal else f"Prediction at “{labels[position]}”"


def _hide(text: str) -> None:
    state.reset(OF_THE_TEXT)
    state.put(text=text)
