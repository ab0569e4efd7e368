"""What the app shows, as values: a view, its run, and the panels of each page. Nothing here knows Streamlit."""
