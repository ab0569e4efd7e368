"""What a page says, ranks and saves is true of the run that it stands over."""

import io
from dataclasses import replace

import numpy as np
import pytest
import torch

import headscope
from headscope.analysis.maps import attention_maps
from headscope.analysis.readings import projected_norms
from headscope.app_pages.menu import PAGES
from headscope.model.catalogue import CHINESE_BERT
from headscope.panels import Run, View
from headscope.panels.fit import fit
from headscope.panels.host import Host
from headscope.panels.inputs import NOTES
from headscope.viz.exports import trace_npz

from pages import (
    choose,
    click,
    figures,
    hosting,
    messages,
    open_page,
    panel,
    panels,
    saved_rows,
    upload,
    view_of,
    widget,
    words,
)

GOLD = "(S (NP (DT The) (NN man)) (VP (VBD saw) (NP (NP (DT the) (NN dog)) (SBAR (WHNP (WP who)) (S (VP (VBD ran)))))))"
CONLLU = """1\tThe\t_\t_\t_\t_\t2\tdet\t_\t_\n2\tdog\t_\t_\t_\t_\t3\tnsubj\t_\t_\n3\tran\t_\t_\t_\t_\t0\troot\t_\t_

1\tShe\t_\t_\t_\t_\t2\tnsubj\t_\t_\n2\tread\t_\t_\t_\t_\t0\troot\t_\t_\n3\tthe\t_\t_\t_\t_\t5\tdet\t_\t_
4\told\t_\t_\t_\t_\t5\tamod\t_\t_\n5\tbook\t_\t_\t_\t_\t2\tobj\t_\t_\n"""


@pytest.fixture
def folders(checkpoint):
    folders = {family: str(checkpoint(family)) for family in ("bert", "gpt2", "t5", "distilbert-bare")}
    with hosting(models=folders.values()):
        yield folders


def test_compare_counts_weight_that_moves_to_words_that_only_one_text_has(bundled):
    texts = "The dog barked at the man.", "The dog that she owns barked at the man."
    a, b = (attention_maps(bundled.run(text), unit="word").values for text in texts)
    places = [0, 1, 2, 6, 7, 8, 9, 10, 11]
    widened = torch.zeros_like(b[:, :, places])
    widened[..., places] = a
    moved = (widened - b[:, :, places]).abs().sum(-1).mean(-1) / 2
    app = open_page("experiments", experiment="compare", text=texts[0], other=texts[1], unit="word")
    rows = panel(app, "The heads that change most").figure.rows
    assert rows[0][0] == "{}.{}".format(*divmod(int(moved.argmax()), 8))
    assert [value for _, value in rows] == pytest.approx(moved.flatten().topk(12).values.tolist(), abs=1e-5)


@pytest.mark.parametrize(
    ("link", "verdict"),
    [
        ({"other": "Birds sing very loudly."}, "Nothing aligns"),
        ({"other": "Birds sing."}, "Nothing aligns"),
        ({"other_model": "bundled"}, "No difference"),
    ],
)
def test_compare_ranks_nothing_where_nothing_aligns_or_differs(link, verdict):
    app = open_page("experiments", experiment="compare", text="Dogs bark.", **link)
    assert [(each.figure, each.caption.split(":")[0]) for each in panels(app)[:-2]] in (
        [(None, verdict)],
        [(None, verdict)] * 2,
    )


def test_b_follows_a_until_it_is_set(folders):
    app = choose(open_page("experiments", experiment="compare", other_model=folders["bert"], layer=2), "Head", 3)
    assert panel(app, "B:").title.endswith("head 2.3")
    assert panel(choose(open_page("experiments", **app.query_params, other_head=0), "Head", 2), "B:").title.endswith(
        "head 2.0"
    )


def test_patching_a_later_token_of_a_decoder_makes_no_difference(folders):
    link = {"model": folders["gpt2"], "text": "The cat sat on the mat", "other": "The cat sat on the dog"}
    (shown,) = panels(open_page("experiments", experiment="patch", position=1, **link))
    assert (shown.figure, shown.caption.startswith("No difference")) == (None, True)
    assert len(figures(open_page("experiments", experiment="patch", **link))) == 3


def test_patching_opens_on_the_sentence_that_differs_and_offers_the_others():
    text = "It rained. I saw the man with the hat."
    app = open_page("experiments", experiment="patch", text=text, other=text.replace("hat", "dog"))
    assert "hat / dog" in panel(app, "Patching by layer").figure.x.labels
    assert panel(choose(app, "Which sentence", 0), "Patching by head").caption.startswith("No difference")


def test_the_banner_describes_the_tree_that_is_shown(bundled):
    app = open_page("syntax", syntax="gold", gold=GOLD, text="Hi", ablate_attention="0,1,2,3,4,5")
    before = set(headscope.parse(bundled.run("The man saw the dog who ran")).tree.brackets)
    after = {tuple(row[:3]) for row in panel(app, "The parser's tree").table().rows}
    assert f"loses {len(before - after)} of its {len(before)} brackets" in words(app)
    assert before - after


@pytest.mark.parametrize(
    ("page", "link", "remark"),
    [
        ("treebank", {}, "don't apply to a treebank"),
        ("syntax", {"syntax": "gold", "gold": GOLD}, "don't apply to the gold tree's words"),
        ("syntax", {"text": "It rained. I left early."}, "blocked links that reach outside it don't apply"),
        ("experiments", {"experiment": "compare", "other": "The girl ran off."}, "apply to A alone"),
        ("experiments", {"experiment": "order"}, "don't apply here"),
    ],
)
def test_the_banner_says_where_a_blocked_link_applies(page, link, remark):
    assert remark in words(open_page(page, block="5-2", **link))


def test_a_saved_table_holds_the_numbers_on_screen_and_says_what_they_are(bundled):
    app = open_page("experiments", text="The cat sat.", phrase="NP:0-2", ablate="1.0")
    trace = bundled.run("The cat sat.", ablate=[(1, 0)])
    effects = headscope.head_effects(trace, headscope.phrase_measure(trace, "NP", 0, 2))
    rows = saved_rows(panel(app, "Effect of switching off"))
    assert [float(row["fall in log-odds of [NP The cat]"]) for row in rows] == pytest.approx(
        (-effects).flatten().tolist(), abs=1e-4
    )
    assert (rows[0]["model"], rows[0]["text"], rows[0]["experiment"]) == ("bundled", "The cat sat .", "head 1.0 zeroed")
    assert "[NP The cat]" in rows[0]["measure"]


def test_the_explorers_table_has_its_sort_score_and_its_overlay(bundled):
    rows = saved_rows(panel(open_page("attention", text="The cat", score="next", overlay="0.3"), "All heads"))
    assert "heads 4.5, 0.3 overlaid" in rows[0]["measure"]
    assert float(rows[-1]["next token"]) == pytest.approx(
        float(headscope.head_scores(bundled.run("The cat"))["next"][5, 7])
    )


def test_the_residual_pages_words_follow_the_run():
    assert "resets every vector" in words(open_page("residual"))
    app = open_page("residual", off="norm")
    assert "LayerNorm" not in words(app) + " ".join(each.title + each.caption for each in panels(app))


def test_the_treebanks_headline_and_arcs_follow_the_label():
    app = open_page("treebank")
    upload(app, "treebank-menu", "mine.conllu", CONLLU.encode())
    best, score = panel(choose(app, "Relation", "obj"), "The best heads on obj").figure.rows[0]
    assert panel(app, "2 sentences").facts[f"Best head on obj ({best}), accuracy (%)"] == f"{score:.1f}"
    arcs = panel(app, f"Arcs of head {best}")
    assert (arcs.provenance.text, "amod" in arcs.figure.svg) == ("She read the old book", False)
    assert (4, "book", 1, "read") in arcs.table().rows
    assert "Upload mine.conllu again" in messages(open_page("treebank", **app.query_params).info)


def test_no_head_is_said_to_help_a_cosine_that_can_only_fall(folders):
    shown = panel(
        open_page("experiments", model=folders["distilbert-bare"], pair="A dog ran."), "Effect of switching off"
    )
    assert ("can only fall" in shown.caption, "support" in shown.caption) == (True, False)
    assert shown.figure.values.min() > -1e-6


def test_a_model_says_that_it_cannot_read_another_language():
    app = open_page("syntax", text="我们喜欢在图书馆看书。")
    assert "Headscope parser reads English" in words(app)
    assert widget(app, "Open Tuned Chinese parser")
    assert "reads English" not in words(open_page("syntax", text="The café in 東京 shut."))


def test_a_targets_rows_say_what_they_write_and_heads_are_named_with_their_site(folders, tiny):
    link = {"model": folders["t5"], "text": "The cat", "target": "The dog", "site": "cross", "layer": 1, "head": 2}
    rows = panels(open_page("attention", unit="word", **link))[1].figure.y.labels
    assert rows[-2:] == ["dog", "</s>"]
    assert panel(open_page("experiments", **link), "The heads that matter").figure.rows[0][0].startswith("cross ")


def test_a_target_that_was_cut_short_says_so_and_can_go_on(folders):
    app = open_page("residual", model=folders["t5"], text="The cat", site="decoder", length=3)
    assert "stopped after 3 tokens" in words(app)
    assert panel(click(app, "Let it go on"), "Norm of the stream").figure.values.shape[1] == 1 + 6


def test_one_outlier_does_not_set_a_scale_and_a_cosines_is_fixed():
    norms = panel(open_page("residual"), "Norm of the stream")
    assert norms.figure.values[1:].max() <= norms.figure.limits[1] < norms.figure.values[0].median()
    assert "Outliers" in norms.caption
    assert {figures(open_page("residual", residual="cosines", off=off))[0].limits for off in ("", "residual")} == {
        (-1, 1)
    }


def test_a_sinusoid_is_drawn_between_whole_positions_too(bundled):
    chart = figures(open_page("positions", text="The cat", dimensions="0"))[0]
    assert chart.curves_at.diff().max() < 0.25
    torch.testing.assert_close(chart.series[0].curve, chart.curves_at.double().sin())
    torch.testing.assert_close(chart.series[0].values.float(), bundled.run("The cat")["hook_pos_embed"][:, 0])


@pytest.mark.parametrize("section", ["tree", "runners", "layers", "induced", "gold"])
def test_every_tree_can_be_copied_and_the_gold_one_needs_no_sentence(section):
    app = open_page(
        "syntax", syntax=section, gold=GOLD, text="" if section == "gold" else "I saw the man with the hat."
    )
    trees = [each for each in panels(app) if hasattr(each.figure, "svg")]
    assert trees
    assert all(each.copies["Brackets"].startswith("(TOP") and "forest" in each.copies["LaTeX"] for each in trees)


def test_a_word_of_sentence_b_can_be_hidden_and_a_long_b_is_named(folders, tiny):
    position = tiny("bert").inputs.encode("The cat", "A dog").words[-1].start
    app = click(
        open_page("predictions", model=folders["bert"], text="The cat", pair="A dog", position=position),
        "Hide this word",
    )
    assert (app.query_params["text"], app.query_params["pair"]) == ("The cat", "A [MASK]")
    assert "The pair of sentences has" in messages(open_page("residual", pair="a " * 600).error)


def test_bfloat16_exports_and_draws(checkpoint):
    model = headscope.load(checkpoint("gpt2"), device="cpu", dtype=torch.bfloat16)
    trace = model.run("The cat sat.")
    assert np.array_equal(np.load(io.BytesIO(trace_npz(trace)))["attention"], trace.attention.float())
    with Host().answering():
        run, view, _ = fit(view_of(text="The cat sat.", corpus="The cat sat.", experiment="order"), model)
        for page in (page for path, page in PAGES.items() if path != "train"):
            made = [panel(run, view) for section in page.sections(run, view) for panel in section.panels]
            assert all(each.csv() for each in made if each and each.table)


@pytest.mark.parametrize("by", ["zero", "mean"])
def test_a_layer_that_is_off_reads_as_its_heads_off_one_by_one(by, bundled):
    whole, each = (
        bundled.run("The cat sat down.", experiment=headscope.Experiment(by=by, **off))
        for off in ({"attention_layers": [3]}, {"heads": [(3, head) for head in range(8)]})
    )
    torch.testing.assert_close(projected_norms(whole, "z")[3], projected_norms(each, "z")[3])
    taken = attention_maps(whole, reading="norms").values
    torch.testing.assert_close(taken[3], attention_maps(each, reading="norms").values[3])
    assert (taken[3].any(), taken[3].std(-2).max() < 1e-6, taken[2].std(-2).max() > 0.01) == (by == "mean", True, True)


def test_the_banner_predicts_where_the_chart_does(folders):
    app = open_page("predictions", model=folders["gpt2"], text="The cat sat on the mat", ablate="1.0", position=2)
    token, probability = panels(app)[0].figure.rows[0]
    assert "What follows token 2" in words(app)
    assert f"And after: “{token}” {probability:.1%}" in words(app)


def test_the_banner_finds_the_sentence_whose_tree_changes():
    app = open_page("residual", text="Hello! The man who saw the dog ran to the old house.", ablate_attention="0,1,2")
    assert "Sentence 2: The parser's tree loses" in words(app)


def test_an_experiment_that_a_new_text_clears_is_named():
    app = choose(open_page("residual", block="2-1", ablate="1.0"), "Sentence", "Dogs bark.")
    assert "cleared: token 2 blocked from token 1. Back" in messages(app.warning)
    assert not click(app, "Reset").warning


def test_a_second_sentence_that_is_not_read_is_mentioned(folders):
    assert "second sentence is left out" in words(open_page("residual", model=folders["gpt2"], pair="A dog"))


def test_the_banner_names_its_sentence_and_each_changed_tree_is_marked():
    app = open_page("syntax", text="Hello! The man who saw the dog ran to the old house.", ablate_attention="0,1,2")
    assert "Sentence 1: The parser's tree has the same brackets before and after." in words(app)
    assert "Other sentences whose trees change: 2." in words(app)
    assert ">+" in panel(app, "Sentence 2, changed").figure.svg


def test_the_guesses_are_for_the_word_that_was_just_hidden(folders, tiny):
    app = open_page("predictions", model=folders["bert"], text="The [MASK] sat on the mat")
    click(
        choose(app, "Predict at", tiny("bert").inputs.encode("The [MASK] sat on the mat").words[3].start),
        "Hide this word",
    )
    trace = tiny("bert").run("The [MASK] sat [MASK] the mat")
    second = [at for at, token in enumerate(trace.tokens) if token == "[MASK]"][1]
    guesses = panel(app, "Prediction for hidden word 4, after “sat”").figure.rows
    assert guesses[0][1] == pytest.approx(float(trace.logits[second].softmax(-1).max()))


def test_vectors_alone_are_not_passed_off_as_a_similarity(folders):
    app = open_page("why", model=folders["distilbert-bare"], text="The cat sat.", pair="A dog ran.")
    assert "isn't how similar two texts are" in words(app)
    assert not any("1.000" in each.facts.values() for each in panels(app))


def test_a_trailing_space_gets_a_hint(folders):
    app = open_page("predictions", model=folders["gpt2"], text="The cat sat on the ")
    assert "ends in a space" in words(app)
    assert "ends in a space" not in words(click(app, "Remove the space"))


def test_a_typed_mask_is_no_foreign_text(tiny):
    model = replace(tiny("bert"), name=CHINESE_BERT)
    notes = {text: [note(Run(model, text), View()) for note in NOTES] for text in ("今天很[MASK]。", "It is [MASK].")}
    assert (any(notes["今天很[MASK]。"]), any(notes["It is [MASK]."])) == (False, True)
