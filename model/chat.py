"""A checkpoint's chat template. It is a stranger's program, so it runs in Jinja's sandbox."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ..language import msg
from .errors import InputError, first_line
from .lazy import lazy
from .words import Span, shared_length

Messages = Sequence[Mapping[str, str]]
_PLACEHOLDER = "\ue000"


class _Generation(Extension):
    """`{% generation %}` marks the answer for training, and changes no text."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


@dataclass(frozen=True)
class ChatTemplate:
    source: str
    special_tokens: Mapping[str, str]  # by name, such as bos_token

    @lazy
    def _compiled(self) -> Template:
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols]
        )
        sandbox.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False} | options)
        sandbox.globals.update(raise_exception=_refuse, strftime_now=lambda form: datetime.now().strftime(form))
        return sandbox.from_string(self.source)

    def render(self, messages: Messages) -> str:
        """The text that the model reads before it answers."""
        given: dict[str, Any] = {"messages": messages, "add_generation_prompt": True, "tools": None, "documents": None}
        try:
            return self._compiled.render(given | dict(self.special_tokens))
        except Exception as error:  # a template can fail in any way
            raise InputError(
                msg("The model's chat template refuses these messages: {reason}.", reason=first_line(error))
            ) from None

    def places(self, messages: Messages) -> list[tuple[str, Span]]:
        """Each message's role and its place in that text: the part that changes when the message does."""
        text, found = self.render(messages), []
        for at, message in enumerate(messages):
            other = self.render([*messages[:at], {**message, "content": _PLACEHOLDER}, *messages[at + 1 :]])
            start = shared_length(text, other)
            found.append((message["role"], (start, len(text) - shared_length(text[start:][::-1], other[::-1]))))
        return found


def check_messages(messages: Messages) -> None:
    def is_message(each: object) -> bool:
        return isinstance(each, Mapping) and all(isinstance(each.get(field), str) for field in ("role", "content"))

    if not isinstance(messages, list | tuple) or not messages or not all(map(is_message, messages)):
        raise InputError(msg('Give a list of messages, such as [{{"role": "user", "content": "Hi"}}].'))
