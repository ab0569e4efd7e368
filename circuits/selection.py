"""Choosing edges by their scores."""

import torch
from torch import Tensor

from .graph import Graph


def ranked_edges(graph: Graph, scores: Tensor) -> Tensor:
    """Order all the edges, by their places in the flattened table, so that every start of the order is a circuit.

    An edge does nothing unless kept edges lead to it from the input, and from it to the output. So it is ranked by
    the weakest edge of the best path that it lies on. That is the order in which edges would join if one kept ever
    more of the strongest, and dropped those that lead nowhere.
    """
    strength = scores.abs() * graph.edges
    index = {node: at for at, node in enumerate(graph.nodes)}
    owners = torch.tensor([index[node] for node, _ in graph.ports])
    into_node = strength.new_zeros(len(index), len(graph.senders))
    into_node.scatter_reduce_(0, owners[:, None].expand_as(strength), strength, "amax")
    from_input, to_output = torch.zeros(len(index)), torch.zeros(len(index))
    from_input[0] = to_output[-1] = torch.inf
    for node in range(1, len(index)):
        from_input[node] = into_node[node].minimum(from_input[:-1]).max()
    for node in reversed(range(len(index) - 1)):
        to_output[node] = into_node[:, node].minimum(to_output).max()
    weakest = strength.minimum(from_input[:-1]).minimum(to_output[owners, None])
    places = graph.edges.flatten().nonzero()[:, 0]
    for key in strength, weakest:
        places = places[key.flatten()[places].argsort(descending=True, stable=True)]
    return places


def random_edges(graph: Graph, seed: int = 0) -> Tensor:
    places = graph.edges.flatten().nonzero()[:, 0]
    return places[torch.randperm(len(places), generator=torch.Generator().manual_seed(seed))]
