"""Start with `streamlit run app.py`, or with `headscope`."""

from headscope.ui.tuning import import_app

if __name__ == "__main__":
    main = import_app()
    main()
