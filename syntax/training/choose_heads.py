"""Choosing a model's default heads for induced trees. Prints an entry for assets/induction.json.

python -m headscope.syntax.training.choose_heads MODEL TREEBANK
"""

import json
import random
import sys
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from ...model.loading import load
from ...model.model import Model
from ...model.reading import read_lines
from ...model.sites import Head
from ..corpus import Analysed, process
from ..induction import Induction, distances, with_bias, word_attention
from ..survey import found_spans, gold_spans, sentence_f1
from ..tree import Tree
from ..treebank import read_trees
from .tidy import tidy

_SENTENCES, _MOST_WORDS, _HEADS = 600, 40, 8
_BIASES = (0.0, 0.25, 0.5, 1.0, 1.5)


def choose(model: Model, trees: Sequence[Tree]) -> Induction:
    """Add the head that most raises mean sentence F1, one at a time, then choose the bias."""

    def gaps_of(sentence: Analysed[Tree]) -> Tensor:
        return distances(word_attention(sentence.attention, sentence.encoding)).flatten(0, 1)

    read = process(model, trees, lambda tree: tree.words, gaps_of, attention_layers=model.config.n_layers)
    sample = [(tree, gold_spans(tree), gaps) for tree, gaps in read if isinstance(gaps, Tensor)]
    chosen: list[int] = []
    for _ in range(_HEADS):
        candidates = (sentence_f1(spans, found_spans(tree, gaps + gaps[chosen].sum(0))) for tree, spans, gaps in sample)
        scores = torch.stack(list(candidates)).mean(0)
        scores[chosen] = 0
        chosen.append(int(scores.argmax()))

    def total_f1(bias: float) -> float:
        means = ((tree, spans, with_bias(gaps[chosen].mean(0, keepdim=True), bias)) for tree, spans, gaps in sample)
        return sum(float(sentence_f1(spans, found_spans(tree, gaps))) for tree, spans, gaps in means)

    heads = model.config.n_heads
    return Induction(tuple(Head(index // heads, index % heads) for index in sorted(chosen)), max(_BIASES, key=total_f1))


def main(name: str, treebank: str) -> None:
    tidied = map(tidy, read_trees(read_lines(Path(treebank))))
    trees = [tree for tree in tidied if len(tree.words) <= _MOST_WORDS and gold_spans(tree)]
    heads, bias = choose(load(name), random.Random(0).sample(trees, min(len(trees), _SENTENCES)))
    print(json.dumps({name: {"heads": [head[:2] for head in heads], "bias": bias}}))


if __name__ == "__main__":
    main(*sys.argv[1:])
