"""Which words of a gold tree are punctuation, and so don't count in a score."""

import regex

# In English trees only EVALB's five tags are, so that scores can be compared with published ones.
_EVALB_TAGS = {",", ":", "``", "''", "."}
_OTHER_ENGLISH_TAGS = set(
    """-LRB- -RRB- # $ ADD AFX CC CD DT EX FW GW HYPH IN JJ JJR JJS LS MD NFP NN NNP NNPS NNS PDT POS PRP PRP$
    RB RBR RBS RP SYM TO UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB XX""".split()
)
_TAG = regex.compile(r"(?i)PU|PUNCT?|PONCT|PNT|INTERP|\$[.,(\[]")
_MARKS = regex.compile(r"(?V1)[[\p{P}`]--[%‰&@#§*/]]+")  # those seven are read aloud


def is_punctuation(word: str, tag: str) -> bool:
    if tag in _EVALB_TAGS or tag in _OTHER_ENGLISH_TAGS:
        return tag in _EVALB_TAGS
    return bool(_TAG.fullmatch(tag) or _MARKS.fullmatch(word))
