"""A checkpoint's chat template. It is a stranger's program, so it runs in Jinja's sandbox."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, meta, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ..language import listed, msg
from .errors import InputError, first_line
from .lazy import lazy
from .words import Span, shared_length

Messages = Sequence[Mapping[str, str]]
Switches = Mapping[str, Any]  # values for a template's own variables, by name
_PLACEHOLDER = "\ue000"
_GIVEN = {"add_generation_prompt": True, "tools": None, "documents": None}
_TRIAL = [{"role": role, "content": "a"} for role in ("user", "assistant", "user")]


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
    def _sandbox(self) -> ImmutableSandboxedEnvironment:
        sandbox = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols]
        )
        sandbox.filters["tojson"] = lambda value, **options: json.dumps(value, **{"ensure_ascii": False} | options)
        sandbox.globals.update(raise_exception=_refuse, strftime_now=lambda form: datetime.now().strftime(form))
        return sandbox

    @lazy
    def _compiled(self) -> Template:
        return self._sandbox.from_string(self.source)

    def _is_reserved(self, name: object) -> bool:
        return name in {"messages", *_GIVEN, *self.special_tokens}

    @lazy
    def variables(self) -> tuple[str, ...]:
        """The names that it reads, and that a caller may set."""
        try:
            read = meta.find_undeclared_variables(self._sandbox.parse(self.source))
        except Exception:  # `render` says what is wrong with it
            return ()
        return tuple(sorted(name for name in read if not self._is_reserved(name)))

    @lazy
    def on_off_switches(self) -> tuple[str, ...]:
        """The variables for which true and false give different texts, other than by being printed."""
        found = []
        for name in self.variables:
            with suppress(InputError):  # it wants something else, such as a list
                on, off = (self.render(_TRIAL, {name: value}).lower() for value in (True, False))
                if on != off and on.count("true") == off.count("true"):
                    found.append(name)
        return tuple(found)

    def _check(self, switches: Switches) -> None:
        if not isinstance(switches, Mapping):
            raise InputError(msg('Give the template a dictionary, such as {{"enable_thinking": False}}.'))
        for name in switches:
            if self._is_reserved(name):
                raise InputError(msg("Headscope gives the chat template its {name}, so it can't be set.", name=name))
            if name not in self.variables:
                raise InputError(
                    msg(
                        "The model's chat template has no switch {name}. It has: {names}.",
                        name=repr(name),
                        names=listed(self.variables) or msg("none"),
                    )
                )

    def render(self, messages: Messages, switches: Switches | None = None) -> str:
        """The text that the model reads before it answers."""
        if switches is not None:
            self._check(switches)
        try:
            return self._compiled.render({"messages": messages, **_GIVEN, **self.special_tokens, **(switches or {})})
        except Exception as error:  # a template can fail in any way
            raise InputError(
                msg("The model's chat template refuses these messages: {reason}.", reason=first_line(error))
            ) from None

    def places(self, messages: Messages, switches: Switches | None = None) -> list[tuple[str, Span]]:
        """Each message's role and its place in that text: the part that changes when the message does."""
        text, found = self.render(messages, switches), []
        for at, message in enumerate(messages):
            other = self.render([*messages[:at], {**message, "content": _PLACEHOLDER}, *messages[at + 1 :]], switches)
            start = shared_length(text, other)
            found.append((message["role"], (start, len(text) - shared_length(text[start:][::-1], other[::-1]))))
        return found


def check_messages(messages: Messages) -> None:
    def is_message(each: object) -> bool:
        return isinstance(each, Mapping) and all(isinstance(each.get(field), str) for field in ("role", "content"))

    if not isinstance(messages, list | tuple) or not messages or not all(map(is_message, messages)):
        raise InputError(msg('Give a list of messages, such as [{{"role": "user", "content": "Hi"}}].'))
