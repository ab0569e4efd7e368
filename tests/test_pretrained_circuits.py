"""GPT-2's circuit for indirect objects, against Wang et al. (2022), and the ready examples."""

import pytest

import headscope
from headscope.analysis.heads import rank_heads
from headscope.app_pages.experiments.circuit_subjects import EXAMPLES
from headscope.model.catalogue import GPT2
from headscope.model.native import ASSETS

from pages import click, open_page, panels, saved_rows

pytestmark = pytest.mark.pretrained
NAME_MOVERS, INHIBITORS = {"9.6", "9.9", "10.0", "10.7", "11.10"}, {"7.3", "7.9", "8.6", "8.10"}


def test_400_edges_hold_the_published_heads_and_keep_the_effect_on_unseen_prompts():
    model = headscope.load(GPT2, device="cpu")
    rows = [line.split("\t") for line in (ASSETS / "pairs" / "objects.tsv").read_text().splitlines()[1:17]]

    def case(good, bad, contrast):
        (prompt, answer), (_, rival), (other, _) = (text[:-1].rsplit(" ", 1) for text in (good, bad, contrast))
        source = model.run(prompt)
        return source, model.run(other), headscope.token_measure(source, answer, rival)

    cases = [case(*row) for row in rows]
    circuit = headscope.find_circuit(*zip(*cases[:8], strict=True))
    assert {sender for sender, _, _ in circuit.edges} >= NAME_MOVERS | INHIBITORS | {"3.0", "5.5", "6.9"}
    assert circuit.faithfulness_on(*zip(*cases[8:], strict=True)) > 0.85
    assert {str(head) for head, _ in rank_heads(headscope.patch_paths(*cases[0], "9.9 q"), 3)} <= INHIBITORS


@pytest.mark.parametrize("example", EXAMPLES[1:3], ids=["gpt2", "toy"])
def test_both_induction_circuits_pass_through_a_heads_keys(example):
    picture = panels(click(open_page("experiments", experiment="circuit"), example.title))[0]
    edges = {(row["sender"], row["receiver"]) for row in saved_rows(picture)}
    through_keys = {to.removesuffix(" k") for sender, to in edges if "." in sender and to.endswith(" k")}
    assert through_keys & {sender for sender, to in edges if to == "output"}
