"""What every page is made of: settings, the view, the run, controls and panels. Nothing here knows Streamlit."""
