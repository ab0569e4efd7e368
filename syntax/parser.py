"""A trained parser: reads a model's residual stream and gives labelled trees."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ..analysis.words import pooling_matrix
from ..language import msg
from ..model import native
from ..model.catalogue import BERT
from ..model.checkpoint import damaged, read_tensors
from ..model.encoding import Encoding
from ..model.errors import InputError, LoadError, TooLongError
from ..model.lazy import lazy
from ..model.model import Model
from ..model.runner import pad, run_batch
from ..model.trace import Trace
from .chart import LabelledSpan, marginals, ranked_trees, span_index, span_list, surest_trees
from .network import ParserConfig, SpanNetwork, case_ids
from .tree import Bracket, Tree

MAX_WORDS = 250  # the chart's cost grows with the cube of this
FORMAT_VERSION = 1
MANIFEST, WEIGHTS = native.PARSER_MANIFEST, native.PARSER_WEIGHTS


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


def build_tree(config: ParserConfig, words: Sequence[str], tags: Iterable[int], spans: Iterable[LabelledSpan]) -> Tree:
    brackets = (Bracket(part, start, end) for label, start, end in spans for part in config.labels[label].split("+"))
    return Tree.of(words, (config.tags[tag] for tag in tags), brackets)


@dataclass(frozen=True, eq=False)
class Parse:
    """One sentence's span scores, and all that follows from them."""

    config: ParserConfig
    words: tuple[str, ...]
    scores: Tensor  # [span, label]
    tag_ids: tuple[int, ...]

    @lazy
    def _spans(self) -> list[LabelledSpan]:
        return surest_trees(self._marginals[0], torch.tensor([len(self.words)]), self.config.labels)[0]

    @lazy
    def tree(self) -> Tree:
        """The tree with the fewest expected bracket errors."""
        return build_tree(self.config, self.words, self.tag_ids, self._spans)

    @property
    def probability(self) -> float:
        """That of `tree` as a whole."""
        score = sum(
            self.scores[span_index(start, end, len(self.words)), label].double() for label, start, end in self._spans
        )
        return float((score - self._marginals[1][0]).exp())

    @property
    def nbytes(self) -> int:
        return 3 * self.scores.nbytes  # with the marginals, in double precision

    @lazy
    def _marginals(self) -> tuple[Tensor, Tensor]:
        return marginals(self.scores[None].double(), torch.tensor([len(self.words)]))

    def confidence(self, bracket: tuple[str, int, int]) -> float:
        """The probability that the tree has this bracket."""
        return float(bracket_probability(self._marginals[0], self.config, Bracket(*bracket), len(self.words)))

    def span_chart(self) -> tuple[Tensor, Tensor]:
        """[first word, last word]: the probability that the span is a phrase, and its likeliest label."""
        length, probabilities = len(self.words), self._marginals[0][0]
        starts, ends = span_list(length)
        chart = torch.full((length, length), torch.nan, dtype=torch.float64)
        labels = torch.zeros((length, length), dtype=torch.long)
        chart[starts, ends - 1], labels[starts, ends - 1] = probabilities.sum(-1), probabilities.argmax(-1)
        return chart, labels

    def ranked(self, count: int = 5) -> list[tuple[Tree, float]]:
        """The most probable trees with their probabilities, best first."""
        total = self._marginals[1][0]
        found = ranked_trees(self.scores, len(self.words), count)
        return [
            (build_tree(self.config, self.words, self.tag_ids, spans), float((s - total).exp())) for s, spans in found
        ]


def bracket_probability(probabilities: Tensor, config: ParserConfig, bracket: Bracket, length: int) -> Tensor:
    """Sum the marginals [batch, span, label] of every chain of labels that holds the bracket's."""
    if not 0 <= bracket.start < bracket.end <= length:
        raise InputError(
            msg(
                "Words {start} to {end} aren't a span of this {length}-word sentence.",
                start=bracket.start,
                end=bracket.end,
                length=length,
            )
        )
    chains = [index for index, chain in enumerate(config.labels) if bracket.label in chain.split("+")]
    if not chains:
        raise InputError(msg("The parser has no label {label}.", label=repr(bracket.label)))
    return probabilities[:, span_index(bracket.start, bracket.end, length), chains].sum(-1)


@dataclass(frozen=True, eq=False)
class Parser:
    network: SpanNetwork
    probes: Sequence[SpanNetwork] = ()  # small parsers, one on each block's output
    notes: Mapping[str, Any] | None = None  # what training measured

    def score(
        self, words: Tensor, sentences: Sequence[Sequence[str]], probe: int | None = None
    ) -> tuple[Tensor, Tensor]:
        network = self.network if probe is None else self.probes[probe]
        lengths = torch.tensor([len(sentence) for sentence in sentences])
        return network(words.float().cpu(), case_ids(sentences), lengths)

    @torch.inference_mode()
    def parse(self, trace: Trace, probe: int | None = None) -> Parse:
        """Parse the words of a trace, whatever experiment it ran under."""
        config = (self.network if probe is None else self.probes[probe]).config
        states = torch.cat([trace[name] for name in layer_hooks(config.layers)], dim=-1)
        scores, tags = self.score(pool_words(states[None], [trace.encodings["blocks"]]), [trace.words], probe)
        return Parse(config, tuple(trace.words), scores[0], tuple(tags[0].argmax(-1).tolist()))

    @torch.inference_mode()
    def trees(self, words: Tensor, sentences: Sequence[Sequence[str]], probe: int | None = None) -> list[Tree]:
        """The best trees for a batch of word vectors."""
        scores, tags = self.score(words, sentences, probe)
        lengths = torch.tensor([len(sentence) for sentence in sentences])
        found = surest_trees(marginals(scores.double(), lengths)[0], lengths, self.network.config.labels)
        rows = zip(sentences, tags.argmax(-1).tolist(), found, strict=True)
        return [build_tree(self.network.config, sentence, ids[: len(sentence)], spans) for sentence, ids, spans in rows]

    def parts(self) -> native.Parts:
        networks = torch.nn.ModuleList([self.network, *self.probes])
        config = asdict(self.network.config)
        probes = [{"layers": probe.config.layers, "d_span": probe.config.d_span} for probe in self.probes]
        values = {"format_version": FORMAT_VERSION, "config": config, "probes": probes, "notes": self.notes or {}}
        return {WEIGHTS: native.half_precision(networks.state_dict()), MANIFEST: values}


def parser_folder(model: Model) -> Path | None:
    return model.folder or (native.ASSETS / "bert-parser" if model.name == BERT else None)


def find_parser(model: Model) -> Parser | None:
    folder = parser_folder(model)
    if folder is None or not (folder / MANIFEST).exists():
        return None
    parser = _read_parser(folder, (folder / MANIFEST).stat().st_mtime_ns)
    configs = [network.config for network in (parser.network, *parser.probes)]
    if any(each.d_model != model.config.d_model or max(each.layers) >= model.config.n_layers for each in configs):
        raise LoadError(
            msg(
                "{path} is another model's parser: it reads layers that this model doesn't have.",
                path=folder / MANIFEST,
            )
        )
    return parser


def require_parser(model: Model) -> Parser:
    parser = find_parser(model)
    if parser is None:
        raise InputError(
            msg(
                "{model} has no trained parser. Use the bundled model or {bert}, or the attention method.",
                model=model.name,
                bert=BERT,
            )
        )
    return parser


@lru_cache(maxsize=4)
def _read_parser(folder: Path, _modified: int) -> Parser:
    manifest = native.read_versioned(folder / MANIFEST, FORMAT_VERSION)
    tensors = read_tensors(folder / WEIGHTS)
    try:
        settings = [manifest["config"], *(manifest["config"] | probe for probe in manifest["probes"])]
        configs = [
            ParserConfig(**s | {name: tuple(s[name]) for name in ("layers", "labels", "tags")}) for s in settings
        ]
        networks = [SpanNetwork(config).eval().requires_grad_(False) for config in configs]
        torch.nn.ModuleList(networks).load_state_dict(tensors)
    except (KeyError, TypeError, RuntimeError) as error:
        raise damaged(folder / MANIFEST, error) from None
    return Parser(networks[0], networks[1:], manifest.get("notes"))


def as_sentence(trace: Trace) -> Trace:
    """A trace's text as one sentence of treebank words, under the same experiment and hooks."""
    model, text = trace.model, " ".join(trace.words)
    words = model.inputs.cutting_as(text if model.tokenizer.segmenter else "").tokenizer.words_of(text)
    encoding = encode_sentence(model, words)  # refuses a sentence over the limit
    # A pretrained model's tokens can straddle treebank words, as "didn" does; then it must read them split.
    # It must also read curly quotes as straight ones.
    same = words == trace.words and encoding.ids == trace.token_ids
    return trace if same else model.tracer.trace({"blocks": encoding}, trace.experiment, trace.hooks)


def parse(trace: Trace) -> Parse:
    """Parse a trace's text as one sentence, under the same experiment and hooks."""
    return require_parser(trace.model).parse(as_sentence(trace))
