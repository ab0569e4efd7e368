"""SyntaxGym's test suites, in which an item has a sentence for each condition, cut into regions.

A plain table of item, condition and sentence is the same, with one region.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..language import msg
from ..model.errors import InputError
from .rows import Row

_COLUMNS = (
    r"(item|pair)( ?(number|id))?",
    r"condition( ?name)?",
    r"region ?number",
    r"content|sentence|text",
)


def columns_of(names: Sequence[str]) -> list[int | None]:
    """Find the columns of item, condition, region and content. Empty unless all but the region are there."""
    plain = [name.lower().replace("_", " ") for name in names]
    found = [next((at for at, name in enumerate(plain) if re.fullmatch(each, name)), None) for each in _COLUMNS]
    item, condition, _, content = found
    return [] if None in (item, condition, content) else found


def is_suite(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("items"), list)


def regions_of_json(suite: dict[str, Any]) -> list[Row]:
    """Give a row of item, condition, region and content for each region. It is numbered by its item."""
    try:
        return [
            Row.of(
                number,
                [str(number), condition["condition_name"], str(region["region_number"]), region["content"] or ""],
            )
            for number, item in enumerate(suite["items"], 1)
            for condition in item["conditions"]
            for region in condition["regions"]
        ]
    except (AttributeError, KeyError, TypeError):
        raise InputError(
            msg("This isn't a SyntaxGym suite: each item needs conditions, each with a condition_name and regions.")
        ) from None


def regions_of_table(names: Sequence[str], rows: Iterable[Row]) -> Iterator[Row]:
    """A lost region would change a sentence unseen, so a faulty row refuses the file."""
    columns = columns_of(names)
    for row in rows:
        if row.fault or len(row.cells) > len(names):
            fault = row.fault or msg("it has too many cells. Put quotation marks round a cell that holds a comma.")
            raise InputError(msg("Row {row}: {cause}", row=row.number, cause=fault))
        yield Row(row.number, ["1" if column is None else row.cell(column) for column in columns])


def by_condition(regions: Iterable[Row]) -> tuple[list[str], list[Row]]:
    """Give the conditions' names, and a row for each item with its sentence in each condition."""
    items: dict[str, dict[str, dict[int, str]]] = {}
    first_rows: dict[str, int] = {}
    for row in regions:
        item, condition, region, content = row.cells
        first_rows.setdefault(item, row.number)
        known = items.setdefault(item, {}).setdefault(condition, {})
        if not (item and condition and re.fullmatch(r"\d{1,6}", region)):
            raise InputError(
                msg("Row {row}: it needs an item and a condition, and any region_number must be whole.", row=row.number)
            )
        if int(region) in known:
            raise InputError(
                msg(
                    "Row {row}: item {item} has this part of “{condition}” twice. Give one suite at a time.",
                    row=row.number,
                    item=item,
                    condition=condition,
                )
            )
        known[int(region)] = content
    names = list(dict.fromkeys(name for conditions in items.values() for name in conditions))
    return names, [
        Row(first_rows[item], [_joined(each.get(name, {})) for name in names]) for item, each in items.items()
    ]


def _joined(regions: dict[int, str]) -> str:
    """A region's closing punctuation follows the word before it, as in the text that models learn from."""
    parts = (content for _, content in sorted(regions.items()) if content)
    return "".join(part if re.match(r"[,.;:!?](?!\w)", part) else f" {part}" for part in parts).strip()
