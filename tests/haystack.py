"""Prompts that hide one fact among many sentences, and ask for it."""

import random
from typing import NamedTuple

from headscope.model.native import ASSETS

# The fact, the question, and what a right answer holds.
_FACTS = (
    ("The code for the garden gate is {number}.", "What is the code for the garden gate?", "{number}"),
    ("The lighthouse keeper's cat is called {name}.", "What is the lighthouse keeper's cat called?", "{name}"),
    ("The spare key is hidden under the {thing}.", "Where is the spare key hidden?", "{thing}"),
    ("The museum was founded by {name} Larsen.", "Who founded the museum?", "{name}"),
    ("The ferry to the island carries {number} passengers.", "How many passengers does the ferry carry?", "{number}"),
)
_NAMES = ("Marigold", "Barnaby", "Ottilie", "Casper", "Juniper")
_THINGS = ("wheelbarrow", "sundial", "birdbath", "anvil", "beehive")


class Haystack(NamedTuple):
    text: str
    fact: str
    answer: str


def haystack(seed, words, paragraph=8):
    chance = random.Random(seed)
    slots = {"number": chance.randrange(1000, 10000), "name": chance.choice(_NAMES), "thing": chance.choice(_THINGS)}
    fact, question, answer = (each.format(**slots) for each in _FACTS[seed % len(_FACTS)])
    lines = (ASSETS / "corpus.txt").read_text("utf-8").splitlines()
    chance.shuffle(lines)
    chosen, count = [], 0
    while count < words:
        chosen.append(lines[len(chosen) % len(lines)])
        count += len(chosen[-1].split())
    chosen.insert(chance.randrange(1, len(chosen)), fact)
    paragraphs = (" ".join(chosen[start : start + paragraph]) for start in range(0, len(chosen), paragraph))
    return Haystack("\n\n".join([*paragraphs, question]), fact, answer)
