"""What the commands share."""

import io
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from babel import Locale

from ..model.errors import InputError
from ..model.files import write_whole
from ..model.loading import DTYPES, load, segmenting
from ..model.memory import default_budget
from ..model.model import Model
from ..model.progress import progress_bar, report
from ..model.scripts import language_of
from ..viz.tables import Table, csv_file, to_csv


def load_model(arguments: Namespace) -> Model:
    model = load(
        arguments.model, device=arguments.device, dtype=DTYPES[arguments.dtype], max_tokens=arguments.max_tokens
    )
    if arguments.segment:
        model = segmenting(model)
    return replace(model, memory=arguments.memory or default_budget())


@contextmanager
def counting(doing: str, things: str, one: str) -> Iterator[Callable[[int, InputError | None], None]]:
    """A progress bar. What it gives is told each item's number, and reports any that was skipped."""
    with progress_bar(doing, things) as bar:

        def on_item(number: int, skipped: InputError | None) -> None:
            bar.update()
            if skipped:
                report(f"{one} {number}: {skipped}")

        yield on_item


def unread_script(model: Model) -> str:
    known = f" (it knows {Locale(language).english_name})" if (language := language_of(model)) else ""
    return f"a script that this model doesn't read{known}, so its result means little"


def write_table(table: Table, path: Path | None) -> None:
    """Without a path, to standard output."""
    if path:
        write_whole(path, csv_file(table))
    else:
        use_utf8_output()
        print(to_csv(table), end="", flush=True)


def use_utf8_output() -> None:
    """A redirected stream on Windows would otherwise use a code page that can't hold every word."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
