"""The command line."""

import csv
import io
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from headscope.model.native import ASSETS
from headscope.syntax.treebank import read_trees

import driving

EXAMPLES = str(ASSETS / "examples.ptb")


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

    def fill_the_disk(_descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fill_the_disk)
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
        (["train", ASSETS / "examples.json", "--output", "model"], "Found no Penn trees"),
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
    monkeypatch.setattr("headscope.ui.flags._chosen", [])
    run("--shared", "--host", "0.0.0.0")
    assert f"--browser.serverAddress={socket.gethostname()}" in started


def test_the_trees_before_a_bad_byte_are_written(run, tmp_path):
    (tmp_path / "in.txt").write_bytes(b"Hi there.\n" * 299 + b"caf\xe9\nMore.\n")
    status, out, err = run("parse", tmp_path / "in.txt")
    assert (status, len(out.splitlines()), "Line 300 isn't UTF-8" in err) == (1, 299, True)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["parse", "heads"])
def test_a_full_disk_gets_one_line(command):
    with open("/dev/full", "w") as full:
        given = {"input": "(S (NN a) (VP (VB b) (NN c)))", "stdout": full, "stderr": subprocess.PIPE, "text": True}
        done = subprocess.run([sys.executable, "-m", "headscope", command, "-"], **given)
    assert (done.returncode, done.stderr) == (1, "headscope: Writing the output failed: No space left on device.\n")


def test_heads_reports_what_it_left_out(run, tmp_path):
    (tmp_path / "joined.ptb").write_text("\ufeff(S (-NONE- *) (NN a) (VP (VB b) (NN c)))\n" * 3, encoding="utf-8")
    err = run("heads", tmp_path / "joined.ptb")[2]
    assert "Scored 3 sentences" in err
    assert "traces and empty elements: 3" in err


@pytest.mark.parametrize(
    ("flags", "accepted"),
    [([], ["localhost"]), (["--behind-proxy", "class.test"], ["localhost", "class.test"]), (["--shared"], None)],
)
def test_a_local_app_answers_only_to_its_own_names(flags, accepted):
    def opens(port, host):
        with socket.create_connection(("127.0.0.1", port)) as ours:
            try:  # the name goes only in the Host header
                with connect(f"ws://{host}/_stcore/stream", sock=ours, subprotocols=["streamlit"]):
                    return True
            except InvalidStatus:
                return False

    names, port = ["localhost", "class.test", "other.test"], driving.free_port()
    with driving.app(*flags, port=port):
        assert [name for name in names if opens(port, name)] == (accepted or names)
