"""Toy models: their tasks, their folders, and the Train page."""

import io
import json
import zipfile
from dataclasses import asdict
from itertools import islice

import pytest
import torch

import headscope
from headscope.app_pages.menu import PAGES
from headscope.model.native import read_config
from headscope.toys.data import examples
from headscope.toys.recipe import Recipe, read_name
from headscope.toys.saving import zipped
from headscope.toys.tasks import TASKS
from headscope.toys.training import Training, train

from pages import choose, click, hosting, messages, open_page, panel, panels

SMALL = {"toy_layers": 1, "toy_heads": 1}


@pytest.mark.parametrize("name", TASKS)
def test_examples_are_right_unseen_and_not_solved_by_position(name):
    trained, tested = (list(islice(examples(TASKS[name], split), 500)) for split in ("train", "test"))
    assert not {tuple(each.words) for each in trained} & {tuple(each.words) for each in tested}
    offsets = [answer.position - answer.source for each in trained for answer in each.answers]
    assert max(map(offsets.count, set(offsets))) < 0.6 * len(offsets)
    for example in trained if name != "translate" else ():
        for position, word, source in example.answers:
            between = example.words[source : position - 1]
            assert example.words[source - 1].lstrip("(") == word
            if name == "brackets":
                assert 2 * between.count(")") == len(between)
            else:
                assert example.words[source - 2] == example.words[position - 1]


def test_the_command_saves_a_translator(run, tmp_path):
    status, _, err = run("toy", "translate", "--seed", 3, "--output", tmp_path)
    assert status == 0, err
    model = headscope.load(tmp_path)
    assert model.generate("busy doctors drink tea in Beijing now") == "忙碌的医生现在在北京喝茶"
    with pytest.raises(headscope.HeadscopeError, match=r"doesn't know “eats”\. Its words are: I you we"):
        model.run("I eats rice")
    assert "already holds a model" in run("toy", "translate", "--output", tmp_path)[2]
    assert "task must be one of translate" in run("toy", "sing", "--output", tmp_path / "other")[2]


@pytest.mark.parametrize("recipe", [Recipe("induction", without="positions"), Recipe("brackets", 7, 3, 2, "norm")])
def test_a_folder_is_the_model_that_was_trained(recipe, briefly, run, tmp_path):
    options = (f"--{name}={value}" for name, value in recipe._asdict().items() if name != "task")
    assert run("toy", recipe.task, *options, "--output", tmp_path)[0] == 0
    torch.manual_seed(99)  # which training must not depend on
    saved, trained = headscope.load(tmp_path), train(Training(recipe)).model()
    text = TASKS[recipe.task].samples[0]
    assert (saved.config, read_name(recipe.name(4))) == (recipe.config, (recipe, 4))
    assert torch.equal(saved.run(text)["hook_final"], trained.run(text)["hook_final"])
    assert torch.equal(
        saved.run(text).attention, saved.run(text, experiment=headscope.Experiment(off=[recipe.without])).attention
    )


def test_a_snapshot_opens_on_other_pages_and_the_slider_goes_along():
    with hosting("--shared"):
        app = open_page("train", text="My own sentence.", **SMALL)
        assert not panels(app)
        assert float(panel(click(app, "Train"), "Loss").facts["Right in the end"].rstrip("%")) >= 95
        app.select_slider[0].set_value(20).run()
        early = panel(app, "Head cross 0.0 at step 20").figure.values
        linked = open_page("train", **app.query_params)
        assert torch.equal(panel(linked, "Head cross 0.0 at step 20").figure.values.nan_to_num(), early.nan_to_num())
        click(app, "Open this snapshot on every page")
        assert torch.equal(panels(app)[1].figure.values, early)
        app.select_slider[0].set_value(app.query_params["model"].replace("step=20", "step=0")).run()
        assert (app.query_params["site"], torch.equal(panels(app)[1].figure.values, early)) == ("cross", False)
        assert "Its words are" in messages(choose(app, "Sentence", "We eat cake").error)


def test_a_run_beside_the_normal_one_can_be_shown_and_saved(briefly, tmp_path, monkeypatch):
    monkeypatch.setattr("headscope.ui.host._BARELY_A_WAIT", 0)
    with hosting():
        app = open_page("train", task="brackets", seed=11, beside="residual", variant=1, trained=1)
        assert [each.name for each in panel(app, "Loss").figure.series] == ["loss, normal", "loss, no residuals"]
        grid = panel(app, "Every head at step 4")
    training = train(Training(Recipe("brackets", 11, without="residual")))
    zipfile.ZipFile(io.BytesIO(zipped(training, 4, "toy"))).extractall(tmp_path)
    assert torch.equal(
        headscope.load(tmp_path / "toy").run(grid.provenance.text).attention, grid.provenance.run.trace.attention
    )


@pytest.mark.parametrize(
    "name", ["toy:translate,seed=12", "toy:induction,seed=12,without=positions", "toy:brackets,seed=12,without=norm"]
)
def test_every_page_works_on_a_toy(name, briefly):
    text = TASKS[read_name(name)[0].task].samples[0]
    sections = [("experiments", {"experiment": each, "other": text}) for each in ("compare", "patch", "order")]
    with hosting():
        for page, more in [*((page, {}) for page in PAGES if page not in ("hand", "train", "treebank")), *sections]:
            app = open_page(page, model=name, **more)
            assert (messages(app.error), bool(panels(app))) == ("", True), (page, more)
        assert "seed must be" in messages(open_page("attention", model="toy:brackets,seed=10000").error)


def test_a_folder_that_lists_a_stacks_rotary_and_scaling_opens():
    config = Recipe("translate").config
    fields = {"rotary": None, "scale_scores": True, "qk_norm": False}
    stored = {name: value for name, value in asdict(config).items() if name != "rules"} | fields
    stored["decoder"] |= fields
    assert read_config(json.loads(json.dumps(stored))) == config
