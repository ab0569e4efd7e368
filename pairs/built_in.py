"""The sets of pairs in assets/pairs, and the one that a model opens on."""

from typing import NamedTuple

from ..language import CHINESE, ENGLISH, msg
from ..model.model import Model
from ..model.scripts import language_of
from .questions import scores_sentences


class BuiltIn(NamedTuple):
    title: str
    language: str = ENGLISH


SETS = {
    "agreement": BuiltIn(msg("Agreement with attractors")),
    "objects": BuiltIn(msg("Indirect objects")),
    "attachment": BuiltIn(msg("Prepositional attachment")),
    "zh-classifiers": BuiltIn(msg("Classifiers in Chinese"), CHINESE),
    "zh-reflexives": BuiltIn(msg("Reflexives in Chinese"), CHINESE),
    "zh-objects": BuiltIn(msg("Indirect objects in Chinese"), CHINESE),
}


def first_set(model: Model) -> str:
    if language_of(model) == CHINESE:
        return "zh-classifiers"
    return "agreement" if scores_sentences(model) else "attachment"
