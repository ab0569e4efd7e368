"""Phrases derived from dependencies."""

import random
import re
from collections import Counter
from itertools import combinations

import pytest

from headscope import HeadscopeError
from headscope.syntax.dependencies import Dependencies, read_conllu
from headscope.syntax.derivation import derive_tree, projective_heads

RELATIONS = "nsubj obj obl case mark cc conj punct det amod advmod cop aux advcl parataxis compound dep".split()
TAGS = "NOUN VERB ADJ ADV ADP PRON NUM PUNCT PART".split()


def derived(text):
    """Each word is form/tag/head/relation. The result has no tags."""
    words, tags, heads, relations = zip(*(word.split("/") for word in text.split()), strict=True)
    tree = derive_tree(Dependencies(words, tuple(int(head) - 1 for head in heads), relations, tags))
    return tree.fold(words.__getitem__, lambda bracket, children: f"[{bracket.label} {' '.join(children)}]")[0]


@pytest.mark.parametrize(
    ("sentence", "tree"),
    [
        (
            "我/PRON/4/nsubj 在/ADP/3/case 学校/NOUN/4/obl 看/VERB/0/root 书/NOUN/4/obj 。/PUNCT/4/punct",
            "[S [NP 我] [VP [PP 在 [NP 学校]] 看 [NP 书]] 。]",
        ),
        (
            "她/PRON/2/nsubj 写/VERB/4/acl:relcl 的/SCONJ/2/mark:rel 书/NOUN/7/nsubj 也/SCONJ/7/mark 很/ADV/7/advmod 好/ADJ/0/root",
            "[S [NP [SBAR [S [NP 她] [VP 写]] 的] 书] [VP 也 [ADJP 很 好]]]",
        ),
        (
            "但/SCONJ/3/mark 它/PRON/3/nsubj 位/VERB/0/root 于/VERB/3/mark 北京/PROPN/3/obj 。/PUNCT/3/punct",
            "[S 但 [NP 它] [VP 位 于 [NP 北京]] 。]",
        ),
        (
            "She/PRON/4/nsubj is/AUX/4/cop a/DET/4/det nurse/NOUN/0/root",
            "[S [NP She] [VP is [NP a nurse]]]",
        ),
        (
            "We/PRON/2/nsubj came/VERB/0/root and/CCONJ/4/cc sat/VERB/2/conj",
            "[S [NP We] [VP [VP came] [CONJP and [VP sat]]]]",
        ),
        (
            "We/PRON/2/nsubj came/VERB/0/root and/CCONJ/5/cc she/PRON/5/nsubj left/VERB/2/conj",
            "[S [S [NP We] [VP came]] [CONJP and [S [NP she] [VP left]]]]",
        ),
        (
            "猫/NOUN/5/nsubj が/PART/1/case 魚/NOUN/5/obj を/PART/3/case 食べる/VERB/0/root",
            "[S [NP [NP 猫] が] [VP [NP [NP 魚] を] 食べる]]",
        ),
    ],
)
def test_trees_look_as_a_class_draws_them(sentence, tree):
    assert derived(sentence) == tree


def subtree(heads, head):
    return {head}.union(*(subtree(heads, word) for word, its in enumerate(heads) if its == head))


@pytest.mark.parametrize("seed", range(5))
def test_any_dependencies_give_a_tree_that_has_every_subtree(seed):
    chance = random.Random(seed)
    for _ in range(60):
        count = chance.randint(1, 12)
        order, heads = chance.sample(range(count), count), [-1] * count
        for at in range(1, count):
            heads[order[at]] = chance.choice(order[:at])
        relations, tags = (tuple(chance.choices(names, k=count)) for names in (RELATIONS, TAGS))
        tree = derive_tree(Dependencies(tuple("w" * count), tuple(heads), relations, tags))
        spans = {bracket[1:] for bracket in tree.brackets}
        assert not any(a < c < b < d for (a, b), (c, d) in combinations(sorted(spans), 2))
        lifted = projective_heads(heads)
        for words in (subtree(lifted, head) for head in range(count)):
            assert len(words) == max(words) + 1 - min(words)
            assert len(words) == 1 or (min(words), max(words) + 1) in spans
        if all(len(words) == max(words) + 1 - min(words) for words in (subtree(heads, at) for at in range(count))):
            assert lifted == heads


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (["1 a a NOUN _ _ 2 dep", "2 b b NOUN _ _ 1 dep"], "head 0"),
        (["1 a a NOUN _ _ 2 dep", "2 b b NOUN _ _ 1 dep", "3 c c VERB _ _ 0 root"], "circle"),
        (["1 a a _ _ _ 0 root"], "UPOS"),
    ],
)
def test_what_is_no_tree_is_refused(rows, cause):
    (sentence,) = read_conllu([re.sub(" ", "\t", row) for row in rows], Counter())
    with pytest.raises(HeadscopeError, match=cause):
        derive_tree(sentence)
