"""The chart algorithms against listing every tree, and tree induction against its recursive definition."""

from itertools import combinations, pairwise, product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from headscope.syntax import chart
from headscope.syntax.induction import distances, right_branching, tree_from_gaps, with_bias

LABELS = 2


def every_tree(start, end, top=True):
    """Each as a tuple of (label, start, end)."""
    if end - start == 1:
        insides = [()]
    else:
        cuts = (each for count in range(1, end - start) for each in combinations(range(start + 1, end), count))
        children = (product(*(every_tree(a, b, False) for a, b in pairwise([start, *each, end]))) for each in cuts)
        insides = [sum(choice, ()) for choices in children for choice in choices]
    bare = [()] * (end - start == 1 and not top)
    return bare + [((label, start, end), *inside) for label in range(LABELS) for inside in insides]


@given(st.integers(1, 4), st.integers(0, 10**6))
def test_the_chart_agrees_with_brute_force(length, seed):
    scores = 2 * torch.randn(
        length * (length + 1) // 2, LABELS, generator=torch.Generator().manual_seed(seed), dtype=torch.float64
    )
    table, trees, lengths = scores.tolist(), every_tree(0, length), torch.tensor([length])
    totals = torch.tensor(
        [sum(table[chart.span_index(a, b, length)][label] for label, a, b in tree) for tree in trees],
        dtype=torch.float64,
    )
    order = totals.argsort(descending=True)[:6].tolist()

    assert set(chart.best_trees(scores[None], lengths)[0]) == set(trees[order[0]])
    ranked = chart.ranked_trees(scores, length, 6)
    assert [set(spans) for _, spans in ranked] == [set(trees[index]) for index in order]
    assert [score for score, _ in ranked] == pytest.approx(totals[order].tolist())

    probabilities, log_total = chart.marginals(scores[None], lengths)
    assert float(log_total) == pytest.approx(float(totals.logsumexp(0)))
    expected = [[0.0] * LABELS for _ in table]
    for tree, probability in zip(trees, totals.softmax(0).tolist(), strict=True):
        for label, start, end in tree:
            expected[chart.span_index(start, end, length)][label] += probability
    torch.testing.assert_close(probabilities[0], torch.tensor(expected, dtype=torch.float64))


@given(st.lists(st.integers(1, 9), min_size=2, max_size=4), st.integers(0, 10**6))
def test_padding_changes_nothing(lengths, seed):
    longest = max(lengths)
    scores = torch.randn(len(lengths), longest * (longest + 1) // 2, 3, generator=torch.Generator().manual_seed(seed))
    together, totals = (
        chart.best_trees(scores, torch.tensor(lengths)),
        chart.log_partition(scores, torch.tensor(lengths)),
    )
    for row, length in enumerate(lengths):
        alone = scores[row, chart.span_index(*chart.span_list(length), longest)][None]
        assert chart.best_trees(alone, torch.tensor([length])) == [together[row]]
        torch.testing.assert_close(chart.log_partition(alone, torch.tensor([length]))[0], totals[row])


@pytest.mark.parametrize(
    ("chances", "expected"),
    [({"NP": 0.49}, None), ({"NP": 0.51}, "NP"), ({"NP": 0.3, "S+NP": 0.3}, "NP"), ({"S+NP": 0.51}, "S+NP")],
)
def test_the_surest_tree_has_a_bracket_only_if_it_is_likelier_than_not(chances, expected):
    labels = ["S", "NP", "S+NP"]
    probabilities = torch.zeros(1, 6, len(labels))
    probabilities[0, chart.span_index(0, 3, 3), 0] = 1
    for label, chance in chances.items():
        probabilities[0, chart.span_index(0, 2, 3), labels.index(label)] = chance
    (spans,) = chart.surest_trees(probabilities, torch.tensor([3]), labels)
    found = {(start, end): labels[label] for label, start, end in spans}
    assert found.get((0, 2)) == expected


def split_recursively(gaps, start, end):
    if end - start < 2:
        return set()
    cut = max(range(start, end - 1), key=gaps.__getitem__) + 1
    return {(start, end)} | split_recursively(gaps, start, cut) | split_recursively(gaps, cut, end)


@given(st.lists(st.integers(0, 5), min_size=1, max_size=12))
def test_induction_splits_at_the_largest_gap(gaps):
    tree = tree_from_gaps(["w"] * (len(gaps) + 1), torch.tensor(gaps, dtype=torch.float))
    assert {(start, end) for _, start, end in tree.brackets} == split_recursively(gaps, 0, len(gaps) + 1)


def test_distance_bias_and_baseline():
    rows = torch.tensor([[1.0, 0.0], [0.0, 1.0], [0.5, 0.5]])
    assert distances(rows).tolist() == pytest.approx([1, (1 - 0.5**0.5) ** 0.5])
    assert with_bias(torch.tensor([1.0, 2.0, 3.0]), 1.5).tolist() == [4.0, 3.5, 3.0]
    assert str(right_branching("abc")) == "(TOP (X (XX a) (X (XX b) (XX c))))"
