"""Telling English from the Latin words that a Chinese text rightly has."""

import re

from headscope.model.catalogue import CATALOGUE

# Names, formulas, formats and flags. Words in capitals, such as CSV and NP, always pass.
_KEPT = """
    Headscope Transformer Hugging Face Streamlit NumPy pickle LaTeX CoNLL Penn Kim Python Excel xlsx config json
    Hellinger Shift jieba English softmax Softmax logit logits ReLU RMSNorm sin cos exp log Log max tokens
"""
_WORD = re.compile(r"[A-Za-z]{3,}")
# A symbol or a hook's name, a link's parameter, a token that is watched, and a tree in brackets.
_NOTATION = re.compile(r"[\w.]*_[\w.]*|\w+=\w+|P\(\w+\)|log-sum-exp|\(S .*\)|[A-Za-z ]*\[NP .*\]", re.ASCII)
_VISIBLE_TEXT = """(root) => {
  const texts = [];
  const read = (node) => {
    if (node.nodeType === Node.TEXT_NODE && node.parentElement?.checkVisibility()) texts.push(node.nodeValue);
    if (node.matches?.("style, script, .katex, [data-testid=stIconMaterial], [role=img][translate=no]")) return;
    [...(node.shadowRoot?.childNodes ?? []), ...node.childNodes].forEach(read);
  };
  read(root);
  return texts;
}"""


def english_in(texts, given=()):
    """List the texts that have an English word which isn't among those of `given`, the user's or the model's own."""
    names = (f"{name} {re.sub('[ ][a-z]+', '', entry.title)}" for name, entry in CATALOGUE.items() if "/" in name)
    kept = set(_WORD.findall(" ".join([_KEPT, *names, *given])))

    def has_english(text):
        return any(not (word.isupper() or word in kept) for word in _WORD.findall(_NOTATION.sub(" ", text)))

    return set(filter(has_english, texts))


def english_in_browser(page):
    return english_in(page.locator("body").evaluate(_VISIBLE_TEXT))
