"""The Circuit tab, against the functions that `test_edges.py` checks."""

import re
from itertools import combinations

import pytest
import torch

import headscope
from headscope.app_pages.experiments.circuit_subjects import EXAMPLES
from headscope.circuits.graph import Graph
from headscope.circuits.selection import best_edges, ranked_edges
from headscope.model.config import Config
from headscope.model.errors import InputError
from headscope.pairs.cases import case_of
from headscope.pairs.pair import Pair
from headscope.viz.circuit_layout import NODE_HEIGHT, lay_out

from pages import change, click, hosting, messages, open_page, panel, panels, saved_rows, words

A, B = "He fixed the car with a dent.", "He fixed the car with a wrench."
DENT = {"experiment": "circuit", "text": A, "other": B, "phrase": "NP:2-7", "corpus": "The cat sat.\nA dog ran home."}


@pytest.fixture(scope="module")
def dent(bundled):
    source = bundled.run(A)
    return source, bundled.run(B), headscope.phrase_measure(source, "NP", 2, 7)


def test_the_picture_its_title_and_its_csv_are_the_circuit(dent):
    circuit, app = headscope.find_circuit(*dent, edges=20), open_page("experiments", **DENT, edges=20)
    picture, curve = panels(app)[0], panel(app, "Effect against size")
    assert picture.title == f"20 of the 3,628 edges keep {circuit.faithfulness:.0%} of the effect"
    assert [(row["sender"], row["receiver"]) for row in saved_rows(picture)] == [each[:2] for each in circuit.edges]
    drawn = set(re.findall(r'data-pick="([^"]*)&gt;([^"]*)"', picture.figure.svg))
    assert drawn == {each[:2] for each in circuit.edges}
    best, chance = (each.values for each in curve.figure.series)
    assert best[1] == pytest.approx(100 * circuit.faithfulness, abs=0.1)
    assert best[-1] > 85 > 30 > chance[-1]
    assert panels(change(app, curve.picks("0")))[0].title.startswith("10 of")


def test_a_click_on_a_head_or_an_edge_leads_to_exact_numbers_and_stays_in_the_link(dent):
    app = open_page("experiments", **DENT)
    app = change(app, panels(app)[0].picks("4.7"))
    exact, senders = headscope.patch_paths(*dent, "4.7 k"), panel(app, "What feeds the keys of head 4.7")
    assert dict(senders.figure.rows)["head 1.4"] == pytest.approx(float(exact[1, 4]), abs=1e-4)
    torch.testing.assert_close(panel(app, "Where head 4.7").figure.values, dent[0].attention[4, 7])
    assert panel(app, "There is too little text to say what head 4.7 does").figure

    app = open_page("experiments", **change(app, senders.picks("head 1.4")).query_params)
    check = dict(panel(app, "From head 1.4 to the keys of head 4.7").figure.rows)
    assert check["added to B"] == pytest.approx(float(exact[1, 4]), abs=1e-4)
    assert check["taken from A"] == pytest.approx(
        -float(headscope.patch_paths(dent[1], dent[0], dent[2], "4.7 k")[1, 4]), abs=1e-3
    )
    assert "node" not in change(app, panels(app)[0].picks("1.4>4.7 k")).query_params


def test_a_head_that_is_switched_off_leaves_the_circuit(dent, bundled):
    app = click(open_page("experiments", **DENT, node="4.7"), "Switch off 4.7")
    assert app.query_params["ablate"] == "4.7"
    assert "4.7" not in {row["sender"] for row in saved_rows(panels(app)[0])}
    assert panel(app, "What feeds").caption == "No edge into it changes this output."
    measure = dent[2]
    assert f"from {measure(dent[1]):.3f} to {measure(bundled.run(B, ablate=[(4, 7)])):.3f} in B" in words(app)
    assert "node" not in click(app, "Show the whole circuit").query_params


@pytest.mark.parametrize(
    ("link", "said"),
    [
        ({"other": ""}, "ready circuit"),
        ({"other": A}, "no effect"),
        ({"other": "He fixed it."}, "same length"),
        ({"off": "residual"}, "no edges to find"),
        ({"node": "2.2", "sender": "3.1"}, "no such edge"),
        ({"node": "input", "sender": "output"}, "no such edge"),
        ({"node": "9.9"}, "no such part"),
    ],
)
def test_what_cant_be_drawn_says_why(link, said):
    app = open_page("experiments", **DENT | link)
    assert said in messages([*app.error, *app.warning, *app.info])


@pytest.mark.parametrize(
    ("family", "link"),
    [
        ("gpt2", {"node": "1.1", "ablate_attention": "0", "edges": 1000}),
        ("gpt2", {"node": "1.1", "circuit_of": "pairs", "pairs": "The cat sat.;The dog sat."}),
        ("chat", {"node": "mlp 1", "chat": 1, "length": 2}),
        ("bert", {"node": "1.1", "sender": "mlp 0", "text": "The cat [MASK].", "other": "The dog [MASK]."}),
    ],
)
def test_other_models_draw_only_edges_that_score(checkpoint, family, link):
    texts = {"text": "The cat sat", "other": "The dog sat", "corpus": DENT["corpus"]}
    with hosting(models=[str(checkpoint(family))]):
        app = open_page("experiments", experiment="circuit", model=checkpoint(family), **texts | link)
    rows = saved_rows(panels(app)[0])
    assert not app.error
    assert panels(app)[0].title.startswith(f"{len(rows)} of")
    assert all(float(row["score"]) for row in rows)


def test_a_ready_circuit_keeps_its_output_when_the_model_changes(checkpoint):
    example = next(each for each in EXAMPLES if each.model == "bundled")
    with hosting(models=[str(checkpoint("t5"))]):
        app = open_page("experiments", experiment="circuit", model=checkpoint("t5"))
        assert "encoder-decoder has two" in messages(app.info)
        app = click(app, example.title)
        assert (app.query_params["phrase"], panels(app)[0].title[:9]) == ("NP:2-7", "40 of the")


def test_a_set_is_measured_on_the_pairs_that_didnt_choose_its_edges(bundled):
    things = [("dent", "wrench"), ("scratch", "hammer"), ("crack", "tool"), ("roof", "knife")]
    rows = [[f"He fixed [NP the car with a {thing}]." for thing in pair] for pair in things]
    pairs = "\n".join("\t".join(row) for row in [*rows, [rows[0][0], "He fixed [NP the car with it]."]])
    picture = panels(open_page("experiments", experiment="circuit", circuit_of="pairs", pairs=pairs))[0]

    def cases(*chosen):
        sources, intos = ([bundled.run(A.replace("dent", things[at][side])) for at in chosen] for side in (0, 1))
        return sources, intos, [headscope.phrase_measure(each, "NP", 2, 7) for each in sources]

    kept = headscope.find_circuit(*cases(0, 3), edges=40).faithfulness_on(*cases(1, 2))
    assert f"keep {kept:.0%} of" in picture.title
    assert "chosen on 2 pairs, and measured on 2 others" in picture.caption
    assert "Row 5" in picture.caption


@pytest.mark.parametrize("family", ["gpt2", "bert"])
def test_a_pair_with_a_contrast_is_measured_by_the_good_tokens_lead(tiny, family):
    model = tiny(family)
    source, into, measure = case_of(model, Pair(1, "The cat sat home", "The cat ran home", "The dog sat home"))
    run = model.tracer.trace({"blocks": into}, headscope.Experiment())
    texts = (model.inputs.encode(f"The cat {word}") for word in ("sat", "ran"))
    sat, ran = (text.ids[text.words[-1].start] for text in texts)
    logits = run.logits[-1 if family == "gpt2" else run.token_ids.index(model.inputs.encode("[MASK]").ids[1])]
    assert measure(run) == pytest.approx(float(logits[sat] - logits[ran]), abs=1e-4)
    assert ("cat" in source.labels, "dog" in into.labels, sat in into.ids) == (True, True, False)


def test_a_decoders_pair_without_a_contrast_needs_a_shared_ending(tiny):
    model = tiny("gpt2")
    source, _, measure = case_of(model, Pair(1, "The cat sat", "The dog sat"))
    run = model.tracer.trace({"blocks": source}, headscope.Experiment())
    assert measure(run) == pytest.approx(float(run.logits[-2].log_softmax(-1)[source.ids[-1]]), abs=1e-4)
    with pytest.raises(InputError, match="contrast"):
        case_of(model, Pair(1, "The cat sat.", "The cat ran."))


@pytest.mark.parametrize("count", [1, 30, 300])
def test_edges_run_to_the_right_and_no_two_nodes_overlap(count):
    graph = Graph(Config(1, 8, 4, 8, 1, 8, None), 4)
    scores = torch.randn(graph.edges.shape, generator=torch.Generator().manual_seed(count))
    edges = graph.named(best_edges(graph, ranked_edges(graph, scores), count), scores)
    centres, _, width, height = lay_out(graph, edges)
    assert all(centres[sender][0] < centres[graph.port_of(receiver)[0]][0] for sender, receiver, _ in edges)
    assert all(a[0] != b[0] or abs(a[1] - b[1]) > NODE_HEIGHT for a, b in combinations(centres.values(), 2))
    assert all(0 < x < width and NODE_HEIGHT / 2 < y < height - NODE_HEIGHT / 2 for x, y in centres.values())
