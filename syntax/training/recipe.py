"""From treebanks to a folder that `headscope.load` opens."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import torch

from ...model import native
from ...model.config import Config
from ...model.devices import choose_device, within_gpu_memory
from ...model.errors import InputError
from ...model.loading import load
from ...model.lora_writing import adapter_parts, check_tunable
from ...model.model import Model
from ...model.origins import TREES, Taught, seeded_heads
from ...model.reading import read_lines
from ...model.segmentation import Segmenter, is_unspaced
from ...model.sites import Head
from ...model.tokenizing.by_word import WordTokenizer
from ...model.training.workspace import Workspace
from ...model.transformer import Transformer
from ...model.words import split_words
from ..network import ParserConfig, SpanNetwork
from ..parser import MAX_WORDS, Parser, require_parser
from ..tree import Tree
from .examples import inventory, to_examples
from .frozen import blend, kept_word_vectors, train_on_vectors
from .passages import Passage, runs, words_of
from .probes import labelled_f1, measure, train_probes, with_random_weights
from .scratch import train_encoder
from .taught_heads import HeadTargets
from .teacher import Sentence, Teaching, teach, unlabelled
from .tidy import tidy
from .treebanks import read_treebanks, within
from .tuning import Tuned, merged, polished, taken_apart, tune, tuned_layers
from .vocabulary import piece_features, train_vocabulary

MAX_TRAINING_WORDS = 70
_TUNED_SPAN_WIDTH = 256
N_HEADS = 8


@dataclass(frozen=True)
class Recipe:
    treebanks: tuple[Path, ...]
    dev: tuple[Path, ...] = ()  # scored once at the end; nothing is chosen by it
    base: str | None = None  # a pretrained model to train a parser on; without it, a new encoder is trained
    method: Literal["head", "tune", "probes"] = "head"  # what is trained on the base, beside a probe for each layer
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
    read, derived = read_treebanks([*recipe.treebanks, *recipe.dev])
    trees = within([tidy(tree) for path in recipe.treebanks for tree in read[path]], MAX_TRAINING_WORDS, "training")
    dev = within([tree for path in recipe.dev for tree in read[path]], MAX_WORDS, "dev") if recipe.dev else []
    segment = 2 * sum(is_unspaced("".join(tree.words)) for tree in trees) > len(trees)
    if recipe.base and recipe.method == "tune":
        check_tunable(recipe.base)
    with _precision(recipe):
        text = list(dict.fromkeys(_sentences(recipe.texts, Segmenter() if segment else None)))
        teachers = [_teacher(name, recipe, derived) for name in recipe.teachers]
        teaching = Teaching([], *inventory(trees))
        if teachers:
            known = {tree.words for tree in (*trees, *dev)}
            teaching = teach(
                teachers, unlabelled(teachers, text, known, recipe.seed)[: recipe.taught_sentences], workspace
            )
        network: SpanNetwork | None = None
        if not recipe.base:
            model, network, parts = _train_new(recipe, trees, text, teaching, workspace)
            trees = _fitting(model, trees)
        else:
            model = load(recipe.base, device=recipe.device)
            model.config.require("insides")  # the probes' control builds its layers anew
            trees = _fitting(model, trees)
            base = str(Path(model.name).resolve()) if Path(model.name).is_dir() else model.name
            parts = native.pointer_parts(base, segment=segment)
            if recipe.method == "head":
                network = _train_head(recipe, model, trees, teaching, teachers, workspace)
            elif recipe.method == "tune":
                factors, network = _tune(recipe, model, trees, teaching, teachers, workspace)
                model, parts = merged(model, factors), adapter_parts(base, factors, segment=segment)

    # Past the block that a tuned parser reads, the stream is nobody's work.
    depth = network.config.layers[0] + 1 if network and recipe.method == "tune" else model.config.n_layers
    probes = train_probes(model, depth, trees, recipe.seed, workspace)
    parser = Parser(network, probes, None, derived) if network else Parser.of_probes(probes, None, derived)
    if dev := _fitting(model, dev):
        untrained = with_random_weights(model, recipe.seed)
        control = labelled_f1(untrained, train_probes(untrained, depth, trees, recipe.seed, workspace), dev, workspace)
        parser = replace(parser, notes=measure(model, parser, dev, workspace) | {"control_f1": control})
    native.save_folder(output, parts | parser.parts())
    return parser


def _teacher(name: str, recipe: Recipe, derived: bool) -> Model:
    teacher = load(name, device=recipe.device)
    if require_parser(teacher).derived != derived:
        source = "Penn trees" if derived else "dependencies"
        raise InputError(f"The teacher {name} learnt from {source}, so its phrases differ from these treebanks'.")
    return teacher


def _precision(recipe: Recipe) -> torch.autocast:
    device = choose_device(recipe.device).type
    # Elsewhere bfloat16 is emulated: slower than float32, and torch's LSTM has no kernel for it.
    is_native = device != "cpu" or torch.ops.mkldnn._is_mkldnn_bf16_supported()
    if recipe.bfloat16 and not is_native:
        print("This processor has no bfloat16, so training stays in float32.", file=sys.stderr)
    # Autocast's cache would go on serving the weights of the first step.
    return torch.autocast(device, torch.bfloat16, recipe.bfloat16 and is_native, cache_enabled=False)


def _fitting(model: Model, items: Sequence[Any]) -> list[Any]:
    kept = [item for item in items if len(model.tokenizer.encode_words(item.words)) <= model.token_limit]
    if len(kept) < len(items):
        print(f"{len(items) - len(kept)} sentences over {model.token_limit} tokens left out", file=sys.stderr)
    return kept


def _teacher_like(model: Model, config: ParserConfig, teachers: Sequence[Model]) -> Model | None:
    """Find a teacher that is this kind of parser on this model, since it is the best place to start from."""
    for teacher in teachers:
        is_same_kind = require_parser(teacher).network.config == config
        if is_same_kind and torch.equal(teacher.network.token_table, model.network.token_table):
            return teacher
    return None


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
    teacher = _teacher_like(model, config, teachers)
    start = require_parser(teacher).network if teacher else None
    checkpoint = workspace.path("head", recipe, trees, [example.words for example in taught])
    network = train_on_vectors(config, vectors, examples, recipe.epochs, recipe.seed, checkpoint, start)
    if not taught:
        return network
    gold = len(trees)
    polishing = workspace.path("polish", checkpoint.name)
    return blend(
        network, train_on_vectors(config, vectors[:gold], examples[:gold], 1, recipe.seed + 1, polishing, network)
    )


def _tune(
    recipe: Recipe, model: Model, trees: list[Tree], teaching: Teaching, teachers: Sequence[Model], workspace: Workspace
) -> Tuned:
    top = tuned_layers(model.config.n_layers)[-1]
    config = ParserConfig((top,), model.config.d_model, teaching.labels, teaching.tags, _TUNED_SPAN_WIDTH)
    examples = to_examples(trees, config.labels, config.tags) + _fitting(model, teaching.examples)
    checkpoint = workspace.path("adapter", recipe, trees, [example.words for example in examples])
    teacher = _teacher_like(model, config, teachers)
    start = taken_apart(teacher, model) if teacher else None
    tuned = tune(model, config, examples, recipe.epochs, recipe.seed, checkpoint, start)
    if not teaching.examples:
        return tuned
    return polished(model, tuned, examples[: len(trees)], recipe.seed + 1, workspace.path("polish", checkpoint.name))


def _train_new(
    recipe: Recipe, trees: list[Tree], text: Sequence[Sentence], teaching: Teaching, workspace: Workspace
) -> tuple[Model, SpanNetwork, native.Parts]:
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
    return model, spans, parts


def _sentences(paths: Sequence[Path], segmenter: Segmenter | None) -> Iterator[Sentence]:
    for path in paths:
        for line in read_lines(path):
            if words := tuple(line[start:end] for start, end in split_words(line, segmenter=segmenter)):
                yield words
