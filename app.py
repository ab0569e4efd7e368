"""Start with `streamlit run app.py`, or with `headscope`."""

from headscope.ui.main import main

if __name__ == "__main__":
    main()
