"""Parts of speech for Chinese words, from jieba's dictionary and a few rules that mend its commonest faults."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import regex

# A tag of jieba's goes by its first letter, unless it is listed whole.
_TAGS = {
    "noun": "n s t j g q",
    "verb": "v i l zg",
    "adjective": "a b z",
    "adverb": "d",
    "pronoun": "r",
    "number": "m",
    "measure": "mq",
    "preposition": "p",
    "localizer": "f",
    "conjunction": "c",
    "particle": "u y k",
}
# The dictionary has one tag for each word, and for these it isn't the usual one.
_WORDS = {
    "verb": "可以 以为 不是 而是 同意 认为 成为 作为 位于 出来 过来 下来 下去 起来",
    "adjective": "多 少 高兴 安静 新鲜 不少 很多 许多",
    "adverb": "很 较 更 挺 总 总是 正在 正 十分 一起 大多 很少 千万 真 一定 还是 有点 有点儿 仍 仅 未 亦 则 共",
    "pronoun": "您 大家 其 此 该 各 每 某 其他 所有 任何",
    "preposition": "往 朝 把 被 将 自 由于 随着",
    "localizer": "上 下 中 里 内 外 前 后 时 以外",
    "particle": "啊 呀 吧 吗 呢 啦 之 所",
}
_OF_TAG = {tag: name for name, tags in _TAGS.items() for tag in tags.split()}
_OF_WORD = {word: name for name, words in _WORDS.items() for word in words.split()}

_POINTER = r"[这那哪每各某该]"
_NUMERAL = r"第?[\d〇零一二两三四五六七八九十百千万亿几半][\d.,〇零一二两三四五六七八九十百千万亿几多余]*"
_MEASURE = (
    r"公[里斤尺顷]|[厘毫千]米|分钟|小时|世纪|"
    r"[个位名只条张本件把辆架艘台部座间所家棵朵片块颗粒根支枝头匹群双对副套串束封篇首幅场次遍趟回下顿阵种类项份层"
    r"杯碗瓶盆袋勺盒箱句段道门节届批些点口顶盏枚股声步年月日号天周岁秒米斤吨元度倍]"
)
_COUNTED = regex.compile(rf"({_POINTER})?({_NUMERAL})?(?P<measure>{_MEASURE})?")
_ENDS_IN_COUNT = regex.compile(rf"(?r)(?:{_POINTER}|{_NUMERAL})\Z")
_ENDS_IN_PARTICLE = regex.compile(r"(.+)([了着过得的地])")
_WORDLIKE = regex.compile(r"[\p{L}\p{N}]")


def _parts(word: str, tag: str, previous: str) -> list[tuple[str, str]]:
    """Cut one of jieba's words where its class changes: 一本 is a number and a measure word."""
    if not _WORDLIKE.search(word):
        return [(word, "punctuation")]
    counted = _COUNTED.fullmatch(word)
    is_bare = counted is not None and word == counted["measure"]
    if (is_bare or tag == "q") and _ENDS_IN_COUNT.search(previous):  # 把 and 家 measure only after such as 三 or 这
        return [(word, "measure")]
    if word == "本书" and _ENDS_IN_COUNT.search(previous):  # the dictionary takes it for "this book"
        return [("本", "measure"), ("书", "noun")]
    if counted and not is_bare and word not in _OF_WORD:
        names = "pronoun", "number", "measure"
        return [(part, name) for part, name in zip(counted.groups(), names, strict=True) if part]
    if word in _OF_WORD:
        return [(word, _OF_WORD[word])]
    if tag[0] in "uz" and (ended := _ENDS_IN_PARTICLE.fullmatch(word)):
        return [(ended[1], "verb" if tag[0] == "u" else "adjective"), (ended[2], "particle")]
    return [(word, _OF_TAG.get(tag) or _OF_TAG.get(tag[0], "other"))]


def _by_character(text: str) -> Iterator[str]:
    import rjieba  # here, since loading its dictionary takes a moment

    previous = ""
    for word, tag in rjieba.tag(text):
        for part, name in _parts(word, tag, previous):
            yield from [name] * len(part)
        previous = word


def chinese_classes(words: Sequence[str]) -> list[str]:
    """Name each word's class, however the text was cut. It is that of the word's last character, particles aside."""
    found = list(_by_character("".join(words)))
    spans = pairwise(accumulate(map(len, words), initial=0))
    return [_main_class(found[start:end]) for start, end in spans]


def _main_class(classes: Sequence[str]) -> str:
    main = [name for name in classes if name not in ("particle", "punctuation")] or classes
    return main[-1] if main else "other"
