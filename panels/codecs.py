"""How each kind of setting is read from a link or a lesson, and written to a link."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from ..language import listed, msg
from ..model.experiment import Layer, Link, Neuron
from ..model.sites import parse_head
from ..syntax.tree import Bracket
from ..viz.trees import bracket_key
from .files import File


class Codec(NamedTuple):
    read: Callable[[str], Any]  # raises ValueError, with the reason, for a bad value
    write: Callable[[Any], str] = str


def one_of(*options: str) -> Codec:
    def read(text: str) -> str:
        if text not in options:
            raise ValueError(msg("it must be one of {options}", options=listed(filter(None, options))))
        return text

    return Codec(read)


def whole_number(least: int = 0, most: int = 100_000) -> Codec:
    def read(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", text) or not least <= int(text) <= most:
            raise ValueError(msg("it must be a whole number from {least} to {most:,}", least=least, most=most))
        return int(text)

    return Codec(read)


def number_up_to(most: float) -> Codec:
    def read(text: str) -> float:
        if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", text) or float(text) > most:
            raise ValueError(msg("it must be a number from 0 to {most}", most=most))
        return float(text)

    return Codec(read)


def list_of(item: Codec, most: int = 2000, repeats: bool = False) -> Codec:
    def read(text: str) -> tuple[Any, ...]:
        parts = text.split(",") if text else []
        if len(parts) > most:
            raise ValueError(msg("it may list at most {most}", most=most))
        values = map(item.read, parts)
        return tuple(values if repeats else dict.fromkeys(values))

    def write(values: Iterable[Any]) -> str:
        return ",".join(map(item.write, values))

    return Codec(read, write)


def _matched(pattern: str, text: str, example: str) -> tuple[Any, ...]:
    match = re.fullmatch(pattern, text.strip())
    if not match:
        raise ValueError(msg("it must look like {example}", example=example))
    return match.groups()


def _read_layer(text: str) -> Layer:
    site, layer = _matched(r"(?:(decoder|cross) )?(\d{1,4})", text, "3")
    return Layer(int(layer), site or "self")


def _read_neuron(text: str) -> Neuron:
    site, layer, neuron = _matched(r"(?:(decoder) )?(\d{1,4})\.(\d{1,6})", text, "3.120")
    return Neuron(int(layer), int(neuron), site or "self")


def _read_link(text: str) -> Link:
    site, query, key = _matched(r"(?:(decoder|cross) )?(\d{1,6})-(\d{1,6})", text, "5-2")
    return Link(int(query), int(key), site or "self")


def _read_bracket(text: str) -> Bracket:
    label, start, end = _matched(r"(\S+):(\d{1,4})-(\d{1,4})", text, "NP:0-2")
    return Bracket(label, int(start), int(end))


def _read_turns(text: str) -> tuple[str, ...]:
    try:
        turns = json.loads(text or "[]")
        json.dumps(turns, ensure_ascii=False).encode()  # JSON can spell half of a character, which no page can show
    except (ValueError, RecursionError):
        turns = None
    if not isinstance(turns, list) or len(turns) % 2 or not all(isinstance(each, str) for each in turns):
        raise ValueError(msg("it must look like {example}", example='["Hi", "Hello!"]'))
    return tuple(turns)


def _read_switches(text: str) -> tuple[tuple[str, bool], ...]:
    parts = (_matched(r"(\w{1,80}):([01])", part, "enable_thinking:0") for part in text.split(",") if text)
    return tuple(sorted({name: state == "1" for name, state in parts}.items()))


TEXT = Codec(str)
FLAG = Codec(lambda text: one_of("0", "1").read(text) == "1", lambda on: "1" if on else "0")
INDEX = whole_number()
HEAD = Codec(parse_head)
LAYER = Codec(_read_layer)
NEURON = Codec(_read_neuron)
LINK = Codec(_read_link, lambda link: f"{link.site} {link.query}-{link.key}".removeprefix("self "))
FILE = Codec(lambda name: File(name) if name else None, lambda file: file.name)
BRACKET = Codec(_read_bracket, bracket_key)
TURNS = Codec(_read_turns, lambda turns: json.dumps(turns, ensure_ascii=False, separators=(",", ":")))
SWITCHES = Codec(_read_switches, lambda switches: ",".join(f"{name}:{int(state)}" for name, state in switches))
