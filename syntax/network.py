"""The layers that turn a Transformer's word vectors into span and tag scores."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from .chart import span_list

CASES = 4


@dataclass(frozen=True)
class ParserConfig:
    layers: tuple[int, ...]  # the blocks whose outputs are read, side by side
    d_model: int
    labels: tuple[str, ...]  # a chain of brackets over the same words is one label, such as "S+VP"
    tags: tuple[str, ...]
    d_span: int = 128
    d_reader: int = 0  # width of the BiLSTM that reads a frozen model; 0 for none
    d_probe: int = 0  # the width that a probe narrows the stream to, which keeps it small; 0 for none

    @property
    def phrase_labels(self) -> set[str]:
        return {label for chain in self.labels for label in chain.split("+")}

    def stored(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value or name != "d_probe"}

    @classmethod
    def from_stored(cls, values: Mapping[str, Any]) -> "ParserConfig":
        return cls(**{**values, **{name: tuple(values[name]) for name in ("layers", "labels", "tags")}})


def case_of(word: str) -> int:
    """Uncased models lose capitals, which mark names."""
    return 0 if not word[0].isalpha() else 1 if word[0].islower() else 2 if not word[1:].isupper() else 3


def case_ids(sentences: Sequence[Sequence[str]]) -> Tensor:
    return nn.utils.rnn.pad_sequence([torch.tensor([0, *map(case_of, words), 0]) for words in sentences], True)


class Reader(nn.Module):
    """A two-layer BiLSTM, which does the parsing that a frozen model can't be trained to do."""

    def __init__(self, d_input: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(d_input, 384)
        self.case = nn.Embedding(CASES, 384)
        nn.init.zeros_(self.case.weight)
        self.lstm = nn.LSTM(384, width // 2, num_layers=2, bidirectional=True, batch_first=True, dropout=0.25)
        self.dropout = nn.Dropout(0.25)

    def forward(self, words: Tensor, cases: Tensor, lengths: Tensor) -> Tensor:
        x = self.dropout(self.project(words) + self.case(cases))
        if bool((lengths == lengths[0]).all()):  # packing is several times slower on a CPU
            return self.dropout(self.lstm(x)[0])
        packed = pack_padded_sequence(x, lengths + 2, batch_first=True, enforce_sorted=False)
        return self.dropout(pad_packed_sequence(self.lstm(packed)[0], batch_first=True)[0])


class SpanNetwork(nn.Module):
    """Scores a span from the two gaps at its edges; a gap is the pair of words on either side of it."""

    def __init__(self, config: ParserConfig) -> None:
        super().__init__()
        self.config = config
        d_input = config.d_model * len(config.layers)
        width = config.d_reader or config.d_probe or d_input
        # A pre-norm model's stream grows from layer to layer, and is huge at the first token.
        self.narrow = (
            nn.Sequential(nn.LayerNorm(d_input), nn.Linear(d_input, width)) if config.d_probe else nn.Identity()
        )
        self.reader = Reader(d_input, width) if config.d_reader else None
        self.edges = nn.Linear(2 * width, 4 * config.d_span)
        self.label = nn.Linear(config.d_span, len(config.labels))
        self.tag = nn.Linear(width, len(config.tags))
        nn.init.constant_(self.label.bias, -4.0)  # most spans are no phrase

    def forward(self, words: Tensor, cases: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """From [batch, word + 2, width], with an edge vector at each end, to [batch, span, label] and [batch, word, tag]."""
        x = self.reader(words, cases, lengths) if self.reader else self.narrow(words)
        opens, closes, query, key = self.edges(torch.cat([x[:, :-1], x[:, 1:]], dim=-1)).chunk(4, dim=-1)
        starts, ends = (index.to(x.device) for index in span_list(x.shape[1] - 2))
        labels = self.label((opens.index_select(1, starts) + closes.index_select(1, ends)).relu_())
        matching = (query @ key.transpose(1, 2))[
            :, starts, ends
        ] * self.config.d_span**-0.5  # do the edges belong together?
        return labels.float() + matching[..., None], self.tag(x[:, 1:-1]).float()  # a chart needs the precision
