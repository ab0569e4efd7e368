"""Slow work as values, and the cache and the scheduler that all visitors share. Nothing here knows Streamlit."""
