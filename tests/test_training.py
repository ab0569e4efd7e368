"""Training through the command line, which must never destroy anything."""

import json
import shutil
from unittest.mock import Mock

import pytest
import torch

import headscope
from headscope.cli.main import main
from headscope.model.native import ASSETS
from headscope.model.training import loop
from headscope.syntax.training import recipe, scratch
from headscope.syntax.training.tidy import tidy
from headscope.syntax.treebank import read_trees

EXAMPLES = str(ASSETS / "examples.ptb")
SMALL = ["--layers", "2", "--width", "32", "--device", "cpu"]


def test_a_new_encoder_learns_from_trees_and_a_teacher(run, tmp_path):
    text = tmp_path / "text.txt"
    text.write_text("The dog barked at the moon.\nWe can't find the keys.\n")
    taught = ["--teacher", "bundled", "--text", text, "--embeddings", "bundled"]
    status, _, err = run(
        "train", EXAMPLES, "--output", tmp_path / "model", "--dev", EXAMPLES, "--epochs", 100, *SMALL, *taught
    )
    assert status == 0, err
    notes = json.loads((tmp_path / "model" / "parser.json").read_text())["notes"]
    assert notes["f1"] > 60  # on its own training trees: this shows only that it learns
    assert len(notes["probe_f1"]) == 2
    assert headscope.parse(headscope.load(tmp_path / "model").run("The 東 sat.")).tree.words == (
        "The",
        "東",
        "sat",
        ".",
    )
    assert not (tmp_path / "model" / "unfinished").exists()


def test_a_head_trains_on_a_frozen_model(run, tmp_path, checkpoint):
    assert run("train", EXAMPLES, "--output", tmp_path, "--base", checkpoint("bert"), "--epochs", 1)[0] == 0
    (tmp_path / "text.txt").write_text("The dog barked at the moon.\n")
    taught = ["--teacher", tmp_path, "--text", tmp_path / "text.txt", "--epochs", 1]
    assert run("train", EXAMPLES, "--output", tmp_path / "taught", "--base", checkpoint("bert"), *taught)[0] == 0
    model = headscope.load(tmp_path / "taught")
    assert model.config.positions == "learned"
    assert headscope.parse(model.run("She didn't go.")).tree.words == ("She", "did", "n't", "go", ".")


def test_training_resumes_to_the_same_weights(run, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    arguments = ["train", EXAMPLES, "--epochs", 6, *SMALL, "--output"]
    run(*arguments, tmp_path / "whole")
    steps, pool = [], scratch.pool_words

    def interrupt_once(*given):
        steps.append(None)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return pool(*given)

    monkeypatch.setattr(scratch, "pool_words", interrupt_once)
    assert run(*arguments, tmp_path / "resumed")[0] == 130
    assert run(*arguments, tmp_path / "resumed")[0] == 0
    assert len(steps) == 6 * 2 + 1  # an epoch has two batches, and one step is taken twice
    whole, resumed = (
        headscope.load(tmp_path / name).run("The cat sat.")["hook_final"] for name in ("whole", "resumed")
    )
    torch.testing.assert_close(whole, resumed, atol=5e-3, rtol=0)


def test_treebank_habits_are_evened_out():
    (tree,) = read_trees(["(TITLE (NP (NML (NN a) (NN b)) (SU /) (SBAR (NP (WDT that)) (S (VP (VBZ is))))))"])
    assert str(tidy(tree)) == "(TOP (NP (NN a) (NN b) (SBAR (WHNP (WDT that)) (S (VP (VBZ is))))))"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_finished_model_is_never_replaced(run, tmp_path):
    arguments = ["train", EXAMPLES, "--epochs", 1, *SMALL, "--output", tmp_path / "m", "--work", tmp_path / "wk"]
    assert run(*arguments)[0] == 0
    before = contents(tmp_path / "m")
    status, _, err = run(*arguments, "--seed", 1)
    assert (status, "already holds a model" in err, contents(tmp_path / "m")) == (1, True, before)


def test_a_model_appears_whole_or_not_at_all_and_only_our_files_are_deleted(run, tmp_path, monkeypatch):
    (tmp_path / "unfinished").mkdir()
    (tmp_path / "unfinished" / "thesis.pt").write_text("precious")
    arguments = ["train", EXAMPLES, "--epochs", 1, *SMALL, "--output", tmp_path]
    with monkeypatch.context() as during:
        during.setattr(recipe, "train_on_vectors", Mock(side_effect=KeyboardInterrupt))
        assert (run(*arguments)[0], contents(tmp_path)) == (130, {})
    assert run(*arguments)[0] == 0
    assert (len(contents(tmp_path)), contents(tmp_path / "unfinished")) == (5, {"thesis.pt": b"precious"})


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two models of the same sizes."""
    folders = [tmp_path_factory.mktemp("twin") for _ in range(2)]
    for seed, folder in enumerate(folders):
        main(["train", EXAMPLES, "--epochs=1", *SMALL, f"--seed={seed}", f"--output={folder}"])
    return folders


@pytest.mark.parametrize("swapped", [["parser.json", "parser.safetensors"], ["parser.json"], ["model.safetensors"]])
def test_parts_of_two_models_are_refused(swapped, twins, tmp_path):
    folder = shutil.copytree(twins[0], tmp_path / "mixed")
    for name in swapped:
        shutil.copy(twins[1] / name, folder)
    with pytest.raises(headscope.HeadscopeError, match="another model's"):
        headscope.load(folder)


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("tokenizer.model", None, "tokenizer.model is truncated"),
        ("tokenizer.model", "bundled", "another model's"),
        ("parser.*", "bert-parser", "another model's parser"),
    ],
)
def test_a_folder_without_digests_is_checked_by_its_sizes(name, source, message, twins, tmp_path, run):
    folder = shutil.copytree(twins[0], tmp_path / "old")
    for path in folder.glob(name):
        path.write_bytes((ASSETS / source / path.name).read_bytes() if source else b"")
    for path in folder.glob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"sha256": None}))
    status, out, err = run("parse", EXAMPLES, "--model", folder)
    assert (status, out, len(err.splitlines()), message in err) == (1, "", 1, True)
