"""Sets of minimal pairs: their margins against `transformers`, and what heads do for them."""

import csv
import io

import pytest
import torch

import headscope
from headscope.app_pages.experiments import pair_sets
from headscope.model.native import ASSETS
from headscope.model.sites import Head
from headscope.pairs import effects
from headscope.pairs.built_in import SETS
from headscope.pairs.pair import Pair
from headscope.pairs.reading import read_pairs
from headscope.pairs.scoring import Accuracy, ask, is_right, margins, score_pairs
from headscope.pairs.sheets import read_sheet

from checkpoints import original
from pages import hosting, messages, open_page, panel, panels, saved_rows, widget, words

PAIRS = [
    ("The cat sat on the mat.", "The cat ran on the mat."),
    ("No, she said; he went home.", 'No, she said; "he" went.'),
    ("The dog ran", "The dog ran home."),
]
NOTHING = headscope.Experiment()


def sheet(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@torch.no_grad()
def their_score(model, theirs, text):
    ids = model.inputs.encode(text).ids
    if model.config.causal:
        ids = torch.tensor(ids if model.inputs.encode(text).units[0].added else [theirs.config.bos_token_id, *ids])
        return float(theirs(ids[None]).logits[0, :-1].log_softmax(-1).gather(1, ids[1:, None]).sum())
    hidden = torch.tensor(ids).repeat(len(ids), 1).fill_diagonal_(model.inputs.mask_id)
    chances = theirs(hidden).logits.log_softmax(-1)
    return sum(float(chances[at, at, ids[at]]) for at in range(1, len(ids) - 1))


@pytest.mark.parametrize("family", ["gpt2", "llama", "bert", "roberta"])
def test_margins_are_those_of_transformers(family, tiny, checkpoint):
    model, theirs = tiny(family), original(family, checkpoint(family))
    expected = [their_score(model, theirs, good) - their_score(model, theirs, bad) for good, bad in PAIRS]
    found = score_pairs(model, (Pair(row, *pair) for row, pair in enumerate(PAIRS)))
    assert [margin for _, margin in found] == pytest.approx(expected, abs=2e-3)


def test_the_command_scores_phrases_and_reports_rows(run, tmp_path, bundled, checkpoint):
    rows = [
        ("good", "bad"),
        ("I saw [NP the man with a hat].", "I saw [NP the man with glee]."),
        ("No phrase.", "None here."),
        ("[ZZ It] is.", "It [ZZ is]."),
        ("[NP It] is.", "[NP It] is."),
    ]
    (tmp_path / "pairs.csv").write_text(sheet(rows))
    status, out, err = run("pairs", tmp_path / "pairs.csv")
    good, bad = (bundled.run(f"I saw the man with {thing}.") for thing in ("a hat", "glee"))
    expected = headscope.phrase_measure(good, "NP", 2, 7)(good) - headscope.phrase_measure(bad, "NP", 2, 6)(bad)
    (row,) = csv.DictReader(io.StringIO(out))
    assert (status, list(row), float(row["margin"])) == (
        0,
        ["good", "bad", "margin"],
        pytest.approx(expected, abs=1e-3),
    )
    for reason in "Row 3: this model is a parser", "Row 4: the parser has no label ZZ", "Row 5: the model reads both":
        assert reason in err
    assert "Pairs need a decoder" in run("pairs", tmp_path / "pairs.csv", "--model", checkpoint("t5"))[2]


def test_the_interval_is_wilsons():
    assert Accuracy(81, 263).interval == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe (1998), table II
    assert Accuracy(0, 20).interval == pytest.approx((0, 0.1611), abs=1e-4)


def asked_of(model, pairs=PAIRS):
    return [ask(model, Pair(row, *pair), NOTHING) for row, pair in enumerate(pairs, 1)]


def test_a_tie_is_not_right(tiny):
    found = torch.tensor([-1.0, 0.0, 1e-6, 2.0])
    assert is_right(found).tolist() == [False, False, True, True]
    assert Accuracy.of(found) == (2, 4)

    model = tiny("gpt2")
    no_output = [("hook_final", lambda states, hook: torch.zeros_like(states))]
    tied = margins(model, asked_of(model, PAIRS[:1]), NOTHING, no_output)
    assert tied.tolist() == [0]
    assert Accuracy.of(tied).right == 0


@pytest.mark.parametrize(("family", "by"), [("gpt2", "zero"), ("gpt2", "set"), ("bert", "set")])
def test_ablation_over_a_set_is_the_change_in_each_margin(family, by, tiny):
    model = tiny(family)
    asked = asked_of(model, PAIRS[::2])
    runs = [model.tracer.trace({"blocks": each.encoding}, NOTHING) for pair in asked for _, each in pair.signed]
    mean = torch.cat([each["blocks.1.attn.hook_z"][:, 2] for each in runs]).mean(0) * (by == "set")

    def replace(z, hook):
        z[:, :, 2] = mean

    changed = margins(model, asked, NOTHING, [("blocks.1.attn.hook_z", replace)])
    found = effects.ablation(model, asked, NOTHING, by, False, lambda _: None)
    change = (changed - margins(model, asked, NOTHING)).float()
    torch.testing.assert_close(found.by_pair[:, 1, 2], change, atol=1e-3, rtol=0)
    assert float(found.error[1, 2]) == pytest.approx(float(change.diff().abs()), abs=1e-3)  # of two values
    together = effects.knockout(model, asked, NOTHING, by, [Head(1, 2)], [1], lambda _: None)
    torch.testing.assert_close(together.top[0], changed, atol=1e-3, rtol=0)
    assert not torch.allclose(together.random[0, 0], changed)


def test_patching_and_direct_effects_leave_out_the_pairs_that_dont_suit(tiny):
    model = tiny("gpt2")
    asked = asked_of(model, [("The cat and the dog", "The cat and the mat", "The dog and the dog"), PAIRS[2]])
    patched = effects.patching(model, asked, NOTHING, "z", False, lambda _: None)
    direct = effects.direct(model, asked, NOTHING, lambda _: None)
    assert [[each.row for each in found.left_out] for found in (patched, direct)] == [[2], [2]]
    start = model.tokenizer.spelling(model.config.begin_id)
    good, contrast = (model.run(f"{start}The {animal} and the dog") for animal in ("cat", "dog"))
    expected = headscope.patch_heads(good, contrast, headscope.answer_measure(contrast, "dog and the dog"))
    torch.testing.assert_close(patched.mean, expected, atol=1e-3, rtol=0)
    lead = headscope.token_measure(good, "dog", "mat", len(good.tokens) - 2)
    torch.testing.assert_close(direct.mean, headscope.direct_effects(good, lead), atol=1e-4, rtol=0)


def test_every_study_draws_under_an_experiment(checkpoint):
    folder = str(checkpoint("gpt2"))
    text = sheet(
        [("The cat sat.", "The cat ran."), ("The cat sat on.", "The cat ran on."), ("Alone.",)], delimiter="\t"
    )
    given = {"model": folder, "experiment": "pairs", "pairs": text, "ablate": "0.1", "block": "1-0"}
    with hosting(models=[folder]):
        app = open_page("experiments", **given)
        assert "Row 3: it has only one sentence" in panel(app, "Rows left out").csv().decode().replace("3,", "Row 3: ")
        rows = saved_rows(panel(app, "Every pair"))
        asked = asked_of(headscope.load(folder), [(row["good"], row["bad"]) for row in rows])
        expected = margins(headscope.load(folder), asked, headscope.Experiment([(0, 1)]))
        assert [float(row["margin"]) for row in rows] == pytest.approx(expected.tolist(), abs=1e-4)
        for study in "ablate", "patch", "direct":
            every = saved_rows(panel(open_page("experiments", **given, study=study), "Every head"))
            assert (every[0]["experiment"], "two standard errors" in every[0]) == ("head 0.1 zeroed", True)
        assert panel(open_page("experiments", **given, study="top"), "Accuracy without the top heads").facts
        assert "This set needs a language model" in messages(
            open_page("experiments", experiment="pairs", pair_set="objects").info
        )


def test_two_pairs_get_whole_ticks_a_full_axis_and_a_true_banner(checkpoint):
    folder = str(checkpoint("gpt2"))
    rows = [("good", "bad", "group"), (*PAIRS[0], "one way"), (*PAIRS[0][::-1], "the other")]  # so one is right
    with hosting(models=[folder]):
        app = open_page("experiments", model=folder, experiment="pairs", pairs=sheet(rows), ablate="0.1")
    assert panel(app, "1 of 2 right").figure.plotly()["layout"]["xaxis"]["tickvals"] == [1, 2]
    by_group = panel(app, "Accuracy by group").figure.plotly()
    assert (by_group["layout"]["xaxis"]["range"], by_group["data"][0]["text"]) == ([0, 100], ["0.0", "100.0"])
    assert "gets right stays at 50%. The mean margin stays at 0.000." in words(app)


@pytest.mark.parametrize(
    ("after", "said"), [(0.5, "from 25% to 50%"), (0.251, "from 25.0% to 25.1%"), (0.2501, "from 25.00% to 25.01%")]
)
def test_a_change_in_the_share_has_the_digits_to_show_it(after, said):
    assert said in pair_sets._share_change(0.25, after)


@pytest.mark.parametrize("name", [name for name, each in SETS.items() if each.language == "zh"])
def test_a_chinese_set_can_be_patched_character_by_character(name):
    pairs = list(read_pairs(read_sheet("set.tsv", ASSETS / "pairs" / f"{name}.tsv")))
    assert len({pair.good for pair in pairs}) == 24
    for pair in pairs:
        assert " " not in "".join(pair[1:])
        for other in pair.bad, pair.contrast:
            assert 1 <= sum(ours != theirs for ours, theirs in zip(pair.good, other, strict=True)) <= 2


def test_a_set_in_another_language_is_refused_and_leads_to_a_model_that_reads_it():
    app = open_page("experiments", experiment="pairs", pair_set="zh-objects")
    assert "This set is in Chinese, which Headscope parser doesn't read" in messages(app.info)
    assert not panels(app)
    assert widget(app, "Open Chinese BERT")
    assert panel(open_page("experiments", experiment="pairs"), "Every pair").provenance.text.startswith("prepositional")
