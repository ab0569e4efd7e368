"""Where a set of pairs comes from, and how the visitor's own file is read."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from ...language import CHINESE, message_of, msg, msg_in, sentences, transformed
from ...model.errors import InputError, TooLongError
from ...model.scripts import language_of
from ...pairs.built_in import SETS, first_set
from ...pairs.in_columns import plain_columns
from ...pairs.pair import Pair, Undecided, Unusable
from ...pairs.reading import Layout, layout_of, read_pairs
from ...pairs.sheets import Sheet, read_sheet
from ...panels import Button, Choice, Group, Panel, Prompt, Run, Text, Upload, View, defaults, of_file
from ...panels.files import MAX_UPLOAD_MB, File, pasted, shipped
from ...scheduling.request import Progress, Request
from ...viz import Table, shorten
from .settings import ALTERNATE, BAD_COLUMN, GOOD_COLUMN, PAIR_SET, PAIRS_UPLOAD, PASTED_PAIRS

MAX_PAIRS = 2000
_MOST_ROWS = 10 * MAX_PAIRS  # a pair may take many, and past this a file is refused unread
ROW = msg_in("of a file", "row")
PAIR_COLUMNS = ROW, msg_in("sentence", "good"), msg_in("sentence", "bad")
_ORDERS = {"good-first": msg_in("line", "The first"), "bad-first": msg_in("line", "The second")}
_UNCHOSEN = {"": msg("Choose…")}
_ADVICE = {"columns": msg("Choose the two above."), "order": msg("Choose it above.")}
_EXAMPLE = "The keys are here.;The keys is here."  # English, as the model is
_CHINESE_EXAMPLE = "他买了一本书。；他买了一条书。"
_ROWS_SHOWN = 3
_COLUMNS_SHOWN = 8


class Outline(NamedTuple):
    """What the page needs of a file to ask about it."""

    layout: Layout
    start: Sheet  # its first rows
    columns: list[str]  # those that hold text
    plain: tuple[str, ...]  # the good and the bad one, where the file says


@dataclass(frozen=True)
class _OverFile:
    file: File

    label = msg("Reading the pairs")

    @property
    def cost(self) -> float:
        return 1e4 * len(self.file.read())

    def sheet(self) -> Sheet:
        try:
            return read_sheet(self.file.name, self.file.open(), most_rows=_MOST_ROWS)
        except TooLongError as error:
            advice = msg("This page takes {count:,} pairs; see the command headscope pairs.", count=MAX_PAIRS)
            raise TooLongError(sentences(message_of(error), advice)) from None


@dataclass(frozen=True)
class FileOutline(_OverFile, Request[Outline]):
    def compute(self, progress: Progress) -> Outline:
        sheet = self.sheet()
        names, plain = sheet.names, plain_columns(sheet) or ()
        columns = [names[at] for at in sorted({*sheet.text_columns, *plain})]
        start = replace(sheet, rows=sheet.sample)
        return Outline(layout_of(sheet), start, columns, tuple(names[at] for at in plain))


@dataclass(frozen=True)
class FilePairs(_OverFile, Request[list[Pair | Unusable]]):
    columns: tuple[str, ...] = ()
    order: str = ""

    def compute(self, progress: Progress) -> list[Pair | Unusable]:
        try:
            pairs = read_pairs(self.sheet(), self.columns, self.order)
        except Undecided as error:
            raise Prompt(sentences(message_of(error), _ADVICE[error.about])) from None
        read = list(islice(pairs, MAX_PAIRS + 1))
        if len(read) > MAX_PAIRS:
            raise InputError(
                msg(
                    "There are more than {count:,} pairs. The command headscope pairs takes any number.",
                    count=MAX_PAIRS,
                )
            )
        return read


def set_name(run: Run, view: View) -> str:
    return view[PAIR_SET] or first_set(run.model)


def is_own(view: View) -> bool:
    return bool(view[PAIRS_UPLOAD] or view[PASTED_PAIRS].strip())


def source(run: Run, view: View) -> File:
    name = set_name(run, view)
    ours = shipped(
        msg("{pairs} (model-written)", pairs=transformed(SETS[name].title, _uncapitalised)), f"pairs/{name}.tsv"
    )
    return view[PAIRS_UPLOAD] or pasted(msg("the pasted pairs"), view[PASTED_PAIRS]) or ours


def _uncapitalised(title: str) -> str:
    return title[:1].lower() + title[1:]


def _columns(outline: Outline, view: View) -> tuple[str, str]:
    """Give the good and the bad column so far. Where the file offers only two, choosing one settles the other."""
    good, bad = (name if name in outline.columns else "" for name in (view[GOOD_COLUMN], view[BAD_COLUMN]))
    two = outline.plain or (tuple(outline.columns) if len(outline.columns) == 2 and (good or bad) else ("", ""))
    good = good or (two[0] if two[0] != bad else two[1])
    return good, bad or (two[1] if two[1] != good else two[0])


def file_pairs(run: Run, view: View) -> FilePairs:
    file = source(run, view)
    outline = FileOutline(file).result()
    if outline.layout == "lines":
        return FilePairs(file, order=view[ALTERNATE])
    columns = _columns(outline, view)
    return FilePairs(file, columns if all(columns) and columns != outline.plain else ())


def choice(run: Run, view: View) -> Choice | None:
    titles = {name: each.title for name, each in SETS.items()}
    return None if is_own(view) else Choice(PAIR_SET, msg("Set of pairs"), titles, set_name(run, view), width=250)


def menu(run: Run, view: View) -> Group:
    example = _CHINESE_EXAMPLE if language_of(run.model) == CHINESE else _EXAMPLE
    upload = view[PAIRS_UPLOAD]
    paste = msg("Paste a good and a bad sentence on each row, or a sentence on each line")
    controls = [
        None if upload else Text(PASTED_PAIRS, paste, example),
        Upload(
            PAIRS_UPLOAD,
            msg("Upload up to {count:,} pairs: CSV, TSV, .xlsx, JSON or plain text", count=MAX_PAIRS),
            MAX_UPLOAD_MB,
        ),
        Button(msg("Clear, and use a built-in set"), defaults(PASTED_PAIRS, PAIRS_UPLOAD), "undo")
        if is_own(view)
        else None,
    ]
    label = msg("Your pairs: pasted") if is_own(view) else msg("Your own pairs")
    if upload:
        label = msg("Your pairs: {file}", file=shorten(upload.name))
    return Group("pairs-menu", controls, label, "upload_file")


def layout_controls(run: Run, view: View) -> Group | None:
    if not is_own(view):
        return None
    outline = FileOutline(source(run, view)).result()
    if outline.layout == "lines":
        options = _ORDERS if view[ALTERNATE] else _UNCHOSEN | _ORDERS
        return Group("layout", [Choice(ALTERNATE, msg("The good line of each two"), options, width=150)])
    if outline.layout != "columns" or len(outline.columns) < 2:
        return None
    named = {
        name: msg("Column {number}", number=name) if name.isdecimal() else shorten(name, 30) for name in outline.columns
    }
    good, bad = _columns(outline, view)
    # Of two columns, a new choice for one frees the other.
    frees = {each: defaults(each) if len(named) == 2 else {} for each in (GOOD_COLUMN, BAD_COLUMN)}
    choices = [
        Choice(
            GOOD_COLUMN,
            msg_in("sentence", "Good"),
            named if good else _UNCHOSEN | named,
            good,
            width=190,
            also=frees[BAD_COLUMN],
        ),
        Choice(
            BAD_COLUMN,
            msg_in("sentence", "Bad"),
            named if bad else _UNCHOSEN | named,
            bad,
            width=190,
            also=frees[GOOD_COLUMN],
        ),
    ]
    return Group("layout", choices)


def preview(run: Run, view: View) -> Panel | None:
    """Show the first pairs as they were understood, or the first rows while the file is in doubt."""
    if not is_own(view):
        return None
    file = source(run, view)
    provenance = of_file(run.unchanged, file, msg("a set of pairs"), "")
    try:
        pairs = [each[:3] for each in file_pairs(run, view).result() if isinstance(each, Pair)]
    except (Prompt, InputError):  # the other panels say why
        pairs = []
    if pairs:
        table = Table(PAIR_COLUMNS, pairs[:_ROWS_SHOWN])
        return Panel(msg("The first pairs, as they were read"), table, "", provenance, size="wide", is_result=False)
    sheet = FileOutline(file).result().start
    columns = sheet.text_columns[:_COLUMNS_SHOWN]
    rows = [(row.number, *(shorten(row.cell(at), 90) for at in columns)) for row in sheet.rows[: _ROWS_SHOWN + 1]]
    names = [
        name if not name.isdecimal() else msg("column {number}", number=name)
        for name in (sheet.names[at] for at in columns)
    ]
    title = msg("The start of your file") if view[PAIRS_UPLOAD] else msg("The start of what you pasted")
    return Panel(title, Table((ROW, *names), rows), "", provenance, size="wide", is_result=False) if rows else None
