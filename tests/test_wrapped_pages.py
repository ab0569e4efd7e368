"""Every page with models that `transformers` runs: each gives its answer, or says what it would need."""

import json
from contextlib import suppress
from functools import cache

import pytest
from architectures import make_tiny

import headscope
from headscope.app_pages.learn.names import PANELS
from headscope.model.errors import HeadscopeError
from headscope.model.sites import Head
from headscope.panels.fit import fit
from headscope.panels.host import current_host
from headscope.viz.exports import trace_json
from headscope.viz.heads import HeadMap, HeadRanking

from pages import figures, hosting, messages, open_page, panel, panels, view_of, words
from test_pages import VIEWS, check_panels

PAIRS = "The cat sat.\tThe cat sit.\nThe dog ran.\tThe dog run."
MORE_VIEWS = [
    ("experiments", {"experiment": "patch", "other": "The dog sat."}),
    ("experiments", {"experiment": "circuit", "other": "The dog sat."}),
    *(("experiments", {"experiment": "pairs", "pairs": PAIRS, "study": each}) for each in ("accuracy", "ablate")),
    ("why", {"method": "integrated"}),
    ("treebank", {}),
]
NEEDS_INSIDES = "needs a look inside the model's layers"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    @cache
    def made(family):
        make_tiny(family, path := tmp_path_factory.mktemp(family))
        return str(path)

    return made


def opened(folder, page, **parameters):
    with hosting(models=[folder]):
        return open_page(page, **{"model": folder, "text": "The cat sat.", "target": "The dog ran."} | parameters)


def is_only_inside(page, parameters):
    section = parameters.get("experiment") or parameters.get("residual") or parameters.get("positions")
    return section in ("order", "circuit", "writes") or page == "block" or (page, section) == ("positions", None)


@pytest.mark.parametrize(("family", "site"), [("jamba", "self"), ("deberta-v2", "self"), ("pegasus", "cross")])
def test_every_page_answers_or_says_what_it_needs(family, site, folder):
    for page, parameters in [*VIEWS, *MORE_VIEWS]:
        if family == "pegasus" and "pairs" in parameters:  # no encoder-decoder scores pairs
            continue
        app = opened(folder(family), page, site=site, **parameters)
        where = page, parameters
        assert not app.error, (*where, messages(app.error))
        if is_only_inside(page, parameters):
            assert messages(app.info).count(NEEDS_INSIDES) == 1, where
            assert not figures(app), where
        else:
            assert figures(app), (*where, messages(app.info))
        assert words(app).count("runs through the transformers library") == 1, where
        if "pairs" not in parameters:  # the look at the file has no caption
            check_panels(app, folder(family))


@pytest.mark.parametrize("family", ["lfm2", "convbert"])
def test_no_panel_of_a_lesson_fails_or_describes_layers_that_it_cannot_see(family, folder):
    view = view_of(model=folder(family), text="The cat sat.", other="The dog sat.", corpus="The cat sat.", pairs=PAIRS)
    run, view, _ = fit(view, current_host().model(folder(family)))
    drawn = set()
    for name, make in PANELS.items():
        with suppress(HeadscopeError):
            if not name.startswith(("hand_", "training_")) and make(run, view):
                drawn.add(name)
    assert {"explorer", "norms", "top_tokens", "word_effects", "induced_tree", "pair_accuracy"} <= drawn
    assert ("effects" in drawn) == (family == "lfm2")
    assert not [name for name in drawn if name.startswith(("block_", "model_", "position_", "circuit", "order_"))]


def test_a_layer_without_attention_has_no_heads_to_choose_or_rank(folder):
    app = opened(folder("jamba"), "attention", layer="2", head="1", score="entropy", token="1", key="0")
    assert "this layer has no attention" in messages(app.warning)
    assert app.session_state["session"].view.chosen_head == Head(1, 1)
    assert "Layers 0, 2 have no attention" in panel(app, "All heads").caption
    for each in [app, *(opened(folder("jamba"), page) for page in ("experiments", "treebank"))]:
        charts = [figure for figure in figures(each) if isinstance(figure, HeadMap | HeadRanking)]
        assert charts
        for chart in charts:
            if isinstance(chart, HeadRanking):
                assert {head.layer for head in chart.heads} <= {1, 3}
            else:
                assert chart.values.isnan().all(1).tolist() == [True, False, True, False]
                assert chart.y.labels[:2] == ["0 (no attention)", "1"]


def test_a_long_target_still_sees_every_token_of_a_short_source(folder):
    app = opened(folder("pegasus"), "why", text="cat", target="The dog ran on the mat. " * 4, whole=1)
    shown = panel(app, "What attention alone")
    run = shown.provenance.run
    rows = run.trace.cross_attention[-1, :, :-1].mean((0, 1))
    word = run.source.words[0]
    assert shown.table().rows[0][2] == pytest.approx(float(rows[word.start : word.end].sum()), abs=0.02)


@pytest.mark.parametrize("link", [{"page": "why"}, {"page": "experiments", "experiment": "patch"}])
def test_a_model_whose_heads_stay_on_is_promised_no_sweep(link, folder):
    app = opened(folder("convbert"), **link)
    assert messages(app.info).count("can't be switched off") == 1
    assert "in turn instead" not in words(app)
    assert not [box for box in app.text_input if "B" in box.label]


def test_a_saved_run_names_the_layers_without_attention(folder):
    saved = json.loads(trace_json(headscope.load(folder("jamba")).run("The cat sat.")))
    assert saved["layers_without_attention"] == [0, 2]


def test_a_link_to_what_the_model_cannot_do_opens_without_it(folder):
    asked = {"ablate": "0.1", "ablate_mlp": "1", "off": "positions", "reading": "scores"}
    app = opened(folder("convbert"), "attention", **asked)
    view = app.session_state["session"].view
    assert (bool(view.experiment), view.reading) == (False, "weights")
    assert "this model can't do that" in messages(app.warning)
    assert panels(app)
    assert not [button for button in app.button if "Switch off" in button.label]
