"""How often the Heads page's Chinese word classes agree with a Universal Dependencies treebank's tags.

python benchmarks/chinese_classes.py zh_gsdsimp-ud-dev.conllu
"""

import sys
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

import rjieba

from headscope.atlas.chinese_classes import chinese_classes

_OF_UPOS = {
    "NOUN": "noun",
    "PROPN": "noun",
    "VERB": "verb",
    "AUX": "verb",
    "ADJ": "adjective",
    "ADV": "adverb",
    "PRON": "pronoun",
    "DET": "pronoun",
    "NUM": "number",
    "ADP": "preposition",
    "CCONJ": "conjunction",
    "SCONJ": "conjunction",
    "PART": "particle",
    "PUNCT": "punctuation",
}
# These say more than the UPOS does.
_OF_XPOS = {
    "NNB": "measure",
    "AS": "particle",
    "DEC": "particle",
    "BB": "preposition",
    "RB": "adverb",
    "SFN": "noun",
    "PFA": "adjective",
}


def gold_sentences(path: Path) -> Iterator[list[tuple[str, str]]]:
    for block in path.read_text("utf-8").strip().split("\n\n"):
        rows = [line.split("\t") for line in block.splitlines()]
        yield [(row[1], gold_class(row)) for row in rows if row[0].isdigit()]


def gold_class(row: list[str]) -> str:
    place, _, _, upos, xpos, _, head, relation, *_ = row
    if upos == "ADP" and int(head) < int(place):
        return "localizer"
    if relation == "clf":
        return "measure"
    return _OF_XPOS.get(xpos) or _OF_UPOS.get(upos, "other")


def by_span(words: list[str], classes: list[str]) -> dict[tuple[int, int], str]:
    return dict(zip(pairwise(accumulate(map(len, words), initial=0)), classes, strict=True))


def main(path: Path) -> None:
    right, cases = Counter[str](), Counter[str]()
    for sentence in gold_sentences(path):
        gold = by_span(*map(list, zip(*sentence, strict=True)))
        text = "".join(word for word, _ in sentence)
        characters, words = chinese_classes(list(text)), rjieba.cut(text)
        ours = by_span(words, chinese_classes(words))
        for (start, end), name in gold.items():
            if name != "punctuation":
                right["characters"] += characters[start:end].count(name)
                cases["characters"] += end - start
                for kind in ("words that both cut alike", name) if (start, end) in ours else ():
                    right[kind] += ours[start, end] == name
                    cases[kind] += 1
    for kind, count in cases.most_common():
        print(f"{kind}: {right[kind] / count:.1%} of {count:,}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
