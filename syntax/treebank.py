"""Reading treebanks as people save them: Penn trees and CoNLL-U, a sentence at a time."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from ..language import joined, msg, sentences
from ..model.errors import InputError, TooLongError
from .dependencies import DEPENDENCIES_START, Dependencies, read_conllu
from .penn import LINE_NAME, TREE_START, pass_over, read_trees
from .tree import Tree

SHORT_TREE = "(S (NP (PRP She)) (VP (VBD left)) (. .))"
SHORT_CHINESE_TREE = "(IP (NP (PN 她)) (VP (VV 走) (AS 了)) (PU 。))"
_WIDE_OPENING = re.compile(r"（[A-Z][A-Z-]*[\s（(]")  # before a label; alone, such a bracket may be a word


def read_treebank(lines: Iterable[str], dropped: Counter[str] | None = None) -> Iterator[Tree] | Iterator[Dependencies]:
    """Read either format; the first line of data tells which. What is left out is counted in `dropped`."""
    lines, dropped = iter(lines), Counter() if dropped is None else dropped
    for above, line in enumerate(lines):
        # Blank stand-ins for the lines above keep the line numbers true.
        if DEPENDENCIES_START.match(line):
            return read_conllu(chain(["\n"] * above, [line], lines), dropped)
        if TREE_START.match(line) or LINE_NAME.match(line):
            return read_trees(chain(["\n"] * above, [line], lines), dropped)
        pass_over(line, above + 1, dropped)
    raise InputError(
        msg("Found no Penn trees, such as (S (NP (PRP It)) (VP (VBZ works))), and no tab-separated CoNLL-U rows.")
    )


def describe_dropped(dropped: Counter[str]) -> str:
    counts = joined(msg("; "), (msg("{kind}: {count:,}", kind=kind, count=count) for kind, count in dropped.items()))
    return msg("Some of the file was left out ({counts}).", counts=counts) if dropped else ""


def read_one_tree(
    text: str, most_characters: int, dropped: Counter[str] | None = None, example: str = SHORT_TREE
) -> Tree:
    """A tree that someone pasted."""
    if len(text) > most_characters:
        raise TooLongError(
            msg("The tree has {count:,} characters; the limit is {most:,}.", count=len(text), most=most_characters)
        )
    looks_like = msg("A tree looks like {example}.", example=example)
    if _WIDE_OPENING.search(text) or ("）" in text and text.count("(") > text.count(")")):
        wide = msg(
            "This tree has full-width brackets （ ）. Switch your input method to English, and type ( ) instead."
        )
        raise InputError(sentences(wide, looks_like))
    trees = list(read_trees(text.lstrip("\ufeff").splitlines(), dropped))
    if len(trees) != 1:
        advice = msg("The Treebank page takes many.") if trees else looks_like
        raise InputError(sentences(msg("Paste one tree; this has {count}.", count=len(trees)), advice))
    return trees[0]
