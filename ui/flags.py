"""What the host chose when starting the app."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..model.catalogue import BUNDLED, CATALOGUE, canonical
from ..model.memory import default_budget, read_size

_SHARED_MAX_TOKENS = 512  # so that one visitor can't hold up a class


@dataclass(frozen=True)
class Flags:
    max_tokens: int | None  # None for each model's own
    device: str
    dtype: str
    shared: bool
    memory: int  # bytes, for runs and the cache
    listed: tuple[str, ...]  # models that the host named
    lessons: Path | None  # a folder of the host's own

    @property
    def offered(self) -> list[str]:
        """The picker's models, which are also the only ones that a link opens without asking."""
        return list(dict.fromkeys([BUNDLED, *self.listed, *(() if self.shared else CATALOGUE)]))


_chosen: list[Flags] = []


def use(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--max-tokens", type=int)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--memory", type=read_size)
    parser.add_argument("--shared", action="store_true")
    parser.add_argument("--allow", action="append", default=[])
    parser.add_argument("--lessons", type=Path)
    given, _ = parser.parse_known_args(arguments)
    memory = given.memory or default_budget()
    max_tokens = given.max_tokens or (_SHARED_MAX_TOKENS if given.shared else None)
    listed = tuple(map(canonical, given.allow))
    _chosen[:] = [Flags(max_tokens, given.device, given.dtype, given.shared, memory, listed, given.lessons)]


def current() -> Flags:
    if not _chosen:
        use(sys.argv[1:])  # streamlit run app.py -- --max-tokens 128
    return _chosen[0]
