"""Edges, their scores and circuits, against a slow and plain graph."""

from dataclasses import replace

import pytest
import torch

import headscope
from headscope import Experiment, HeadscopeError
from headscope.circuits.contrast import Contrast
from headscope.circuits.evaluation import evaluate
from headscope.circuits.graph import Graph
from headscope.circuits.paths import path_effects
from headscope.circuits.scoring import edge_scores
from headscope.circuits.selection import best_edges, ranked_edges
from headscope.model.config import Config

from plain_graph import plain_outputs, plain_run

# Post-norm, pre-norm, parallel, norms on outputs, on both sides, grouped keys, and each kind of q and k norm.
BLOCKS = ["bert", "gpt2", "neox", "olmo2", "gemma2", "qwen3", "modernbert"]


def runs(model, text="The cat sat on the mat", seed=0, experiment=None):
    """A text, the same with two other tokens, and a lead at its last token."""
    source = model.run(text, experiment=experiment)
    encoding, chance = source.encodings["blocks"], torch.Generator().manual_seed(seed)
    pieces = list(encoding.pieces)
    for at in 1, 3:
        pieces[at] = pieces[at]._replace(id=int(torch.randint(10, 60, (), generator=chance)))
    other = replace(encoding, pieces=tuple(pieces))
    into = model.tracer.trace({"blocks": other}, source.experiment)
    return source, into, headscope.token_measure(source, 11, 12, position=len(pieces) - 1)


@pytest.fixture(params=BLOCKS)
def exact(request, checkpoint):
    return headscope.load(checkpoint(request.param), device="cpu", dtype=torch.float64)


def value(measure, final):
    return measure.compute({"hook_final": final})[0]


def test_any_set_of_edges_gives_what_the_plain_graph_does(exact):
    source, into, measure = runs(exact, experiment=Experiment(heads=[(1, 2)]))
    contrast = Contrast.of_traces(source, into, measure)
    graph, others = contrast.graph, plain_outputs(into)
    some = graph.edges & (torch.rand(graph.edges.shape, generator=torch.Generator().manual_seed(1)) < 0.6)

    def carried(sender, receiver, own):
        return own if some[graph.receivers.index(receiver), graph.senders.index(sender)] else others[sender]

    wanted = [measure(source), measure(into), float(value(measure, plain_run(source, carried)[0]))]
    assert len({round(each, 6) for each in wanted}) == 3
    assert evaluate(contrast, [graph.edges, graph.edges & False, some]).circuits == pytest.approx(wanted, abs=1e-8)


@pytest.mark.parametrize("receiver", ["1.3 q", "1.0 k", "1.2 v", "mlp 1", "output"])
def test_a_patched_path_is_one_edge_of_the_plain_graph(exact, receiver):
    source, into, measure = runs(exact)
    theirs, graph = plain_outputs(source), Graph(exact.config, exact.config.n_layers)
    effects = path_effects(source, into, measure, receiver)
    for sender in "input", "0.1", "mlp 0", "1.2":
        final, _ = plain_run(
            into, lambda *edge, sender=sender: theirs[sender] if edge[:2] == (sender, receiver) else edge[2]
        )
        wanted = float(value(measure, final)) - measure(into)
        assert float(effects[graph.senders.index(sender)]) == pytest.approx(wanted, rel=1e-4, abs=1e-9)
    by_head = headscope.patch_paths(source, into, measure, receiver)
    assert by_head.shape == source.attention.shape[:2]
    assert by_head[0, 1] == effects[graph.senders.index("0.1")] != 0


def test_a_score_is_the_plain_graphs_slope_along_that_edge(exact):
    source, into, measure = runs(exact)
    contrast = Contrast.of_traces(source, into, measure)
    graph, ours, others = contrast.graph, plain_outputs(source), plain_outputs(into)
    shares = torch.zeros(graph.edges.shape, dtype=torch.float64, requires_grad=True)

    def carried(sender, receiver, own):
        return own + shares[graph.receivers.index(receiver), graph.senders.index(sender)] * (
            ours[sender] - others[sender]
        )

    for along in 0.25, 0.75:
        between = source.with_activations({"blocks.0.hook_resid_pre": others["input"].lerp(ours["input"], along)[0]})
        (value(measure, plain_run(between, carried)[0]) / 2).backward()
    torch.testing.assert_close(edge_scores(contrast, steps=2), shares.grad.float(), rtol=1e-4, atol=1e-7)
    assert (shares.grad != 0).sum() > 0.9 * graph.edges.sum()


@pytest.mark.parametrize("family", ["bert", "llama"])
def test_texts_of_different_lengths_score_as_they_do_alone(tiny, family):
    cases = [runs(tiny(family), text, seed) for seed, text in enumerate(["The cat sat on the mat", "A dog ran home"])]
    alone = torch.stack([edge_scores(Contrast.of_traces(*case)) for case in cases]).mean(0)
    together = Contrast.of_traces(*zip(*cases, strict=True))
    torch.testing.assert_close(edge_scores(together), alone, rtol=1e-3, atol=1e-5)
    half = [together.graph.edges & (alone > 0)]
    values = [evaluate(Contrast.of_traces(*case), half).circuits[0] for case in cases]
    assert evaluate(together, half).circuits[0] == pytest.approx(sum(values) / 2, abs=1e-4)


def test_weights_in_16_bits_give_each_text_its_own_run(checkpoint):
    cases = runs(headscope.load(checkpoint("llama"), device="cpu", dtype=torch.bfloat16))
    shares = [headscope.find_circuit(*cases, edges=count).faithfulness for count in (0, 10**6)]
    assert shares == pytest.approx([0, 1], abs=1e-3)


@pytest.mark.parametrize(
    "experiment",
    [Experiment(attention_layers=[1]), Experiment(heads=[(0, 1)], mlp_layers=[1], by="mean"), Experiment(off=["norm"])],
)
@pytest.mark.parametrize("family", ["bert", "gpt2"])
def test_all_edges_and_none_are_the_two_runs_under_an_experiment(tiny, family, experiment):
    source, into, measure = runs(tiny(family), experiment=experiment)
    for count, share in (0, 0), (10**6, 1):
        circuit = headscope.find_circuit(source, into, measure, edges=count)
        assert circuit.faithfulness == pytest.approx(share, abs=0.01)
    silent = [score for sender, _, score in circuit.edges if sender.startswith("1.")]
    assert any(silent) != bool(experiment.attention_layers)


def test_a_circuit_behind_a_phrase_ends_where_the_parser_reads(bundled):
    source, into = (bundled.run(f"He fixed the car with a {thing}.") for thing in ("dent", "wrench"))
    measure = headscope.phrase_measure(source, "NP", 2, 7)
    circuit = headscope.find_circuit(source, into, measure, edges=1000)
    sizes = [abs(score) for _, _, score in circuit.edges]
    assert (len(sizes), sizes) == (1000, sorted(sizes, reverse=True))
    assert 0.7 < circuit.faithfulness < 1.3
    assert circuit.faithfulness_on(source, into, measure) == pytest.approx(circuit.faithfulness)


def test_a_plain_function_serves_as_a_measure(tiny):
    source, into, measure = runs(tiny("gpt2"))

    def lead(trace):
        return trace.logits[-1, 11] - trace.logits[-1, 12]

    ours, theirs = (headscope.find_circuit(source, into, each, edges=30) for each in (measure, lead))
    assert {edge[:2] for edge in ours.edges} == {edge[:2] for edge in theirs.edges}
    assert ours.faithfulness == pytest.approx(theirs.faithfulness, abs=1e-3)
    paths = (headscope.patch_paths(source, into, each, "2.1 v") for each in (measure, lead))
    torch.testing.assert_close(*paths, atol=1e-5, rtol=0)


def test_gpt2_has_the_published_number_of_edges():
    assert Graph(Config(1, 768, 12, 12, 64, 3072, None, norm_placement="pre"), 12).edges.sum() == 32_491


@pytest.mark.parametrize("seed", range(4))
def test_edges_join_as_they_would_if_dead_ends_were_dropped(seed):
    graph = Graph(Config(1, 8, 3, 2, 4, 8, None), 3)
    scores = torch.randn(graph.edges.shape, generator=torch.Generator().manual_seed(seed))
    strongest, order = graph.named(graph.edges.flatten().nonzero()[:, 0], scores), ranked_edges(graph, scores)
    for count in 10, 25, 60:
        kept = {(sender, receiver, receiver.rstrip(" qkv")) for sender, receiver, _ in strongest[:count]}
        for _ in range(count):
            fed, heard = {"input", *(edge[2] for edge in kept)}, {"output", *(edge[0] for edge in kept)}
            kept = {edge for edge in kept if edge[0] in fed and edge[2] in heard}
        assert {edge[:2] for edge in graph.named(order[: len(kept)], scores)} == {edge[:2] for edge in kept}
    assert kept


@pytest.mark.parametrize("seed", range(4))
def test_a_circuit_has_the_size_asked_for_and_no_dead_end(seed):
    graph = Graph(Config(1, 8, 4, 4, 2, 8, None), 4)
    scores = torch.randn(graph.edges.shape, generator=torch.Generator().manual_seed(seed))
    for count in 20, 45, 10**6:
        edges = graph.named(best_edges(graph, ranked_edges(graph, scores), count), scores)
        assert len(set(edges)) == min(count, graph.edge_count)
        assert {sender for sender, _, _ in edges} - {"input"} == {graph.port_of(to)[0] for _, to, _ in edges} - {
            "output"
        }


def test_what_has_no_edges_is_refused_with_its_reason(tiny):
    source, into, measure = runs(tiny("gpt2"))
    t5 = tiny("t5").run("The cat", target="a")
    for call, reason in [
        (lambda: headscope.patch_paths(t5, t5, lambda trace: 0.0), "encoder-decoder"),
        (lambda: headscope.patch_paths(source, into, measure, "9.9 q"), "no receiver"),
        (lambda: headscope.patch_paths(source, into, measure, "1.1"), "no receiver"),
        (lambda: headscope.find_circuit(source, source, measure), "no effect"),
        (lambda: headscope.find_circuit(source, tiny("gpt2").run("The"), measure), "same length"),
        (lambda: headscope.find_circuit([source], [into, into], [measure]), "one length"),
        (lambda: headscope.find_circuit(*runs(tiny("gpt2"), experiment=Experiment(off=["residual"]))), "residual"),
    ]:
        with pytest.raises(HeadscopeError, match=reason):
            call()
