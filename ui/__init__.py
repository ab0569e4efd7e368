"""The Streamlit app: the session, widgets and layout. It does no tensor maths."""
