"""Evening out the habits of different treebanks before training on them together."""

from itertools import accumulate

from ..scoring import IGNORED_LABELS
from ..tree import Bracket, Tree

_MARKUP_TAGS = {"CODE", "SU"}  # a speech transcript's own marks, which nobody said
_NOT_PHRASES = IGNORED_LABELS | {"CAPTION", "CIT", "HEADING", "TITLE"}
_WH_TAGS = {"WDT", "WP", "WP$"}


def tidy(tree: Tree) -> Tree:
    """Drop markup and document structure, and label every wh-phrase that opens a clause as one."""
    kept = [at for at, tag in enumerate(tree.tags) if tag not in _MARKUP_TAGS]
    moved = [0, *accumulate(int(tag not in _MARKUP_TAGS) for tag in tree.tags)]
    clause_starts = {start for label, start, _ in tree.brackets if label in ("SBAR", "SBARQ")}
    brackets = [
        Bracket(
            "WHNP"
            if label == "NP" and start in clause_starts and tree.tags[start] in _WH_TAGS and end - start <= 3
            else label,
            moved[start],
            moved[end],
        )
        for label, start, end in tree.brackets
        if label not in _NOT_PHRASES and moved[start] < moved[end]
    ]
    return Tree.of((tree.words[at] for at in kept), (tree.tags[at] for at in kept), brackets)
