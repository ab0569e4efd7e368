"""Ambiguous sentences, each with its two readings."""

from typing import NamedTuple

from ...language import CHINESE, ENGLISH, msg
from ...model.scripts import language_of
from ...panels import Button, Group, Run, View, defaults
from ...syntax.ambiguity import Rivals
from .settings import RIVALS


class Ambiguity(NamedTuple):
    title: str
    language: str
    words: str  # spaced
    brackets: str  # as in a link
    names: tuple[str, str]

    @property
    def rivals(self) -> Rivals:
        return RIVALS.codec.read(self.brackets)

    @property
    def button(self) -> Button:
        text = self.words.replace(" ", "") if self.language == CHINESE else self.words.replace(" .", ".")
        cuts = self.words if self.language == CHINESE else ""
        plain = defaults(View.second_text, View.starts, View.sentence, View.phrase)
        return Button(self.title, {**plain, View.text: text, View.cuts: cuts, RIVALS: self.rivals}, quiet=True)


_EXAMPLES = (
    Ambiguity(
        msg("A garden path"),
        ENGLISH,
        "The horse raced past the barn fell .",  # English
        "NP:0-2,VP:2-7;NP:0-2,NP:0-6",
        (msg("“raced” is the main verb"), msg("the horse that was raced")),
    ),
    Ambiguity(
        msg("An ambiguous attachment"),
        ENGLISH,
        "I saw the man with the telescope .",  # English
        "NP:2-4;NP:2-4,NP:2-7",
        (msg("I used the telescope"), msg("the man had the telescope")),
    ),
    Ambiguity(
        msg("A sentence with two meanings"),
        CHINESE,
        "咬 死 了 猎人 的 狗 。",
        "VP:0-6,NP:3-4,NP:3-6;VP:0-4,NP:3-4",
        (msg("the dog was killed"), msg("the hunter was killed")),
    ),
)


def example_of(sentence: Run) -> Ambiguity | None:
    return next((each for each in _EXAMPLES if tuple(each.words.split()) == sentence.words), None)


def menu(run: Run, view: View) -> Group:
    buttons = [each.button for each in _EXAMPLES if language_of(run.model) in (None, each.language)]
    return Group("ambiguities", buttons, msg("Two readings"), "alt_route")
