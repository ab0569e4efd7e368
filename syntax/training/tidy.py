"""Evening out the habits of different treebanks before training on them together."""

from ..scoring import IGNORED_LABELS
from ..tree import Bracket, Tree

_MARKUP_TAG = "SU"  # a speech transcript's own mark, which nobody said
_NOT_PHRASES = IGNORED_LABELS | {"CAPTION", "CIT", "HEADING", "TITLE"}
_WH_TAGS = {"WDT", "WP", "WP$"}


def tidy(tree: Tree) -> Tree:
    """Drop markup and document structure, and label every wh-phrase that opens a clause as one."""
    clause_starts = {start for label, start, _ in tree.brackets if label in ("SBAR", "SBARQ")}

    def relabelled(bracket: Bracket) -> Bracket:
        label, start, end = bracket
        opens_clause = label == "NP" and start in clause_starts and tree.tags[start] in _WH_TAGS and end - start <= 3
        return Bracket("WHNP", start, end) if opens_clause else bracket

    phrases = Tree.of(tree.words, tree.tags, (relabelled(b) for b in tree.brackets if b.label not in _NOT_PHRASES))
    return phrases.without({at for at, tag in enumerate(tree.tags) if tag == _MARKUP_TAG})
