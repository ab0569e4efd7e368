"""From treebanks to a folder that `headscope.load` opens."""

import random
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from ...model import native
from ...model.config import Config
from ...model.devices import choose_device, within_gpu_memory
from ...model.errors import InputError
from ...model.loading import load
from ...model.model import Model
from ...model.origins import TREES, Taught, seeded_heads
from ...model.reading import read_lines
from ...model.sites import Head
from ...model.tokenizing.by_word import WordTokenizer
from ...model.training.workspace import Workspace
from ...model.transformer import Transformer
from ...model.words import split_words
from ..network import ParserConfig, SpanNetwork
from ..parser import MAX_WORDS, Parser, require_parser
from ..penn import read_trees
from ..scoring import Score
from ..tree import Tree
from ..treebank import describe_dropped
from .examples import inventory, to_examples
from .frozen import blend, kept_word_vectors, train_on_vectors, word_vectors
from .passages import Passage, runs, words_of
from .scratch import train_encoder
from .taught_heads import HeadTargets
from .teacher import Sentence, Teaching, teach, unlabelled
from .tidy import tidy
from .vocabulary import piece_features, train_vocabulary

MAX_TRAINING_WORDS = 70
_PROBE_SENTENCES = 6000
_PROBE_EPOCHS = 2
N_HEADS = 8


@dataclass(frozen=True)
class Recipe:
    treebanks: tuple[Path, ...]
    dev: tuple[Path, ...] = ()  # scored once at the end; nothing is chosen by it
    base: str | None = None  # a pretrained model to put a head on; without it, a new encoder is trained
    embeddings: str | None = None  # a pretrained model to start a new encoder's embeddings from
    teachers: tuple[str, ...] = ()  # models with parsers
    texts: tuple[Path, ...] = ()  # for them to label
    taught_sentences: int | None = None
    taught_heads: tuple[tuple[Head, Taught], ...] = ()
    layers: int = 6
    width: int = 256
    vocabulary: int = 24000
    epochs: int = 6
    seed: int = 0
    device: str = "auto"
    bfloat16: bool = False  # for matrix products; the weights stay in float32


@within_gpu_memory()
def train(recipe: Recipe, output: Path, workspace: Workspace) -> Parser:
    """Run every stage that the workspace doesn't already hold, and write the model to `output`."""
    trees = _within([tidy(tree) for tree in _read(recipe.treebanks)], MAX_TRAINING_WORDS, "training")
    dev = _within(_read(recipe.dev), MAX_WORDS, "dev") if recipe.dev else []
    # Autocast's cache would go on serving the weights of the first step.
    with torch.autocast(choose_device(recipe.device).type, torch.bfloat16, recipe.bfloat16, cache_enabled=False):
        text = list(dict.fromkeys(_sentences(recipe.texts)))
        teachers = [load(name, device=recipe.device) for name in recipe.teachers]
        teaching = Teaching([], *inventory(trees))
        if teachers:
            known = {tree.words for tree in (*trees, *dev)}
            teaching = teach(
                teachers, unlabelled(teachers, text, known, recipe.seed)[: recipe.taught_sentences], workspace
            )
        if recipe.base:
            model = load(recipe.base, device=recipe.device)
            parser = Parser(_train_head(recipe, model, _fitting(model, trees), teaching, teachers, workspace))
            parts = native.pointer_parts(str(Path(model.name).resolve()) if Path(model.name).is_dir() else model.name)
        else:
            model, parser, parts = _train_new(recipe, trees, text, teaching, workspace)
    parser = replace(parser, notes=measure(model, parser, _fitting(model, dev)) if dev else None)
    native.save_folder(output, parts | parser.parts())
    return parser


def _read(paths: Sequence[Path]) -> list[Tree]:
    trees = []
    for path in paths:
        dropped: Counter[str] = Counter()
        try:
            found = list(read_trees(read_lines(path), dropped))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        if not found:
            raise InputError(f"{path} has no Penn trees.")
        if dropped:
            print(f"{path}: {describe_dropped(dropped)}", file=sys.stderr)
        trees += found
    return trees


def _within(trees: list[Tree], limit: int, purpose: str) -> list[Tree]:
    kept = [tree for tree in trees if 0 < len(tree.words) <= limit]
    if not kept:
        raise InputError(f"Every {purpose} tree is over the limit of {limit} words.")
    print(f"{len(kept)} {purpose} trees; {len(trees) - len(kept)} over {limit} words left out", file=sys.stderr)
    return kept


def _fitting(model: Model, items: Sequence[Any]) -> list[Any]:
    kept = [item for item in items if len(model.tokenizer.encode_words(item.words)) <= model.token_limit]
    if len(kept) < len(items):
        print(f"{len(items) - len(kept)} sentences over {model.token_limit} tokens left out", file=sys.stderr)
    return kept


def _train_head(
    recipe: Recipe, model: Model, trees: list[Tree], teaching: Teaching, teachers: Sequence[Model], workspace: Workspace
) -> SpanNetwork:
    depth = model.config.n_layers
    layers = tuple(sorted({max(depth * twelfths // 12 - 1, 0) for twelfths in (5, 7, 9)}))  # where syntax is clearest
    config = ParserConfig(layers, model.config.d_model, teaching.labels, teaching.tags, d_reader=448)
    taught = _fitting(model, teaching.examples)
    examples = to_examples(trees, config.labels, config.tags) + taught
    # Apart, each may be in the workspace already, from the training of a teacher and from its labelling.
    vectors = kept_word_vectors(model, [tree.words for tree in trees], layers, workspace)
    vectors += kept_word_vectors(model, [example.words for example in taught], layers, workspace)
    # A teacher that is itself a head on this model is also the best place to start from.
    heads = (require_parser(teacher).network for teacher in teachers if teacher.config == model.config)
    start = next((head for head in heads if head.config == config), None)
    checkpoint = workspace.path("head", recipe, trees, [example.words for example in taught])
    network = train_on_vectors(config, vectors, examples, recipe.epochs, recipe.seed, checkpoint, start)
    if not taught:
        return network
    gold = len(trees)
    polishing = workspace.path("polish", checkpoint.name)
    return blend(
        network, train_on_vectors(config, vectors[:gold], examples[:gold], 1, recipe.seed + 1, polishing, network)
    )


def _train_new(
    recipe: Recipe, trees: list[Tree], text: Sequence[Sentence], teaching: Teaching, workspace: Workspace
) -> tuple[Model, Parser, native.Parts]:
    taught, labels, tags = teaching
    gold = to_examples(trees, labels, tags)
    tokenizer = WordTokenizer(train_vocabulary([*(tree.words for tree in trees), *text], recipe.vocabulary))
    features = piece_features(tokenizer, load(recipe.embeddings, device="cpu") if recipe.embeddings else None)
    width = recipe.width
    torch.manual_seed(recipe.seed)
    network = Transformer(Config(len(features), width, recipe.layers, N_HEADS, width // N_HEADS, 2 * width, 512))
    model = Model("new", network.to(choose_device(recipe.device)), tokenizer, tokenizer)
    config = ParserConfig((recipe.layers - 1,), width, labels, tags)
    checkpoint = workspace.path("encoder", recipe, trees, text)

    def fitting(passages: Iterable[Passage]) -> list[Passage]:
        return [each for each in passages if len(tokenizer.encode_words(words_of(each))) <= model.token_limit]

    # A treebank's passages are real ones, in which a pronoun or a repeated word has something to find.
    real = fitting([*zip(gold), *runs(gold)[::2]])
    passages = real + fitting([*zip(taught), *runs(taught)[::10]])
    taught_heads = dict(recipe.taught_heads)
    seeded, targets = seeded_heads(recipe.layers, taught_heads), HeadTargets(taught_heads, passages, labels, tags)
    for name in {how.teacher for how in taught_heads.values()} - {TREES}:
        targets.consult(load(name, device=recipe.device), range(len(real)), workspace)
    spans = train_encoder(model, features, config, passages, seeded, targets, recipe.epochs, recipe.seed, checkpoint)
    parts = native.encoder_parts(network, tokenizer, {**seeded, **taught_heads})

    network.half().float().eval().requires_grad_(False)  # probes and scores then see the weights as saved
    sample = _fitting(model, random.Random(recipe.seed).sample(gold, min(len(gold), _PROBE_SENTENCES)))
    vectors = word_vectors(model, [example.words for example in sample], range(recipe.layers))
    probes = []
    for layer in range(recipe.layers):
        read = [rows[:, layer * width : (layer + 1) * width] for rows in vectors]
        probe = replace(config, layers=(layer,), d_span=64)
        probes.append(
            train_on_vectors(
                probe, read, sample, _PROBE_EPOCHS, recipe.seed, workspace.path(f"probe{layer}", checkpoint.name)
            )
        )
    return model, Parser(spans, probes), parts


def _sentences(paths: Sequence[Path]) -> Iterator[Sentence]:
    for path in paths:
        for line in read_lines(path):
            if words := tuple(line[start:end] for start, end in split_words(line)):
                yield words


def measure(model: Model, parser: Parser, dev: Sequence[Tree]) -> dict[str, Any]:
    """Labelled F1 on the dev trees, for the parser and for each probe."""
    scores = []
    for probe, network in [(None, parser.network), *enumerate(parser.probes)]:
        score = Score()
        for tree, rows in zip(
            dev, word_vectors(model, [tree.words for tree in dev], network.config.layers), strict=True
        ):
            score.add(tree, parser.trees(rows[None], [tree.words], probe)[0])
        scores.append(round(score.labelled_f1, 1))
    return {"dev_trees": len(dev), "f1": scores[0], "probe_f1": scores[1:]}
