"""The least that Streamlit can do for a new sentence: an empty rerun, or with ?chart=1 one heatmap."""

import numpy as np
import plotly.graph_objects as go
import streamlit as st

text = st.text_input("Sentence")
if "chart" in st.query_params:
    values = np.random.default_rng().random((32, 32), np.float32)
    st.plotly_chart(go.Figure(go.Heatmap(z=values), {"title": {"text": text or "chart"}}), key="chart")
else:
    st.text(text)
