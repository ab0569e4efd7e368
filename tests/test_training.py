"""Training through the command line, which must never destroy anything."""

import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch

import headscope
from headscope.cli.main import main
from headscope.model.native import ASSETS
from headscope.model.reading import read_lines
from headscope.model.training import loop
from headscope.syntax.parser import require_parser
from headscope.syntax.scoring import Score
from headscope.syntax.training import recipe, scratch
from headscope.syntax.training.probes import with_random_weights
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


def test_tuning_teaches_the_blocks_to_parse_and_saves_what_it_scored(run, tmp_path, checkpoint, monkeypatch):
    base = checkpoint("bert")
    status, _, err = run(
        "train", EXAMPLES, "--dev", EXAMPLES, "--output", tmp_path, "--base", base, "--tune", "--epochs", 40
    )
    assert status == 0, err
    model, plain = headscope.load(tmp_path), headscope.load(base)
    assert not torch.allclose(model.run("The cat sat.").attention, plain.run("The cat sat.").attention, atol=1e-3)
    parser = require_parser(model)

    def f1_on(encoder):
        score = Score()
        for tree in read_trees(read_lines(Path(EXAMPLES))):
            trace = encoder.tracer.trace({"blocks": encoder.inputs.encode_words(tree.words)}, headscope.Experiment())
            score.add(tree, parser.parse(trace).tree)
        return score.labelled_f1

    assert f1_on(model) == pytest.approx(parser.notes["f1"], abs=1)
    assert f1_on(plain) < parser.notes["f1"] - 3

    # One epoch is far too few from the start, so this score can come only from the teacher's adapter.
    monkeypatch.setattr("headscope.syntax.training.frozen._TEMPERATURE", 1)  # so weak a parser isn't too sure
    (tmp_path / "text.txt").write_text("The dog barked at the moon.\n")
    taught = "--teacher", tmp_path, "--text", tmp_path / "text.txt", "--epochs", 1, "--output", tmp_path / "taught"
    assert run("train", EXAMPLES, "--dev", EXAMPLES, "--base", base, "--tune", "--bfloat16", *taught)[0] == 0
    assert require_parser(headscope.load(tmp_path / "taught")).notes["f1"] > parser.notes["f1"] - 3


@pytest.mark.parametrize("family", ["gpt2", "t5"])
def test_probes_alone_give_any_model_trees_at_each_layer(family, run, tmp_path, checkpoint):
    arguments = "--dev", EXAMPLES, "--output", tmp_path, "--base", checkpoint(family), "--probes-only"
    assert run("train", EXAMPLES, *arguments)[0] == 0
    assert {path.name for path in tmp_path.iterdir()} == {"headscope.json", "probes.json", "probes.safetensors"}
    model = headscope.load(tmp_path)
    parser, depth, trace = require_parser(model), model.config.n_layers, model.run("The cat sat.")
    assert parser.is_probe
    assert len(parser.notes["probe_f1"]) == len(parser.notes["control_f1"]) == depth
    assert [headscope.parse(trace, layer=layer).config.layers for layer in range(depth)] == list(zip(range(depth)))
    for layer in -1, depth:
        with pytest.raises(headscope.HeadscopeError, match="probes on layers 0 to"):
            headscope.parse(trace, layer=layer)


def test_the_control_has_none_of_the_trained_weights():
    model = headscope.load()
    trained, control = model.network.state_dict(), with_random_weights(model, 0).network.state_dict()
    assert not any(torch.allclose(trained[name], control[name]) for name in trained)
    assert control["blocks.token_table"].equal(with_random_weights(model, 0).network.blocks.token_table)


def test_conllu_trains_a_parser_that_cuts_its_own_words(run, tmp_path, checkpoint):
    rows = ["1 我们 _ PRON _ _ 2 nsubj", "2 喜欢 _ VERB _ _ 0 root", "3 音乐 _ NOUN _ _ 2 obj", ""]
    (tmp_path / "zh.conllu").write_text("\n".join(row.replace(" ", "\t") for row in rows * 10), "utf-8")
    arguments = "--output", tmp_path / "zh", "--base", checkpoint("bert"), "--tune", "--epochs", 60
    status, _, err = run("train", tmp_path / "zh.conllu", *arguments)
    assert (status, "derived from dependencies" in err) == (0, True)
    model = headscope.load(tmp_path / "zh")
    assert require_parser(model).derived
    tree = headscope.parse(model.run("我们喜欢音乐")).tree
    assert tree.words == ("我们", "喜欢", "音乐")
    assert set(tree.brackets) == {("S", 0, 3), ("NP", 0, 1), ("VP", 1, 3), ("NP", 2, 3)}


def test_a_teacher_of_penn_trees_cant_teach_derived_ones(run, tmp_path):
    status, _, err = run(
        "train", ASSETS / "examples.conllu", "--output", tmp_path, "--teacher", "bundled", "--text", EXAMPLES
    )
    assert (status, "learnt from Penn trees" in err) == (1, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--tune"], "give --base"),
        (["--tune", "--base", "bundled"], "bundled"),
        (["--probes-only", "--base", "bundled", "--teacher", "bundled", "--text", EXAMPLES], "treebanks alone"),
        (["--dev", ASSETS / "examples.conllu"], "give one kind"),
    ],
)
def test_what_cant_be_trained_is_refused_at_once(arguments, cause, run, tmp_path):
    status, _, err = run("train", EXAMPLES, "--output", tmp_path, *arguments)
    assert (status, cause in err.splitlines()[-1]) == (1, True)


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
        during.setattr(recipe, "train_probes", Mock(side_effect=KeyboardInterrupt))
        assert (run(*arguments)[0], contents(tmp_path)) == (130, {})
    assert run(*arguments)[0] == 0
    assert (len(contents(tmp_path)), contents(tmp_path / "unfinished")) == (7, {"thesis.pt": b"precious"})


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """Two models of the same sizes."""
    folders = [tmp_path_factory.mktemp("twin") for _ in range(2)]
    for seed, folder in enumerate(folders):
        main(["train", EXAMPLES, "--epochs=1", *SMALL, f"--seed={seed}", f"--output={folder}"])
    return folders


@pytest.mark.parametrize(
    "swapped",
    [
        ["parser.json", "parser.safetensors"],
        ["parser.json"],
        ["model.safetensors"],
        ["probes.json", "probes.safetensors"],
    ],
)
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
