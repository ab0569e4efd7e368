"""Cutting Chinese, and other scripts that are written without spaces, into words. docs/languages.md gives the scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import regex

CJK = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
_UNSPACED = rf"[{CJK}\p{{Line_Break=Complex_Context}}]"  # the last are Thai, Lao, Khmer and Burmese
RUN = regex.compile(rf"{_UNSPACED}+(?:[ \u3000]+{_UNSPACED}+)*", regex.V1)  # from one punctuation mark to the next
_SPACE_WITHIN = regex.compile(rf"(?<={_UNSPACED}) +(?={_UNSPACED})", regex.V1)
_MARK = r"[\u3001-\u303f\uff01-\uff65]"  # full-width punctuation
_CHINESE = regex.compile(r"\p{Han}+")


@dataclass(frozen=True)
class Segmenter:
    corrected: str = ""  # a text with spaces between its words, which decides wherever it has the same run

    def cut(self, runs: Sequence[str]) -> list[list[str]]:
        """Cut the runs of one text into words, leaving out their spaces."""
        typed = [run.split() for run in runs]
        found = typed if _is_spaced_throughout(typed) else list(map(_cut_past_spaces, runs))
        unused = RUN.findall(self.corrected)  # each serves once, so that two like runs can be cut in two ways
        for at, run in enumerate(runs):
            if correction := next((each for each in unused if _unspaced(each) == _unspaced(run)), None):
                unused.remove(correction)
                found[at] = correction.split()
        return found


def places(words: Sequence[str], run: str, start: int) -> Iterator[tuple[int, int]]:
    """Find a run's words in the text, in which the run begins at `start`."""
    characters = [at for at, character in enumerate(run, start) if not character.isspace()]
    count = 0
    for word in words:
        yield characters[count], characters[count + len(word) - 1] + 1
        count += len(word)


def without_stray_spaces(word: str) -> str:
    return _SPACE_WITHIN.sub("", word)


def is_unspaced(text: str) -> bool:
    """Tell whether any of a text is in such a script, where advice about spaces makes no sense."""
    return bool(regex.search(f"{_UNSPACED}|{_MARK}", text, regex.V1))


def closed_up(text: str) -> str:
    """Take out the spaces that joining words or tokens has put into such a script."""
    return regex.sub(f"(?<={_UNSPACED}|{_MARK}) | (?={_UNSPACED}|{_MARK})", "", text, flags=regex.V1)


def runs_in(text: str) -> set[str]:
    return set(map(_unspaced, RUN.findall(text)))


def _unspaced(run: str) -> str:
    return "".join(run.split())


def _is_spaced_throughout(typed: Sequence[Sequence[str]]) -> bool:
    """Tell whether the writer has made several cuts, and more than are left for the dictionary to make."""
    made = sum(len(groups) - 1 for groups in typed)
    return made > 1 and made > sum(len(_by_dictionary(group)) - 1 for groups in typed for group in groups)


def _cut_past_spaces(run: str) -> list[str]:
    """A full-width space is set on purpose, as after a heading, so only the plain one can be stray."""
    return [word for part in run.replace(" ", "").split() for word in _by_dictionary(part)]


def _by_dictionary(text: str) -> list[str]:
    """Each library is imported when it is first needed, since its dictionary takes memory."""
    if _CHINESE.fullmatch(text):
        import rjieba

        return rjieba.cut(text)
    from icu4py.breakers import WordBreaker

    return list(WordBreaker(text, "und"))
