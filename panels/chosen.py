"""How each token of a written text was chosen: as a link holds it, and as a caption says it."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import groupby

from numpy import format_float_positional

from ..language import msg, plural, sentences
from ..model.sampling import GREEDY, Sampling
from .codecs import Codec, number_up_to, whole_number

Way = Sampling | None  # None: the visitor chose the token
SEEDS = 1_000_000
TEMPERATURE = number_up_to(10)._replace(write=partial(format_float_positional, trim="-"))
TOP_K = whole_number()
TOP_P = number_up_to(1)._replace(write=TEMPERATURE.write)
SEED = whole_number(most=SEEDS - 1)

_PARTS = TEMPERATURE, TOP_K, TOP_P, SEED
_NAMED: dict[str, Way] = {"greedy": GREEDY, "hand": None}
_MOST_TOKENS = 2000


def _read_sampling(text: str) -> Sampling:
    parts = text.split("_")
    if len(parts) != len(_PARTS):
        raise ValueError(msg("it must look like {example}", example="0.8_40_0.9_1"))
    return Sampling.asked(*(codec.read(part) for codec, part in zip(_PARTS, parts, strict=True)))


def _write_sampling(sampling: Sampling) -> str:
    values = sampling.temperature, sampling.top_k, sampling.top_p, sampling.seed or 0
    return "_".join(codec.write(value) for codec, value in zip(_PARTS, values, strict=True))


def _read_ways(text: str) -> tuple[Way, ...]:
    ways: list[Way] = []
    for stretch in text.split(",") if text else []:
        if not (found := re.fullmatch(r"([0-9]{1,4})-(.+)", stretch)):
            raise ValueError(msg("it must look like {example}", example="16-greedy,1-hand,16-0.8_40_0.9_1"))
        count, way = found.groups()
        ways += [_NAMED[way] if way in _NAMED else _read_sampling(way)] * int(count)
        if len(ways) > _MOST_TOKENS:
            raise ValueError(msg("it may list at most {most}", most=_MOST_TOKENS))
    return tuple(ways)


def _write_ways(ways: Sequence[Way]) -> str:
    def name(way: Way) -> str:
        return "hand" if way is None else "greedy" if way.is_greedy else _write_sampling(way)

    return ",".join(f"{len([*stretch])}-{name(way)}" for way, stretch in groupby(ways))


SAMPLING = Codec(_read_sampling, _write_sampling)
WAYS = Codec(_read_ways, _write_ways)


def is_sampled(way: Way) -> bool:
    return way is not None and not way.is_greedy


def described(ways: Sequence[Way], after_quote: bool = True) -> str:
    """Say which tokens weren't simply the likeliest. Of a greedy text there is nothing to say."""
    by_hand = ways.count(None)
    hand = plural("{count} token was chosen by hand.", "{count} tokens were chosen by hand.", by_hand)
    samplings = [way for way in ways if way and is_sampled(way)]
    return sentences(_sampled(samplings, after_quote and len(samplings) == len(ways)), hand if by_hand else "")


def _sampled(samplings: Sequence[Sampling], is_whole_quote: bool) -> str:
    if not samplings:
        return ""
    unseeded = {Sampling(each.temperature, each.top_k, each.top_p) for each in samplings}
    shared = set(samplings) if len(set(samplings)) == 1 else unseeded
    settings = shared.pop().message if len(shared) == 1 else msg("several settings")
    if is_whole_quote:
        return msg("It was sampled ({settings}).", settings=settings)
    return plural(
        "{count} token was sampled ({settings}).",
        "{count} tokens were sampled ({settings}).",
        len(samplings),
        settings=settings,
    )
