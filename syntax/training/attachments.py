"""Prints model-written trees in which only the words' meaning says where a prepositional phrase attaches.

Treebanks have too few of these: a parser trained on them alone gives nearly every "with" to the verb.

python -m headscope.syntax.training.attachments > attachments.ptb
"""

import random
import tomllib
from collections.abc import Iterator

from ...model.native import ASSETS

_USES = 4  # of each phrase
_PRONOUNS = {"he", "she", "they", "we", "i", "you"}
_TAGS = dict.fromkeys(("a", "an", "the", "no", "both"), "DT") | dict.fromkeys(("two", "three"), "CD")
_TAGS |= dict.fromkeys(("children", "teeth"), "NNS") | {"lens": "NN"}


def _noun_phrase(text: str) -> str:
    words = text.split()

    def tag(at: int, word: str) -> str:
        if word in _PRONOUNS or word in _TAGS:
            return _TAGS.get(word, "PRP")
        if at < len(words) - 1:
            return "JJ"
        return "NNS" if word.endswith("s") and not word.endswith("ss") else "NN"

    return "(NP " + " ".join(f"({tag(at, word.lower())} {word})" for at, word in enumerate(words)) + ")"


def trees(seed: int = 0) -> Iterator[str]:
    source = tomllib.loads((ASSETS / "attachments.toml").read_text("utf-8"))
    choose = random.Random(seed).choice
    for scene in source["scene"]:
        for phrase in (scene["how"] + scene["which"]) * _USES:
            preposition, rest = phrase.split(maxsplit=1)
            thing, added = _noun_phrase(choose(scene["objects"])), f"(PP (IN {preposition}) {_noun_phrase(rest)})"
            after_verb = f"{thing} {added}" if phrase in scene["how"] else f"(NP {thing} {added})"
            subject = _noun_phrase(choose(source["subjects"]).capitalize())
            yield f"(TOP (S {subject} (VP (VBD {choose(scene['verbs'])}) {after_verb}) (. .)))"


if __name__ == "__main__":
    print(*trees(), sep="\n")
