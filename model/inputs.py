"""Turning texts, targets and chats into the tokens that a model reads, and refusing those that it can't."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..language import msg
from .chat import Messages, Switches, check_messages
from .config import Config
from .costs import MOST_SHORT_TOKENS
from .encoding import Encoding, Piece, first_tokens, followed_by, preceded_by, with_roles
from .errors import InputError, TooLongError
from .generation import Written
from .lazy import lazy
from .segmentation import Segmenter
from .tokenizing.tokenizer import Tokenizer

USUAL_MOST_TOKENS = 8192
# Text longer than this for each allowed token is refused unread, so that a huge paste costs nothing.
CHARACTERS_PER_TOKEN = 100
TEXT = msg("text")


@dataclass(frozen=True, eq=False, repr=False)
class Inputs:
    model_name: str
    config: Config
    tokenizer: Tokenizer
    target_tokenizer: Tokenizer
    token_limit: int

    @property
    def can_chat(self) -> bool:
        config = self.config
        writes = config.causal and config.language_head is not None and not config.task
        return writes and self.tokenizer.chat_template is not None

    @lazy
    def mask_id(self) -> int:
        mask = self.tokenizer.mask_token or ""
        return next(piece.id for piece in self.tokenizer.encode(mask).pieces if piece.spelling == mask)

    def cutting_as(self, corrected: str) -> "Inputs":
        """Give these inputs with a user's corrections to how Chinese is cut into words."""
        segmenter = Segmenter(corrected)
        return replace(self, tokenizer=self.tokenizer.segmenting(segmenter)) if corrected else self

    def encode(self, text: str, pair: str | None = None, written: Sequence[int] = ()) -> Encoding:
        """Encode a text or a pair. `written` are the ids of the end of `text`, where the model wrote that itself."""
        if pair is not None and not self.config.takes_pair:
            raise InputError(
                msg(
                    "Only an encoder or a classifier takes a sentence pair, and {model_name} is neither.",
                    model_name=self.model_name,
                )
            )
        self._check_text(text, TEXT)
        if pair is not None:
            self._check_text(pair, msg("second sentence"))
        encoding = self.tokenizer.encode_continued(text, written) if written else self.tokenizer.encode(text, pair)
        if not encoding.words:
            raise InputError(msg("Type a sentence: the tokenizer finds nothing to read in this text."))
        return self.checked(encoding, TEXT if pair is None else msg("pair of sentences"))

    def encode_words(self, words: Sequence[str]) -> Encoding:
        self._check_text(" ".join(words), msg("sentence"))
        return self.checked(self.tokenizer.encode_words(words), msg("sentence"))

    def encode_chat(self, messages: Messages, switches: Switches | None = None) -> Encoding:
        if not self.can_chat:
            raise InputError(
                msg("{model_name} has no chat template. Use run() or generate().", model_name=self.model_name)
            )
        check_messages(messages)
        self._check_text(" ".join(message["content"] for message in messages), msg("conversation"))
        return self.checked(self.tokenizer.encode_chat(messages, switches), msg("conversation"))

    def encode_target(self, target: str) -> Encoding:
        """Encode what the decoder reads: its start token, then the target without its end token."""
        if not self.config.decoder:
            raise InputError(
                msg("Only an encoder-decoder takes a target, and {model_name} isn't one.", model_name=self.model_name)
            )
        start = self._start_pieces()[:1]  # the tokenizer adds any other itself
        if isinstance(target, str) and not target.strip():
            return preceded_by(start, Encoding((), (), ()))
        self._check_text(target, msg("target"))
        whole = self.target_tokenizer.encode(target)
        if whole.units[-1].added:
            whole = Encoding(whole.pieces[:-1], whole.labels[:-1], whole.units[:-1], next_label=whole.labels[-1])
        return self.checked(preceded_by(start, whole), msg("target"))

    def encode_written_target(self, written: Written) -> Encoding:
        """Encode a target from the very ids that the model wrote, which their text may not split into again."""
        tokenizer = self.target_tokenizer
        stop = "" if written.stop_id is None else tokenizer.spelling(written.stop_id)
        return preceded_by(self._start_pieces(), replace(tokenizer.encode_ids(written.ids), next_label=stop))

    def going_on(self, encoding: Encoding, count: int, ids: Sequence[int]) -> Encoding:
        """Keep the first `count` tokens of what the last stack read, and add `ids` as an answer."""
        answer = self.target_tokenizer.encode_ids(ids)
        if any(piece.role for piece in encoding.pieces):
            answer = with_roles(answer, [("assistant", (0, sys.maxsize))])
        return self.checked(followed_by(first_tokens(encoding, count), answer), msg("text with its answer"))

    def masked(self, text: Encoding, position: int) -> Encoding:
        """Put the mask token in place of one token."""
        hidden = text.pieces[position]._replace(id=self.mask_id)
        return replace(text, pieces=(*text.pieces[:position], hidden, *text.pieces[position + 1 :]))

    def shifted(self, text: Encoding) -> Encoding:
        """Move a text one place later, as a classifier's decoder reads it."""
        return replace(preceded_by(self._start_pieces()[:1], first_tokens(text, len(text) - 1)), answer_start=None)

    def checked(self, encoding: Encoding, what: str) -> Encoding:
        """Return an encoding if the model can read it. `what` names it in the error."""
        if len(encoding) > self.token_limit:
            hard = self.token_limit == self.config.n_positions
            reason = msg("the model's number of positions") if hard else msg("--max-tokens raises it")
            raise TooLongError(
                msg(
                    "The {what} has {count} tokens; the limit is {limit} ({reason}).",
                    what=what,
                    count=len(encoding),
                    limit=self.token_limit,
                    reason=reason,
                )
            )
        for piece in encoding.pieces:
            if piece.id >= max(self.config.vocab_size, self.config.output.vocab_size):
                raise InputError(
                    msg(
                        "The tokenizer knows {spelling!r}, but the model has no embedding for it.",
                        spelling=piece.spelling,
                    )
                )
        return encoding

    def _check_text(self, text: str, what: str) -> None:
        if not isinstance(text, str):
            raise InputError(msg("The {what} must be a string, not a {name}.", what=what, name=type(text).__name__))
        if len(text) > CHARACTERS_PER_TOKEN * max(self.token_limit, MOST_SHORT_TOKENS):
            raise TooLongError(
                msg(
                    "The {what} has {count:,} characters; the limit is {token_limit} tokens.",
                    what=what,
                    count=len(text),
                    token_limit=self.token_limit,
                )
            )
        if not text.strip():
            raise InputError(msg("Type a sentence: the {what} is empty.", what=what))
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InputError(
                msg("The {what} has a broken character at position {start}.", what=what, start=error.start)
            ) from None

    def _start_pieces(self) -> list[Piece]:
        return [Piece(id_, self.target_tokenizer.spelling(id_), special=True) for id_ in self.config.start_ids]
