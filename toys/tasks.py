"""The three tasks. Lengths and offsets vary in each, so that position alone can't solve it."""

from collections.abc import Callable, Sequence
from random import Random
from string import ascii_lowercase, ascii_uppercase
from typing import Literal, NamedTuple

from ..language import msg, msg_in
from ..model.tokenizing.tokenizer import Tokenizer
from ..model.tokenizing.word_list import END, START, WordListTokenizer
from . import grammar

NO_TAG = "·"
_NAMES = ascii_lowercase[:6]


class Answer(NamedTuple):
    position: int  # in the last stack, where the start token counts
    word: str
    source: int  # the token that holds what is needed, among the keys of the task's attention


class Example(NamedTuple):
    words: Sequence[str]
    answers: Sequence[Answer]
    target: Sequence[str] = ()


class Task(NamedTuple):
    title: str
    meaning: str
    architecture: Literal["encoder", "decoder", "encoder-decoder"]
    make: Callable[[Random], Example]
    words: Sequence[str]
    answers: Sequence[str]  # the target's words, or the tags
    site: str  # where the head that solves it forms
    looks: str  # at what, as a noun phrase
    samples: Sequence[str]
    most_steps: int
    steps_between: int  # snapshots
    sample_target: str | None = None  # of the first sample


def _translation(random: Random) -> Example:
    english, chinese, sources = grammar.sentence(random)
    written = zip([*chinese, END], [*sources, len(english)], strict=True)
    return Example(english, [Answer(at, *each) for at, each in enumerate(written)], chinese)


def _repetition(random: Random) -> Example:
    before, length, between = random.randint(0, 4), random.randint(4, 9), random.randint(0, 4)
    once = random.sample(ascii_uppercase, before + length + between)
    # The first token of the repeat comes as a surprise, and each later one can be looked up.
    answers = [Answer(len(once) + at, once[before + at], before + at + 1) for at in range(1, length)]
    return Example([*once, *once[before : before + length]], answers)


def _brackets(random: Random) -> Example:
    words: list[str] = []
    still_open: list[Answer] = []
    answers, unused = [], random.sample(_NAMES, random.randint(2, len(_NAMES)))
    while unused or still_open:
        at = len(words) + 1
        if unused and (not still_open or random.random() < 0.55):
            still_open.append(Answer(at, unused.pop(), at))
            words.append(f"({still_open[-1].word}")
        else:
            answers.append(still_open.pop()._replace(position=at))
            words.append(")")
    return Example(words, answers)


_SPECIAL = [START, END]
TASKS = {
    "translate": Task(
        msg_in("task", "Translate"),
        msg(
            "The 2017 encoder-decoder learns to translate a little English into Chinese. Time and place must move before the verb."
        ),
        "encoder-decoder",
        _translation,
        [*_SPECIAL, *grammar.ENGLISH],
        [*_SPECIAL, *grammar.CHINESE],
        "cross",
        msg("the word that is being translated"),
        (
            "We eat noodles at school today.",  # English: the toy's input
            "Busy doctors drink hot coffee in Beijing now.",  # English
            "Teachers help students tonight.",  # English
        ),
        400,
        10,
        "我们今天在学校吃面条。",
    ),
    "induction": Task(
        msg("Repeat a pattern"),
        msg(
            "A decoder reads random letters. Then a stretch of them starts to repeat, and it must go on with that stretch."
        ),
        "decoder",
        _repetition,
        [*_SPECIAL, *ascii_uppercase],
        [*_SPECIAL, *ascii_uppercase],
        "self",
        msg("what followed the same letter before"),
        ("Q M A T R K B X A T R K", "D W H S Z L D W H S"),
        1500,
        50,
    ),
    "brackets": Task(
        msg("Match brackets"),
        msg(
            "An encoder reads nested brackets, and each opening bracket has a name. At each closing bracket it must name the one that it closes."
        ),
        "encoder",
        _brackets,
        [*_SPECIAL, *(f"({name}" for name in _NAMES), ")"],
        [NO_TAG, *_NAMES],
        "self",
        msg("the matching opening bracket"),
        ("(a (b (c ) (d ) ) (e ) )", "(f ) (b (a ) )"),
        1500,
        50,
    ),
}


def task_of(tokenizer: Tokenizer) -> Task | None:
    """By its words, so that a toy's folder is known too."""
    words = tokenizer.words if isinstance(tokenizer, WordListTokenizer) else None
    return next((task for task in TASKS.values() if tuple(task.words) == words), None)
