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
    """Take so many of `ranked_edges` in turn, each with what joins it to the input and the output, if all that fits."""
    senders, receivers = (order % len(graph.senders)).tolist(), graph.owners[order // len(graph.senders)].tolist()
    best_into = {node: rank for rank, node in reversed(list(enumerate(receivers)))}
    best_from = {node: rank for rank, node in reversed(list(enumerate(senders)))}
    joined = {0, len(graph.nodes) - 1}
    kept: dict[int, None] = {}
    for rank in range(len(order)):
        if len(kept) == count:
            break
        path = [rank]
        while senders[path[0]] not in joined and senders[path[0]] in best_into:
            path.insert(0, best_into[senders[path[0]]])
        while receivers[path[-1]] not in joined and receivers[path[-1]] in best_from:
            path.append(best_from[receivers[path[-1]]])
        if len(kept) + len(path) <= count:
            kept |= dict.fromkeys(path)
            joined |= {senders[each] for each in path} | {receivers[each] for each in path}
    if len(kept) < count:  # no whole path is short enough
        kept |= dict.fromkeys(range(len(order)))
    return order[list(kept)[:count]]


def random_edges(graph: Graph, seed: int = 0) -> Tensor:
    places = graph.edges.flatten().nonzero()[:, 0]
    return places[torch.randperm(len(places), generator=torch.Generator().manual_seed(seed))]
