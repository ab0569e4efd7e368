"""A model's senders and receivers, their names, and which can feed which.

The parts write to the stream in stages: the input, then each layer's heads, then its feed-forward. Every table of
edges is [receiver, sender], with both in the order of a run.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..analysis.composition import PARTS
from ..language import msg
from ..model.config import Config
from ..model.errors import InputError
from ..model.lazy import lazy

INPUT, OUTPUT = "input", "output"


class Node(NamedTuple):
    """A head, or a layer's feed-forward. The input lies at layer -1, and the output one past the last."""

    layer: int
    head: int | None = None

    @property
    def stage(self) -> int:
        return 2 * self.layer + (2 if self.head is None else 1)


class Edge(NamedTuple):
    sender: str  # "input", "3.7" or "mlp 3"
    receiver: str  # "3.7 q", "3.7 k", "3.7 v", "mlp 3" or "output"
    score: float


@dataclass(frozen=True)
class Graph:
    config: Config
    depth: int  # the layers that the measure can feel

    @classmethod
    def whole(cls, config: Config) -> "Graph":
        config.require("insides")
        return cls(config, config.n_layers)

    @lazy
    def nodes(self) -> list[Node]:
        """The senders, and then the output."""
        in_layer = [*range(self.config.n_heads), None]
        return [Node(-1), *(Node(layer, head) for layer in range(self.depth) for head in in_layer), Node(self.depth)]

    def name(self, node: Node) -> str:
        if node.head is not None:
            return f"{node.layer}.{node.head}"
        return INPUT if node.layer < 0 else OUTPUT if node.layer == self.depth else f"mlp {node.layer}"

    @lazy
    def by_name(self) -> dict[str, Node]:
        return {self.name(node): node for node in self.nodes}

    @lazy
    def senders(self) -> list[str]:
        return [self.name(node) for node in self.nodes[:-1]]

    @lazy
    def ports(self) -> list[tuple[Node, str]]:
        """Each receiver's node, and for a head which of its three inputs it is."""
        ports = []
        for layer in range(self.depth):
            ports += [(Node(layer, head), part) for part in PARTS for head in range(self.config.n_heads)]
            ports.append((Node(layer), ""))
        return [*ports, (self.nodes[-1], "")]

    @lazy
    def owners(self) -> Tensor:
        """[receiver]: its node's place in `nodes`."""
        index = {node: at for at, node in enumerate(self.nodes)}
        return torch.tensor([index[node] for node, _ in self.ports])

    @lazy
    def receivers(self) -> list[str]:
        return [f"{self.name(node)} {part}".strip() for node, part in self.ports]

    @staticmethod
    def port_of(receiver: str) -> tuple[str, str]:
        """Split a receiver's name into its node's and, for a head, its input's."""
        name, _, part = receiver.rpartition(" ")
        return (name, part) if part in PARTS else (receiver, "")

    def receiver_index(self, name: str) -> int:
        spelt = " ".join(str(name).lower().split())
        if spelt not in self.receivers:
            raise InputError(
                msg(
                    "There is no receiver {name}. Write “0.1 q”, “0.1 k”, “0.1 v”, “mlp 0” or “output”, with a layer up to {layer} and a head up to {head}.",
                    name=repr(name),
                    layer=self.depth - 1,
                    head=self.config.n_heads - 1,
                )
            )
        return self.receivers.index(spelt)

    def senders_before(self, stage: int) -> int:
        layers, after_heads = divmod(stage - 1, 2)
        return 1 + layers * (self.config.n_heads + 1) + after_heads * self.config.n_heads if stage else 0

    def senders_at(self, stage: int) -> slice:
        return slice(self.senders_before(stage), self.senders_before(stage + 1))

    def receivers_at(self, stage: int) -> slice:
        layer, is_feed_forward = divmod(stage - 1, 2)
        start, of_heads = layer * (3 * self.config.n_heads + 1), 3 * self.config.n_heads
        return slice(start + of_heads, start + of_heads + 1) if is_feed_forward else slice(start, start + of_heads)

    def stages_read(self, stage: int) -> int:
        """Count the stages that feed this one. In a parallel block, the feed-forward doesn't see its own heads."""
        is_beside_heads = self.config.norm_placement == "parallel" and stage % 2 == 0
        return min(stage - is_beside_heads, 2 * self.depth + 1)

    @lazy
    def edges(self) -> Tensor:
        """[receiver, sender]: whether there is an edge."""
        counts = torch.tensor([self.senders_before(self.stages_read(node.stage)) for node, _ in self.ports])
        return torch.arange(len(self.senders)) < counts[:, None]

    @lazy
    def edge_count(self) -> int:
        return int(self.edges.sum())

    def keeping(self, places: Tensor) -> Tensor:
        """[receiver, sender]: true at these places of the flattened table."""
        kept = torch.zeros(self.edges.numel(), dtype=torch.bool)
        kept[places] = True
        return kept.view_as(self.edges)

    def place(self, sender: str, receiver: str) -> int:
        return self.receiver_index(receiver) * len(self.senders) + self.senders.index(sender)

    def places(self, edges: Iterable[Edge]) -> Tensor:
        return torch.tensor([self.place(sender, receiver) for sender, receiver, _ in edges], dtype=torch.long)

    def named(self, places: Tensor, scores: Tensor) -> list[Edge]:
        """Give the edges at these places, strongest first."""
        cells = (divmod(place, len(self.senders)) for place in places.tolist())
        edges = (Edge(self.senders[column], self.receivers[row], float(scores[row, column])) for row, column in cells)
        return sorted(edges, key=lambda edge: -abs(edge.score))
