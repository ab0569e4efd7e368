"""A small English to Chinese grammar. Time and place follow the verb in English, and come before it in Chinese."""

from random import Random


def _pairs(text: str) -> list[tuple[str, str]]:
    return [(english, chinese) for english, chinese in (pair.split(":") for pair in text.split())]


_PEOPLE = _pairs("I:我 you:你 we:我们 they:他们")
_NOUNS = _pairs("teachers:老师 students:学生 children:孩子 doctors:医生")
_KINDS = _pairs("young:年轻的 happy:快乐的 busy:忙碌的")
_DEEDS = [
    (_pairs("eat:吃 cook:做 buy:买"), _pairs("rice:米饭 noodles:面条 fish:鱼 dumplings:饺子")),
    (_pairs("drink:喝 buy:买"), _pairs("tea:茶 coffee:咖啡 milk:牛奶")),
    (_pairs("read:读 write:写 buy:买"), _pairs("books:书 poems:诗 novels:小说")),
]
_MEETINGS = _pairs("help:帮助 meet:见")  # who does it to whom shows only in the order of the words
_WARMTH = _pairs("hot:热 cold:冷")
_PLACES = _pairs("home:家 school:学校 work:单位")
_CITIES = _pairs("Beijing:北京 Shanghai:上海")
_TIMES = _pairs("today:今天 tomorrow:明天 tonight:今晚 now:现在")
_AT, _IN, _STOP = _pairs("at:在 in:在 .:。")
_ALL = [*_PEOPLE, *_NOUNS, *_KINDS, *(each for deed in _DEEDS for part in deed for each in part), *_WARMTH, *_MEETINGS]
_ALL += [_AT, _IN, *_PLACES, *_CITIES, *_TIMES, _STOP]
ENGLISH, CHINESE = (list(dict.fromkeys(words)) for words in zip(*_ALL, strict=True))


def sentence(random: Random) -> tuple[list[str], list[str], list[int]]:
    """The English words, the Chinese ones, and which English word each of those translates."""

    def maybe(*words: tuple[str, str], chance: float = 0.5) -> list[tuple[str, str]]:
        return list(words) if random.random() < chance else []

    choose, kind = random.choice, random.randrange(len(_DEEDS))
    subject = maybe(choose(_PEOPLE), chance=0.4) or [*maybe(choose(_KINDS)), choose(_NOUNS)]
    verbs, things = _DEEDS[kind]
    deed = [choose(verbs), *maybe(choose(_WARMTH), chance=0.3 if kind < 2 else 0), choose(things)]
    deed = maybe(choose(_MEETINGS), choose([each for each in _NOUNS if each not in subject]), chance=0.35) or deed
    place = maybe(*choose([(_AT, choose(_PLACES)), (_IN, choose(_CITIES))]), chance=0.7)
    time, stop = maybe(choose(_TIMES), chance=0.7), maybe(_STOP)
    english, chinese = [*subject, *deed, *place, *time, *stop], [*subject, *time, *place, *deed, *stop]
    return [word for word, _ in english], [word for _, word in chinese], list(map(english.index, chinese))
