"""The Streamlit app: pages, shared controls, link state and caches. It does no tensor maths."""
