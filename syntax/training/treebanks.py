"""The trees to train on: Penn trees as they are, or phrases derived from CoNLL-U."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...model.errors import InputError
from ...model.reading import read_lines
from ..dependencies import Dependencies
from ..derivation import derive_tree
from ..tree import Tree
from ..treebank import describe_dropped, read_treebank


def read_treebanks(paths: Sequence[Path]) -> tuple[dict[Path, list[Tree]], bool]:
    """Give each file's trees, and whether they are derived."""
    read = {path: _read(path) for path in paths}
    kinds = {isinstance(sentences[0], Dependencies): path for path, sentences in read.items()}
    if len(kinds) > 1:
        raise InputError(
            f"{kinds[True]} has dependencies and {kinds[False]} has Penn trees. Their phrases differ, so give one kind."
        )
    trees = {path: _as_trees(path, sentences) for path, sentences in read.items()}
    return trees, True in kinds


def _read(path: Path) -> list[Tree | Dependencies]:
    dropped: Counter[str] = Counter()
    try:
        sentences: list[Tree | Dependencies] = list(read_treebank(read_lines(path), dropped))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not sentences:
        raise InputError(f"{path} has no Penn trees, and no CoNLL-U sentences with their words.")
    if dropped:
        print(f"{path}: {describe_dropped(dropped)}", file=sys.stderr)
    return sentences


def _as_trees(path: Path, sentences: Sequence[Tree | Dependencies]) -> list[Tree]:
    trees, faults = [], []
    for number, sentence in enumerate(sentences, 1):
        try:
            trees.append(derive_tree(sentence) if isinstance(sentence, Dependencies) else sentence)
        except InputError as error:
            faults.append(f"Sentence {number}: {error}")
    if not trees:
        raise InputError(f"{path} gives no phrases. {faults[0]}")
    if faults:
        print(f"{path}: left out {len(faults)} of {len(sentences)} sentences. {faults[0]}", file=sys.stderr)
    return trees


def within(trees: list[Tree], limit: int, purpose: str) -> list[Tree]:
    kept = [tree for tree in trees if 0 < len(tree.words) <= limit]
    if not kept:
        raise InputError(f"Every {purpose} tree is over the limit of {limit} words.")
    print(f"{len(kept)} {purpose} trees; {len(trees) - len(kept)} over {limit} words left out", file=sys.stderr)
    return kept
