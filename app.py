"""Start with `streamlit run app.py`, or with `headscope`."""

from headscope.ui.tuning import import_app

if __name__ == "__main__":
    import_app().main()
