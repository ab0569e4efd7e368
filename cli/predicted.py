"""Reading gold files and another parser's output, and pairing their sentences."""

import re
import unicodedata
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..model.errors import InputError
from ..model.reading import read_lines
from ..syntax.dependencies import Dependencies
from ..syntax.error_report import NO_PHRASES
from ..syntax.induction import TAG
from ..syntax.tree import Tree, unescape
from ..syntax.treebank import read_treebank

Sentence = Tree | Dependencies
_EMPTY = "trees with no words"  # as the reader counts them
_UNIVERSAL_TAGS = set("ADJ ADP ADV AUX CCONJ DET INTJ NOUN NUM PART PRON PROPN PUNCT SCONJ SYM VERB X".split())


def read_sentences(paths: Sequence[Path], dropped: Counter[str]) -> Iterator[Sentence | None]:
    """Read the files in turn. None holds the place of an empty tree, which a parser writes where it fails."""
    for path in paths:
        known = dropped[_EMPTY]
        try:
            for sentence in read_treebank(read_lines(path), dropped):
                yield from [None] * (dropped[_EMPTY] - known)
                known = dropped[_EMPTY]
                yield sentence
        except InputError as error:
            raise (error if str(path) in str(error) else InputError(f"{path}: {error}")) from None
        yield from [None] * (dropped[_EMPTY] - known)


def paired(
    gold: Iterable[Sentence | None], predicted: Iterable[Sentence | None]
) -> Iterator[tuple[Sentence, Tree | InputError]]:
    """Give each gold sentence with its predicted tree, and refuse files that don't hold the same sentences."""
    remaining, number = deque(predicted), 0
    sentences = list(gold)
    counts = f"Gold sentences: {sum(map(bool, sentences)):,}; predicted trees: {len(remaining):,}."
    for sentence in sentences:
        if sentence is None:
            if remaining and remaining[0] is None:
                remaining.popleft()
            continue
        number += 1
        if not remaining:
            raise InputError(f"The predicted trees end before sentence {number}. {counts}")
        tree = remaining.popleft()
        if isinstance(tree, Dependencies):
            raise InputError("--predicted takes Penn trees, and this is CoNLL-U.")
        if tree and isinstance(sentence, Dependencies) and not _UNIVERSAL_TAGS.issuperset({*tree.tags} - {TAG}):
            raise InputError(NO_PHRASES)
        if tree and not _same_sentence(sentence.words, tree.words):
            raise InputError(
                f"Sentence {number} is {_described(sentence)} in the gold file, and {_described(tree)} in the predicted one. "
                f"{counts} Both need the same words in the same order, with (()) for a parse that failed."
            )
        yield sentence, tree or InputError("The parser gave no tree.")
    if any(remaining):
        raise InputError(f"The predicted trees go on after the last gold sentence. {counts}")


def _same_sentence(gold: Sequence[str], predicted: Sequence[str]) -> bool:
    """Parsers respell quotes, brackets and rare words, so half of the words may differ."""
    if len(gold) != len(predicted):
        return False
    return 2 * sum(_letters(a) != _letters(b) for a, b in zip(gold, predicted, strict=True)) <= len(gold)


def _letters(word: str) -> str:
    return re.sub(r"\W", "", unicodedata.normalize("NFKC", unescape(word.upper())))


def _described(sentence: Sentence) -> str:
    words = sentence.words
    return f"“{' '.join(words[:12])[:100]}{' …' if len(words) > 12 else ''}” (length {len(words)})"
