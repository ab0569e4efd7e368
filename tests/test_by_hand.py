"""The example block against the paper's formulas, the values of a real head, and the whole model's diagram."""

import math
import re

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from headscope.analysis.by_hand import GIVEN, Edit, worked
from headscope.app_pages.block_by_hand import settings
from headscope.viz.worksheet import Grid

from pages import figures, hosting, messages, open_page, panel, panels

CELLS = [(name, r, c) for name, rows in GIVEN.items() for r, row in enumerate(rows) for c in range(len(row))]
EDITS = st.lists(st.builds(lambda cell, value: Edit(*cell, value / 4), st.sampled_from(CELLS), st.integers(-80, 80)))


@given(EDITS, st.integers(3, 4), st.booleans())
def test_the_block_follows_the_paper(edits, tokens, masked):
    m = worked(edits, tokens, masked)

    def norm(x, n):
        return (x - x.mean(1, True)) / (x.var(1, False, True) + 1e-5).sqrt() * m[f"gain_{n}"] + m[f"bias_{n}"]

    mask = torch.full((tokens, tokens), -math.inf if masked else 0).triu(1)
    q, k, v = ([m["X"] @ m[f"W_{each}{head}"] for head in (0, 1)] for each in "QKV")
    heads = [(q[h] @ k[h].T / 2**0.5 + mask).softmax(1) @ v[h] for h in (0, 1)]
    first = norm(m["X"] + torch.cat(heads, 1) @ m["W_O"], 1)
    second = norm(first + (first @ m["W_1"] + m["b_1"]).relu() @ m["W_2"] + m["b_2"], 2)
    torch.testing.assert_close((m["scores1"], m["X_norm_2"]), (q[1] @ k[1].T, second))


def test_every_result_has_arithmetic_that_comes_to_it():
    checked = 0
    for each in panels(open_page("hand", mask=1, hand_tokens=4, hand_head=1, hand="X.1.0=-1.5,b_2.0.1=2,gain_1.0.2=3")):
        assert "not a trained model" in each.provenance.model
        grids = [item for line in each.figure.lines for item in line if isinstance(item, Grid)]
        cells = {cell.id: cell for grid in grids for row in grid.cells for cell in row}
        for cell in (cell for cell in cells.values() if cell.sources):
            assert set(cell.sources) <= set(cells)
            working, _, result = cell.working.rpartition(" = ")
            formula = re.sub(r".*(, so |: )", "", working).replace("√2", "2**.5").replace("e^", "math.e**")
            formula = formula.translate(str.maketrans({"×": "*", "÷": "/", "−": "-", "∞": "math.inf"}))
            on_paper = cells[cell.sources[0]].value if formula.startswith("copied") else eval(formula, {"math": math})
            assert result == cell.text
            assert on_paper == pytest.approx(float(result.replace("−", "-").replace("∞", "inf")), abs=0.00500001), cell
            checked += 1
    assert checked == 24 + 64 + 8 + 48 + 32 + 48 + 32


def test_an_edit_is_kept_in_the_link_until_it_is_undone():
    picks = panels(open_page("hand", hand="X.0.0=2,W_O.0.0=3"))[0].picks
    assert picks("X.0.0=1,W_Q0.1.1=-0.5") == {settings.EDITS: (Edit("W_O", 0, 0, 3), Edit("W_Q0", 1, 1, -0.5))}
    assert "must name a cell" in messages(open_page("hand", hand="W_Q0.0.3=1").warning)


@pytest.mark.parametrize(("family", "site"), [("llama", "self"), ("t5", "cross")])
def test_the_weighted_values_sum_to_the_heads_output(family, site, checkpoint):
    folder = str(checkpoint(family))
    with hosting(models=[folder]):
        given = {"text": "The cat sat on the mat, and the dog ran home.", "target": "The dog " * 6, "token": 10}
        found = panel(open_page("attention", model=folder, site=site, layer=1, head=3, **given), "The weighted sum")
    name = "decoder.1.cross_attn.hook_z" if site == "cross" else "blocks.1.attn.hook_z"
    assert found.figure.y.labels[-2:] == ["all the others", "their sum"]
    torch.testing.assert_close(
        found.figure.values[-1], found.provenance.run.trace_with([name])[name][10, 3], atol=1e-4, rtol=0
    )


@pytest.mark.parametrize(
    ("family", "parts"),
    [
        ("bert-classifier", {"blocks input", "blocks X_norm_2", "blocks output"}),
        ("neox", {"blocks positions", "blocks X_add", "blocks final"}),
        ("t5", {"blocks final", "decoder positions", "decoder X_cross", "decoder output"}),
    ],
)
def test_each_part_of_the_diagram_opens_a_view(family, parts, checkpoint):
    folder = str(checkpoint(family))
    with hosting(models=[folder]):
        app = open_page("model", model=folder, text="The cat sat.", target="The dog")
        diagram = panels(app)[0]
        picks = re.findall(r'data-pick="([^"]+)"', diagram.figure.svg)
        assert parts <= set(picks)
        for pick in picks:
            app.session_state["session"].change(diagram.picks(pick))
            app.run()
            assert (list(app.exception), list(app.error), len(figures(app)) > 1) == ([], [], True), pick
