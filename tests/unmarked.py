"""Finding English in the source that no catalogue can translate."""

import ast
import re

from headscope.language.extraction import MARKERS, ROOT, source_files

# The commands and the API speak English.
_NEVER_ON_A_PAGE = (
    "cli/",
    "syntax/training/",
    "model/training/",
    "language/",
    "api.py",
    "figures.py",
    "viz/foreign.py",
    "__",
)
_WRITES_LABELS = ("app_pages/", "panels/", "ui/", "viz/")
_PROSE = re.compile(r"(?<![\w<=-])[A-Za-z][A-Za-z'-]+[,:]? (?:a |\{\} )?[A-Za-z][a-z']+(?![\w=(-])")
_LABEL = re.compile(r"[A-Z][a-z]{2,}[.:?…]? ?")
_EXCUSE = "# English"  # ends a line whose text no page shows, or that must stay as it is


def files_for_pages():
    return [path for path in source_files() if not path.relative_to(ROOT).as_posix().startswith(_NEVER_ON_A_PAGE)]


def _is_marker(node):
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id in MARKERS


def _texts(node):
    """Every string but docstrings, assertions, types, keys and the messages themselves."""
    if isinstance(node, ast.Assert) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        return
    if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str)):
        yield node
        return
    types_and_keys = [getattr(node, field, None) for field in ("annotation", "returns", "slice")]
    children = [child for child in ast.iter_child_nodes(node) if child not in types_and_keys]
    if _is_marker(node):
        children = [*node.args[1 if node.func.id == "msg" else 2 :], *node.keywords]
    for child in children:
        yield from _texts(child)


def unmarked_in(path):
    name = path.relative_to(ROOT).as_posix()
    lines = path.read_text("utf-8").splitlines()
    for node in _texts(ast.parse(path.read_bytes())):
        is_raw = lines[node.lineno - 1].encode()[node.col_offset :].startswith((b"r", b"fr"))  # a pattern, or LaTeX
        is_markup = ast.unparse(node).lstrip("f'\"").startswith(("(S ", "<"))  # a tree in brackets, a tag or a repr
        if is_raw or is_markup or any(_EXCUSE in line for line in lines[node.lineno - 1 : node.end_lineno]):
            continue
        parts = [part.value for part in ast.walk(node) if isinstance(getattr(part, "value", None), str)]
        is_label = name.startswith(_WRITES_LABELS) and any(map(_LABEL.fullmatch, parts))
        if is_label or _PROSE.search("{}".join(parts)) or any(map(_is_marker, ast.walk(node))):
            yield f"{name}:{node.lineno}: {ast.unparse(node)[:70]}"
