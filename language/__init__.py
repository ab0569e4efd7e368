"""Messages, which are English until they are drawn, and the catalogues that translate them."""

from .catalogue import (
    CHINESE,
    ENGLISH,
    bound_to_language,
    current_language,
    in_language,
    language_name,
    languages,
    nearest_language,
)
from .message import Message, in_english, message_of, msg, msg_in, plural, transformed, translated
from .phrasing import any_of, capitalised, each_of, joined, listed, sentences
