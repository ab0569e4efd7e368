"""The command line, and training through it."""

import csv
import io
import json
import socket
import sys

import numpy as np
import pytest
import torch

import headscope
from headscope.cli.main import main
from headscope.model.native import ASSETS
from headscope.model.training import loop
from headscope.syntax.training import scratch
from headscope.syntax.training.tidy import tidy
from headscope.syntax.treebank import read_trees

EXAMPLES = str(ASSETS / "examples.ptb")
SMALL = ["--layers", "2", "--width", "32", "--device", "cpu"]


@pytest.fixture
def run(capsys):
    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit_:
            status = exit_.code
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize("method", ["parser", "attention"])
def test_parse_writes_a_line_for_each_line(method, run, tmp_path):
    path = tmp_path / "in.txt"
    path.write_bytes(("\ufeffShe didn't go.\r\n\r\n" + "word " * 300 + "\r\nTea (green) helps.\r\nHi").encode())
    status, out, err = run("parse", path, "--method", method)
    lines = out.splitlines()
    assert (status, len(lines), lines[1]) == (0, 5, "")
    assert [len(tree.words) for tree in read_trees(lines)] == [5, 300, 6, 1]
    assert "Line 3: The sentence has 300 words" in err
    assert "flat trees: 1" in err


def test_parse_reads_pretokenized_standard_input(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"A well-known -LRB- old -RRB- cat\n")))
    (tree,) = read_trees([run("parse", "-", "--pretokenized")[1]])
    assert tree.words == ("A", "well-known", "(", "old", ")", "cat")


def test_heads_writes_the_documented_table(run, tmp_path, bundled):
    status, _, err = run("heads", EXAMPLES, "--output", tmp_path / "heads.csv")
    rows = list(csv.DictReader((tmp_path / "heads.csv").read_text().splitlines()))
    assert (status, list(rows[0])) == (0, ["layer", "head", "label", "score", "baseline", "count"])
    overall = [float(row["score"]) for row in rows if row["label"] == "all"]
    assert len(overall) == bundled.config.n_layers * 8
    assert overall == sorted(overall, reverse=True)
    assert {"NP", "VP"} < {row["label"] for row in rows}
    assert "Scored 40 sentences" in err


def test_export(run, tmp_path, bundled):
    for kind in "npz", "json", "csv", "html":
        assert run("export", "The cat sat.", "--output", tmp_path / f"out.{kind}", "--device", "cpu")[0] == 0
    assert np.array_equal(np.load(tmp_path / "out.npz")["attention"], bundled.run("The cat sat.").attention)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.csv", "out.html", "out.json", "out.npz"]


def test_a_failed_export_leaves_the_old_file_whole(run, tmp_path, monkeypatch):
    path = tmp_path / "out.json"
    path.write_text("precious")
    assert run("export", "a " * 600, "--output", path)[0] == 1

    def fill_the_disk(self, content):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(type(path), "write_bytes", fill_the_disk)
    assert "No space left" in run("export", "Hi", "--output", path)[2]
    assert [each.read_text() for each in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export", "Hi", "--output", "out.pdf"], "must end in"),
        (["export", "Hi", "--output", "missing/out.csv"], "no folder missing"),
        (["export", " ", "--output", "out.csv"], "Type a sentence"),
        (["--max-tokens", "3", "export", "one two", "--output", "out.csv"], "4 tokens; the limit is 3"),
        (["parse", "missing.txt"], "Can't read missing.txt"),
        (["parse", EXAMPLES, "--model", "./missing"], "no folder"),
        (["parse", EXAMPLES, "--method", "attention", "--heads", "99.0"], "no layer 99"),
        (["parse", EXAMPLES, "--method", "magic"], "invalid choice"),
        (["heads", ASSETS / "examples.json"], "Found no Penn trees"),
        (["train", ASSETS / "examples.json", "--output", "model"], "has no Penn trees"),
        (["train", EXAMPLES, "--output", ASSETS / "bundled"], "already holds a model"),
        (["--port", "99999"], "from 1 to 65,535"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, err = run(*arguments)
    assert status != 0
    assert (out, len(err.splitlines())) == ("", 1)
    assert message in err


def test_a_busy_port_gets_one_line(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = run("--port", taken.getsockname()[1])
    assert (status, len(err.splitlines())) == (1, 1)


def test_a_wildcard_host_names_itself_so_that_streamlit_asks_no_web_service(run, monkeypatch):
    from streamlit.web import cli

    from headscope.cli import serve

    started = []
    monkeypatch.setattr(serve, "_check_address", lambda *_: None)
    monkeypatch.setattr(serve, "_warm_up", lambda: None)
    monkeypatch.setattr(cli, "main", lambda arguments, **_: started.extend(arguments))
    monkeypatch.setattr("headscope.ui.settings._chosen", [])
    run("--shared", "--host", "0.0.0.0")
    assert f"--browser.serverAddress={socket.gethostname()}" in started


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
    steps, loss = [], scratch.summed_loss

    def interrupt_once(*given):
        steps.append(None)
        if len(steps) == 4:
            raise KeyboardInterrupt
        return loss(*given)

    monkeypatch.setattr(scratch, "summed_loss", interrupt_once)
    assert run(*arguments, tmp_path / "resumed")[0] == 130
    assert run(*arguments, tmp_path / "resumed")[0] == 0
    assert len(steps) == 6 + 1
    whole, resumed = (
        headscope.load(tmp_path / name).run("The cat sat.")["hook_final"] for name in ("whole", "resumed")
    )
    torch.testing.assert_close(whole, resumed, atol=5e-3, rtol=0)


def test_treebank_habits_are_evened_out():
    (tree,) = read_trees(["(TITLE (NP (NML (NN a) (NN b)) (SU /) (SBAR (NP (WDT that)) (S (VP (VBZ is))))))"])
    assert str(tidy(tree)) == "(TOP (NP (NN a) (NN b) (SBAR (WHNP (WDT that)) (S (VP (VBZ is))))))"
