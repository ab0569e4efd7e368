"""Choosing edges by their scores."""

import torch
from torch import Tensor

from .graph import Graph


def ranked_edges(graph: Graph, scores: Tensor) -> Tensor:
    """Order all the edges, by their places in the flattened table.

    An edge does nothing unless kept edges lead to it from the input, and from it to the output. So it is ranked by
    the weakest edge of the best path that it lies on. That is the order in which edges would join if one kept ever
    more of the strongest, and dropped those that lead nowhere.
    """
    strength = scores.abs() * graph.edges
    count, owners = len(graph.nodes), graph.owners
    into_node = strength.new_zeros(count, len(graph.senders))
    into_node.scatter_reduce_(0, owners[:, None].expand_as(strength), strength, "amax")
    from_input, to_output = torch.zeros(count), torch.zeros(count)
    from_input[0] = to_output[-1] = torch.inf
    for node in range(1, count):
        from_input[node] = into_node[node].minimum(from_input[:-1]).max()
    for node in reversed(range(count - 1)):
        to_output[node] = into_node[:, node].minimum(to_output).max()
    weakest = strength.minimum(from_input[:-1]).minimum(to_output[owners, None])
    places = graph.edges.flatten().nonzero()[:, 0]
    for key in strength, weakest:
        places = places[key.flatten()[places].argsort(descending=True, stable=True)]
    return places


def best_edges(graph: Graph, order: Tensor, count: int) -> Tensor:
    """Take the first so many of `ranked_edges`. Where that cuts a path short, others take its edges' places."""
    senders, receivers = order % len(graph.senders), graph.owners[order // len(graph.senders)]
    first, last = torch.tensor([0]), torch.tensor([len(graph.nodes) - 1])

    def joins(kept: Tensor) -> Tensor:
        is_fed = torch.isin(senders, torch.cat([first, receivers[kept]]))
        return is_fed & torch.isin(receivers, torch.cat([last, senders[kept]]))

    kept = torch.arange(len(order)) < count
    while (kept & ~(alive := joins(kept))).any():
        kept &= alive
    preference = 2 * kept + alive if kept.any() else kept
    return order[preference.argsort(descending=True, stable=True)[:count]]


def random_edges(graph: Graph, seed: int = 0) -> Tensor:
    places = graph.edges.flatten().nonzero()[:, 0]
    return places[torch.randperm(len(places), generator=torch.Generator().manual_seed(seed))]
