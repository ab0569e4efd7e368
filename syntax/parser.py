"""A trained parser: reads a model's residual stream and gives labelled trees."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..analysis.words import pooling_matrix
from ..language import msg
from ..model import native
from ..model.catalogue import BERT, BUNDLED, GPT2, PARSER_EN
from ..model.checkpoint import damaged, read_tensors
from ..model.encoding import Encoding
from ..model.errors import InputError, LoadError, TooLongError
from ..model.experiment import Experiment
from ..model.model import Model
from ..model.runner import pad, run_batch
from ..model.trace import Trace
from .chart import marginals, surest_trees
from .network import ParserConfig, SpanNetwork, case_ids
from .parse import Parse, build_tree
from .tree import Tree

MAX_WORDS = 250  # the chart's cost grows with the cube of this
FORMAT_VERSION = 1
# The English parsers' folders in assets. They were all scored on the same trees.
ENGLISH_FOLDERS = {BUNDLED: "bundled", BERT: "bert-parser", GPT2: "gpt2-probes", PARSER_EN: PARSER_EN}


def encode_sentence(model: Model, words: Sequence[str]) -> Encoding:
    if len(words) > MAX_WORDS:
        raise TooLongError(
            msg("The sentence has {count} words; the limit for trees is {most}.", count=len(words), most=MAX_WORDS)
        )
    return model.inputs.encode_words(words)


def layer_hooks(layers: Iterable[int]) -> list[str]:
    return [f"blocks.{layer}.hook_resid_post" for layer in layers]


def pool_words(states: Tensor, encodings: Sequence[Encoding]) -> Tensor:
    """Average each word's pieces, and put the first and last token at the ends: [batch, word + 2, width]."""
    pooling = torch.zeros(len(encodings), max(len(each.words) for each in encodings) + 2, states.shape[1])
    for matrix, encoding in zip(pooling, encodings, strict=True):
        ranges = [(0, 1), *((word.start, word.end) for word in encoding.words), (len(encoding) - 1, len(encoding))]
        matrix[: len(ranges)] = pooling_matrix(ranges, states.shape[1], mean=True)
    return pooling.to(states) @ states


def read_words(model: Model, encodings: Sequence[Encoding], layers: Sequence[int]) -> Tensor:
    """Run the model as far as the last of `layers`, and return their outputs by word."""
    kept = run_batch(model.network, pad(model.network, encodings), layer_hooks(layers))
    return pool_words(torch.cat([kept[name] for name in layer_hooks(layers)], dim=-1), encodings)


@dataclass(frozen=True, eq=False)
class Parser:
    network: SpanNetwork
    probes: Sequence[SpanNetwork] = ()  # small parsers, one on each block's output
    notes: Mapping[str, Any] | None = None  # what training measured
    derived: bool = False  # it learnt from phrases that were derived from dependencies

    @classmethod
    def of_probes(cls, probes: Sequence[SpanNetwork], notes: Mapping[str, Any] | None, derived: bool) -> Parser:
        """Give a model that has only probes its trees from the middle one."""
        return cls(probes[(len(probes) - 1) // 2], probes, notes, derived)

    @property
    def is_probe(self) -> bool:
        return self.network in self.probes

    @property
    def note_on_probe(self) -> str:
        note = msg(
            "This model has no full parser, so its trees come from the probe on layer {layer}.", layer=self.last_layer
        )
        return note if self.is_probe else ""

    @property
    def last_layer(self) -> int:
        return max(self.network.config.layers)

    @property
    def note_on_last_layer(self) -> str:
        return msg(
            "The parser reads the output of layer {layer}, so nothing in a later layer can change its trees.",
            layer=self.last_layer,
        )

    def note_on_reach(self, experiment: Experiment) -> str:
        """Say so if an experiment switches off something that comes too late to matter."""
        return self.note_on_last_layer if any(part.layer > self.last_layer for part in experiment.replaced) else ""

    def reader(self, probe: int | None) -> SpanNetwork:
        if probe is None:
            return self.network
        if not self.probes:
            raise InputError(
                msg("This model's parser has no probe on each layer. `headscope train --base` makes them.")
            )
        if not isinstance(probe, int) or not 0 <= probe < len(self.probes):
            raise InputError(
                msg(
                    "There are probes on layers 0 to {last}, and none on {layer}.",
                    last=len(self.probes) - 1,
                    layer=repr(probe),
                )
            )
        return self.probes[probe]

    def score(
        self, words: Tensor, sentences: Sequence[Sequence[str]], probe: int | None = None
    ) -> tuple[Tensor, Tensor]:
        lengths = torch.tensor([len(sentence) for sentence in sentences])
        return self.reader(probe)(words.float().cpu(), case_ids(sentences), lengths)

    @torch.inference_mode()
    def parse(self, trace: Trace, probe: int | None = None) -> Parse:
        """Parse the words of a trace, whatever experiment it ran under."""
        config = self.reader(probe).config
        states = torch.cat([trace[name] for name in layer_hooks(config.layers)], dim=-1)
        scores, tags = self.score(pool_words(states[None], [trace.encodings["blocks"]]), [trace.words], probe)
        return Parse(config, tuple(trace.words), scores[0], tuple(tags[0].argmax(-1).tolist()))

    @torch.inference_mode()
    def trees(self, words: Tensor, sentences: Sequence[Sequence[str]], probe: int | None = None) -> list[Tree]:
        """The best trees for a batch of word vectors."""
        scores, tags = self.score(words, sentences, probe)
        config, lengths = self.reader(probe).config, torch.tensor([len(sentence) for sentence in sentences])
        found = surest_trees(marginals(scores.double(), lengths)[0], lengths, config.labels)
        rows = zip(sentences, tags.argmax(-1).tolist(), found, strict=True)
        return [build_tree(config, sentence, ids[: len(sentence)], spans) for sentence, ids, spans in rows]

    def parts(self) -> native.Parts:
        """The parser and its probes each have two files, and either pair may be absent."""
        parts: native.Parts = {}
        shared = {"format_version": FORMAT_VERSION, "derived": self.derived, "notes": self.notes or {}}
        if not self.is_probe:
            parts[native.PARSER_WEIGHTS] = native.half_precision(torch.nn.ModuleList([self.network]).state_dict())
            parts[native.PARSER_MANIFEST] = shared | {"config": self.network.config.stored(), "probes": []}
        if self.probes:
            parts[native.PROBES_WEIGHTS] = native.half_precision(torch.nn.ModuleList(self.probes).state_dict())
            others = [{"layers": probe.config.layers} for probe in self.probes[1:]]
            parts[native.PROBES_MANIFEST] = shared | {"config": self.probes[0].config.stored(), "probes": others}
        return parts


def parser_folder(model: Model) -> Path | None:
    return model.folder or (native.ASSETS / ENGLISH_FOLDERS[model.name] if model.name in (BERT, GPT2) else None)


def find_parser(model: Model) -> Parser | None:
    folder = parser_folder(model)
    manifests = [folder / name for name in (native.PARSER_MANIFEST, native.PROBES_MANIFEST)] if folder else []
    found = [path for path in manifests if path.exists()]
    if not found:
        return None
    parser = _read_parser(*((path, path.stat().st_mtime_ns) for path in found))
    configs = [network.config for network in (parser.network, *parser.probes)]
    if any(each.d_model != model.config.d_model or max(each.layers) >= model.config.n_layers for each in configs):
        raise LoadError(
            msg("{path} is another model's parser: it reads layers that this model doesn't have.", path=found[0])
        )
    return parser


def note_on_unread_layers(model: Model) -> str:
    parser = find_parser(model)
    return parser.note_on_last_layer if parser and parser.last_layer < model.config.n_layers - 1 else ""


def require_parser(model: Model) -> Parser:
    parser = find_parser(model)
    if parser is None:
        raise InputError(
            msg(
                "{model} has no trained parser. Use the bundled model or {parser}, or the attention method.",
                model=model.name,
                parser=PARSER_EN,
            )
        )
    return parser


@lru_cache(maxsize=8)
def _read_parser(*versions: tuple[Path, int]) -> Parser:
    """Read the networks of these manifests. Their times of change are here only to key the cache."""
    networks: list[SpanNetwork] = []
    notes: dict[str, Any] = {}
    for path, _ in versions:
        manifest = native.read_versioned(path, FORMAT_VERSION)
        tensors = read_tensors(path.with_suffix(".safetensors"))
        try:
            settings = [manifest["config"], *(manifest["config"] | probe for probe in manifest["probes"])]
            read = [SpanNetwork(ParserConfig.from_stored(each)) for each in settings]
            torch.nn.ModuleList(read).eval().requires_grad_(False).load_state_dict(tensors)
            notes = {**manifest.get("notes", {}), **{name: value for name, value in notes.items() if value}}
        except (KeyError, TypeError, RuntimeError) as error:
            raise damaged(path, error) from None
        networks += read
    derived = bool(manifest.get("derived"))
    if versions[0][0].name == native.PROBES_MANIFEST:
        return Parser.of_probes(networks, notes, derived)
    return Parser(networks[0], networks[1:], notes, derived)


def as_sentence(trace: Trace) -> Trace:
    """A trace's text as one sentence of treebank words, under the same experiment and hooks."""
    model, text = trace.model, " ".join(trace.words)
    words = model.inputs.cutting_as(text if model.tokenizer.segmenter else "").tokenizer.words_of(text)
    encoding = encode_sentence(model, words)  # refuses a sentence over the limit
    # A pretrained model's tokens can straddle treebank words, as "didn" does; then it must read them split.
    # It must also read curly quotes as straight ones.
    same = words == trace.words and encoding.ids == trace.token_ids
    return trace if same else model.tracer.trace({"blocks": encoding}, trace.experiment, trace.hooks)


def parse(trace: Trace, layer: int | None = None) -> Parse:
    """Parse a trace's text as one sentence, under the same experiment and hooks. `layer` asks that layer's probe."""
    return require_parser(trace.model).parse(as_sentence(trace), layer)
