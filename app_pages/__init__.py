"""A folder for each page, and what needs them all: the menu, links and the banner. Nothing here knows Streamlit."""
