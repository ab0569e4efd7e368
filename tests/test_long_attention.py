"""The Attention page on a long text, against a head's own weights."""

import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from headscope.analysis.heads import head_scores
from headscope.app_pages.attention import arithmetic, chosen, document, explorer, heatmaps, scores
from headscope.app_pages.attention.page import PAGE
from headscope.app_pages.attention.settings import SCORE, ZOOM
from headscope.app_pages.downloads import FORMATS, value_count
from headscope.model.trace import Trace
from headscope.panels import MapOptions, Prompt, Run, View, choices
from headscope.panels.host import Host
from headscope.panels.wire import panel_json
from headscope.scheduling.request import SoFar
from headscope.viz.explorer import Explorer

from pages import view_of

PARAGRAPH = "The cat sat on the mat. The old dog ran home. She saw the cat."
LONG = "\n\n".join([PARAGRAPH] * 40)
SHORT = "\n\n".join([PARAGRAPH] * 2)


@pytest.fixture(autouse=True)
def never_all_weights(monkeypatch):
    monkeypatch.setattr(Trace, "_whole", lambda *_: pytest.fail("All the weights were built."))
    with Host().answering():
        yield


@pytest.fixture
def decoder(tiny):
    run = Run(tiny("long"), LONG)
    assert run.is_long
    return run


def viewing(**parameters):
    return view_of(**{"layer": 1, "head": 1} | parameters)


def drawn(run, view):
    made = []
    for section in PAGE.sections(run, view):
        for control in filter(callable, section.controls):
            control(run, view)
        made += filter(None, (make(run, view) for make in section.panels))
    return made


def test_the_document_is_shaded_by_the_last_row_without_the_first_token(decoder):
    panel, row = document.document(decoder, viewing()), decoder.trace.pattern(1, 1)[-1]
    first, *rest = panel.figure.parts
    assert first.value is None
    assert [part.value for part in rest] == pytest.approx(row[1:].tolist(), abs=1e-6)
    assert f"take {row[0]:.0%}" in panel.caption
    assert rest[-1].chosen
    assert panel.picks(rest[6].pick) == {View.query: 7}


@pytest.mark.parametrize("unit", ["word", "sentence", "paragraph"])
def test_the_document_reads_as_it_was_typed(tiny, unit):
    parts = document.document(Run(tiny("long-encoder"), LONG), viewing(unit=unit)).figure.parts
    assert "".join(part.gap + part.text for part in parts[1:-1]).strip() == LONG


def test_a_passage_does_not_drown_where_else_it_looks(decoder):
    panel, last = (
        document.document(decoder, viewing(unit="sentence")),
        decoder.axes(MapOptions(unit="sentence")).keys[-1],
    )
    assert panel.figure.parts[-1].value is None
    assert f"itself takes {decoder.trace.pattern(1, 1)[last.start :, last.start :].sum(-1).mean():.0%}" in panel.caption


def test_the_document_does_not_wait_for_the_thumbnails(decoder, monkeypatch):
    monkeypatch.setattr(Host, "so_far", lambda *_: SoFar(None, False))
    monkeypatch.setattr(Run, "maps", lambda *_: pytest.fail("The summary was awaited."))
    text, grid, *rest = drawn(decoder, viewing(score="entropy"))
    assert text.figure
    assert grid.figure is None
    assert len(rest) == 8


def test_the_heatmap_zooms_to_single_tokens_and_back(decoder):
    view, weights = viewing(), decoder.trace.pattern(1, 1)
    whole = heatmaps.chosen_heatmap(decoder, view)
    (top, bottom), (left, right) = whole.figure.y.numbered[40:42], whole.figure.x.numbered[10:12]
    assert max(whole.figure.values.shape) <= 64
    torch.testing.assert_close(whole.figure.values[40, 10], weights[top:bottom, left:right].sum(-1).mean())
    assert whole.figure.limits[1] == whole.figure.values[:, 1:].nan_to_num().max()

    view = view.change(whole.picks("40,10"))
    rows, columns = view[ZOOM]
    close = heatmaps.chosen_heatmap(decoder, view)
    assert top in rows
    assert left in columns
    torch.testing.assert_close(close.figure.values, weights[rows][:, columns])
    assert close.picks("2,3") == {View.query: rows[2], View.key: columns[3]}
    assert ZOOM.codec.read(ZOOM.codec.write(view[ZOOM])) == view[ZOOM]
    assert len(view.change(close.controls[0].controls[0].changes)[ZOOM].queries) > len(rows)


@pytest.mark.parametrize("text", [LONG, SHORT], ids=["long", "short"])
@pytest.mark.parametrize("special", ["shown", "renormalised"])
@pytest.mark.parametrize("reading", ["weights", "scores", "norms"])
def test_a_paragraphs_arithmetic_is_short_and_ends_at_what_is_shown(tiny, text, reading, special):
    run, view = (
        Run(tiny("long-encoder"), text),
        viewing(unit="paragraph", reading=reading, special=special, token=3, key=3),
    )
    rows = arithmetic.steps(run, view).figure.rows
    assert len(rows) <= 8
    assert rows[-1][2] == pytest.approx(float(chosen.chosen_cell(run, view).values[1, 1]), abs=1e-5)


@pytest.mark.parametrize(
    ("family", "given", "link"),
    [
        ("long", {"system": "", "length": 3}, {"score": "retrieval"}),
        ("long", {}, {"unit": "sentence", "mean": 1, "reading": "scores", "zoom": "0-40,500-540"}),
        ("long", {}, {"token": 0, "key": 9, "reading": "norms", "score": "link", "ablate": "1.1"}),
        ("long-encoder", {"second_text": "It ran."}, {"special": "hidden", "unit": "word", "zoom": "0-1,0-1"}),
        ("t5", {"target": "The dog ran"}, {"site": "cross", "score": "retrieval"}),
        ("t5", {"target": "The dog ran. She saw."}, {"site": "decoder", "unit": "sentence"}),
    ],
)
def test_every_panel_is_drawn_and_small(tiny, family, given, link):
    view = viewing(**link)
    panels = drawn(Run(tiny(family), LONG, view.experiment, **given), view)
    assert panels[1].figure.grid_only
    assert sum(len(panel_json(each)) for each in panels if not isinstance(each.figure, Explorer)) < 200_000


def test_rollout_offers_the_weights(decoder):
    with pytest.raises(Prompt, match="at most 512") as refusal:
        drawn(decoder, viewing(reading="rollout"))
    assert refusal.value.buttons[0].changes == {View.reading: "weights"}


@pytest.mark.parametrize("text", [LONG, SHORT], ids=["long", "short"])
def test_heads_are_scored_by_piece_when_sentences_are_shown(tiny, text):
    run = Run(tiny("long"), text)
    found, said = scores.grid_scores(run, viewing(unit="sentence", score="previous"))
    torch.testing.assert_close(found.values, head_scores(run.trace)["previous"])
    assert "by piece" in said


def test_retrieval_is_the_share_of_the_answer_that_a_head_looked_hardest_at(tiny):
    run = Run(tiny("t5"), PARAGRAPH, target=PARAGRAPH)
    view = viewing(site="cross").replace({SCORE: "retrieval"})
    source, target = (torch.tensor(each.ids) for each in run.encodings.values())
    looked_at = source[1:-1][run.trace.cross_attention[..., :-1, 1:-1].argmax(-1)]
    torch.testing.assert_close(scores.grid_scores(run, view)[0].values, (looked_at == target[1:]).float().mean(-1))
    assert "needs an answer" in scores.grid_scores(Run(tiny("long"), SHORT), view)[1]
    assert "nothing to rank" in scores.grid_scores(replace(run, text="cat", target="dog"), view)[1]


def test_passages_are_offered_where_there_are_several(tiny):
    one, two = (choices.UNIT(Run(tiny("long"), text), View()).options for text in ("It ran.", "It ran. She left."))
    assert list(one) == ["piece", "word"]
    assert list(two) == ["piece", "word", "sentence", "paragraph"]


def test_saved_files_hold_the_summary(decoder):
    view = viewing(unit="paragraph")
    saved = json.loads(FORMATS["json"].write(decoder, view))
    (top, bottom), (left, right) = saved["spans"][9], saved["spans"][4]
    expected = float(decoder.trace.pattern(1, 1)[top:bottom, left:right].sum(-1).mean())
    assert saved["attention"][1][1][9][4] == pytest.approx(expected, abs=1e-6)
    assert "summary" in saved["summary"]
    assert np.load(io.BytesIO(FORMATS["npz"].write(decoder, view)))["attention"].size == value_count(
        decoder, view, "self"
    )
    assert (
        next(csv.DictReader(io.StringIO(FORMATS["csv"].write(decoder, view).decode("utf-8-sig"))))["unit"]
        == "paragraph"
    )
    assert "a summary of a long text" in explorer.standalone_explorer(decoder, view).about[-1]


def test_export_says_that_it_wrote_a_summary(run, checkpoint, tmp_path):
    status, _, errors = run("export", LONG, "--model", checkpoint("long"), "--output", tmp_path / "long.json")
    assert status == 0
    assert "summary" in errors
