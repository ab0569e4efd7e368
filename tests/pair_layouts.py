"""Writing pairs in the layouts that people have them in, and reading them back."""

import csv
import io
import json

import openpyxl

from headscope.pairs.reading import read_pairs
from headscope.pairs.sheets import read_sheet

PAIRS = [
    ("The cat sat on the mat.", "The cat ran on the mat."),
    ("No, she said; he went home.", 'No, she said; "he" went.'),
    ("The dog ran", "The dog ran home."),
]
KEYS = "The keys are here.", "The keys is here."
REGIONS = "item_number", "condition_name", "region_number", "region_name", "content"


def sheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(rows, **other_sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for name, own in {"Pairs": rows, **other_sheets}.items():
        page = book.create_sheet(name)
        for row in own:
            page.append(row)
    book.save(saved)
    return saved.getvalue()


def read(content, columns=(), order=""):
    name, data = ("a.xlsx", content) if isinstance(content, bytes) else ("a.csv", content.encode())
    return list(read_pairs(read_sheet(name, io.BytesIO(data), columns), columns, order))


def regions(pairs):
    for item, pair in enumerate(pairs, 1):
        for condition, sentence in zip(("match", "mismatch"), pair, strict=True):
            first, _, rest = sentence.partition(" ")
            yield from ((item, condition, at, "part", part) for at, part in enumerate([first, "", f" {rest}"], 1))


def suite(pairs):
    items = {}
    for item, condition, at, _, content in regions(pairs):
        items.setdefault(item, {}).setdefault(condition, []).insert(0, {"region_number": at, "content": content})
    listed = [
        {"item_number": item, "conditions": [{"condition_name": name, "regions": own} for name, own in each.items()]}
        for item, each in items.items()
    ]
    return json.dumps({"meta": {"name": "agreement"}, "items": listed}, indent=2)


def climp(pairs):
    rows = [(sentence, label) for pair in pairs for sentence, label in zip(pair, (1, 0), strict=True)]
    return [("", 0, 1, 2, 3), *((at, "classifier", "classifier", *row) for at, row in enumerate(rows))]
