"""The words that Streamlit itself puts on the page. It has no translations, so web/streamlit-words.js swaps them."""

from ..language import ENGLISH, current_language, msg, msg_in, translated
from .internals import SELECTORS

# By the part of the page that they stand in, since elsewhere the same word may be a user's. Slots are the script's.
_WORDS = {
    "uploader": (
        msg("Upload"),
        msg("{size} per file", size="{size}"),
        msg("Drag and drop a file here"),
        msg("File must be {size} or smaller.", size="{size}"),
    ),
    "typing_hint": (msg("Press Enter to apply"),),
    "options": (
        msg("No results"),
        msg("Add: {typed}", typed="{typed}"),
        msg("You can only select up to {most} options. Remove an option first.", most="{most}"),
    ),
    "field_error": (
        msg(
            "Number is outside the allowed range. Please enter a value between {least} and {most}.",
            least="{least}",
            most="{most}",
        ),
    ),
    "main_menu": (
        msg_in("theme", "System"),
        msg_in("theme", "Light"),
        msg_in("theme", "Dark"),
        msg("Print"),
        msg("Record screen"),
        msg("Made with Streamlit v"),
    ),
    "page_group": (msg("{count} more", count="{count}"),),
    "all_pages": (msg("View {count} more", count="{count}"), msg("View less")),
    "status": (msg("Stop"), msg("Connecting"), msg("Running...")),
    "dialog": (
        msg("Connection error"),
        msg("Is Streamlit still running? If you accidentally stopped Streamlit, just restart it in your terminal:"),
        msg("Streamlit server is not responding. Are you connected to the internet?"),
    ),
}


def streamlit_words() -> dict[str, dict[str, str]]:
    """Give each part's selector, with its English and what to write instead."""
    if current_language() == ENGLISH:
        return {}
    return {SELECTORS[part]: {english: translated(english) for english in words} for part, words in _WORDS.items()}
