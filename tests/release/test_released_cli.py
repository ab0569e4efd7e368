"""Every command and flag that releases c0b9f20 and 10b64e2 document. These tests stay for good."""

import csv
import io
import json
import socket
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest
from websockets.sync.client import connect

import headscope
from headscope.cli.main import main

import driving

ENCODER = Path(__file__).parent / "stored" / "encoder"
TREES = (
    "(S (NP (DT The) (NN cat)) (VP (VBD saw) (NP (DT a) (NN dog))))\n(S (NP (PRP We)) (VP (VBD left) (NP (NN town))))\n"
)
COMMON = ["--model", ENCODER, "--max-tokens", 64, "--device", "cpu"]


def run(*arguments):
    assert main(list(map(str, arguments))) == 0


def test_serving():
    flags = "--host", "127.0.0.1", "--shared", "--models", str(ENCODER), "--max-tokens", "64", "--device", "cpu"
    with driving.app(*flags) as (url, _), build_opener(ProxyHandler({})).open(url) as response:
        assert response.status == 200


def test_python_m():
    done = subprocess.run([sys.executable, "-m", "headscope", "export"], capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)


def test_export(tmp_path, checkpoint):
    run("export", "The cat sat.", "--pair", "It purred.", "--words", "--output", tmp_path / "a.json", *COMMON)
    assert json.loads((tmp_path / "a.json").read_text())["labels"][6:8] == ["It", "purred"]
    crossed = "--model", checkpoint("t5"), "--target", "The dog", "--site", "cross"
    run("export", "The cat sat.", *crossed, "--output", tmp_path / "a.csv")
    header, first, *_ = csv.reader((tmp_path / "a.csv").read_text(encoding="utf-8-sig").splitlines())
    assert ",".join(header) == "layer,head,query_position,query,key_position,key,weight,model,site,unit,format_version"
    assert first[-3:] == ["cross", "piece", "1"]


def test_parse(tmp_path, capsys, monkeypatch):
    (tmp_path / "in.txt").write_text("She didn't go.\n")
    run("parse", tmp_path / "in.txt", "--method", "parser", *COMMON)
    assert " n't)" in capsys.readouterr().out
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a b c\n")))
    run("parse", "-", "--pretokenized", "--method", "attention", "--heads", "0.1", "1.4", "--bias", 100, *COMMON)
    assert capsys.readouterr().out == "(TOP (X (XX a) (X (XX b) (XX c))))\n"


def test_heads(tmp_path, capsys):
    (tmp_path / "in.ptb").write_text(TREES)
    run("heads", tmp_path / "in.ptb", "--bias", 1, "--output", tmp_path / "heads.csv", *COMMON)
    assert (tmp_path / "heads.csv").read_text().startswith("layer,head,label,score,baseline,count\n")
    (tmp_path / "in.conllu").write_text("1\tDogs\t_\t_\t_\t_\t2\tnsubj\t_\t_\n2\tbark\t_\t_\t_\t_\t0\troot\t_\t_\n")
    run("heads", tmp_path / "in.conllu", "--direction", "head", *COMMON)
    assert "0,0,nsubj,100.0,100.0,1" in capsys.readouterr().out


def test_train(tmp_path):
    trees, text = tmp_path / "in.ptb", tmp_path / "text.txt"
    trees.write_text(TREES)
    text.write_text("The dog barked at the moon.\nWe found the old keys.\n")
    brief = "--epochs", 1, "--seed", 3, "--device", "cpu", "--dev", trees
    sizes = "--layers", 1, "--width", 16, "--vocabulary", 500, "--embeddings", ENCODER
    taught = "--teacher", ENCODER, "--text", text, "--taught", 1
    run("train", trees, "--output", tmp_path / "new", "--work", tmp_path / "work", *brief, *sizes, *taught)
    run("train", trees, "--output", tmp_path / "head", "--base", ENCODER, *brief)
    assert any((tmp_path / "work").iterdir())
    for name, layers in ("new", 1), ("head", 2):
        model = headscope.load(tmp_path / name)
        assert model.config.n_layers == layers
        assert headscope.parse(model.run("We left.")).tree.words == ("We", "left", ".")


# Since 10b64e2

LIMITS = ["--memory", "1500MB", "--dtype", "bfloat16"]


def rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))


def test_serving_lessons_behind_a_proxy():
    port = driving.free_port()
    flags = "--behind-proxy", "one.test", "two.test", "--lessons", str(ENCODER.parent / "lessons"), *LIMITS
    with (
        driving.app(*flags, port=port),
        socket.create_connection(("127.0.0.1", port)) as ours,
        connect(
            "ws://two.test/_stcore/stream", sock=ours, subprotocols=["streamlit"]
        ) as stream,  # only the Host header
    ):
        assert stream.response.status_code == 101


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16", "float64"])
def test_dtype(dtype, tmp_path):
    run("export", "The cat sat.", "--output", tmp_path / "a.json", "--dtype", dtype, "--memory", "4GB", *COMMON)
    if dtype.endswith("16"):
        assert json.loads((tmp_path / "a.json").read_text())["model"].endswith(f"({dtype} weights)")


def test_memory_refuses_what_cant_fit(tmp_path):
    assert main(["export", "cat " * 400, "--memory", "10MB", "--output", str(tmp_path / "a.npz")]) == 1


def test_parse_and_heads_take_the_limits(tmp_path):
    (tmp_path / "in.txt").write_text("We left.\n")
    (tmp_path / "in.ptb").write_text(TREES)
    run("parse", tmp_path / "in.txt", *COMMON, *LIMITS)
    run("heads", tmp_path / "in.ptb", *COMMON, *LIMITS)


def test_scan(tmp_path):
    (tmp_path / "in.txt").write_text("The dog saw the dog.\n" + "cat " * 100 + "\nWe left.\n")
    run("scan", tmp_path / "in.txt", "--output", tmp_path / "heads.csv", *COMMON, *LIMITS)
    found = rows(tmp_path / "heads.csv")
    assert len(found) == 16
    assert set(found[0]) >= set("layer head previous next self duplicate induction separator entropy distance".split())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.csv", "The cat sat.,The cat ran.\nA row with one sentence.\n"),
        ("in.tsv", "bad\tgood\tcontrast\n*The cat ran.\tThe cat sat.\tThe dog sat.\n"),
        ("in.jsonl", '{"sentence_good": "The cat sat.", "sentence_bad": "The cat ran."}\n'),
    ],
    ids=["csv", "tsv", "jsonl"],
)
def test_pairs(name, content, tmp_path, checkpoint):
    (tmp_path / name).write_text(content)
    flags = "--model", checkpoint("gpt2"), "--max-tokens", 64, "--device", "cpu", *LIMITS
    run("pairs", tmp_path / name, "--output", tmp_path / "margins.csv", *flags)
    (row,) = rows(tmp_path / "margins.csv")
    assert list(row) == ["good", "bad", "margin"]
    assert (row["good"], row["bad"]) == ("The cat sat.", "The cat ran.")
    assert float(row["margin"]) != 0


def test_toy(tmp_path):
    run("toy", "translate", "--seed", 3, "--layers", 1, "--heads", 2, "--without", "norm", "--output", tmp_path)
    config = headscope.load(tmp_path).config
    assert (config.architecture, config.n_layers, config.n_heads) == ("encoder-decoder", 1, 2)
    name = json.loads((tmp_path / "headscope.json").read_bytes())["toy"]
    assert set(name.split(",")) >= {"toy:translate", "seed=3", "without=norm"}


@pytest.mark.parametrize(("task", "part"), [("induction", "positions"), ("brackets", "residual")])
def test_the_other_toys_get_as_far_as_their_folder(task, part, capsys):
    # Training these takes too long. A folder that holds a model is refused, once the task and part are accepted.
    assert main(["toy", task, "--without", part, "--output", str(ENCODER)]) == 1
    assert str(ENCODER) in capsys.readouterr().err


def test_slides_of_a_built_in_lesson(tmp_path):
    run("slides", "hand", "--language", "en", "--output", tmp_path / "hand.html")
    assert '<html lang="en">' in (tmp_path / "hand.html").read_text(encoding="utf-8")


def test_train_with_taught_heads_and_two_teachers(tmp_path):
    trees, text = tmp_path / "in.ptb", tmp_path / "text.txt"
    trees.write_text(TREES)
    text.write_text("The dog barked at the moon.\n")
    relations = "subject auxiliary marker adverb verb-modifier noun-modifier clause conjunct coordinator punctuation"
    sources = ["1.3", *relations.split()]
    heads = [f"{at // 8}.{at % 8}={source}" for at, source in enumerate(sources)]
    brief = "--epochs", 1, "--device", "cpu", "--layers", 2, "--width", 16, "--vocabulary", 500
    taught = "--teacher", ENCODER, "--teacher", ENCODER, "--text", text, "--head-teacher", ENCODER
    run("train", trees, "--output", tmp_path / "new", *brief, *taught, "--teach-heads", *heads)
    recorded = json.loads((tmp_path / "new" / "headscope.json").read_bytes())["heads"]
    assert [recorded[head.split("=")[0]]["source"] for head in heads] == sources


def test_train_in_bfloat16(tmp_path):
    (tmp_path / "in.ptb").write_text(TREES)
    brief = "--epochs", 1, "--device", "cpu", "--layers", 1, "--width", 16, "--vocabulary", 500
    run("train", tmp_path / "in.ptb", "--output", tmp_path / "new", "--bfloat16", *brief)
    assert headscope.parse(headscope.load(tmp_path / "new").run("We left.")).tree.words == ("We", "left", ".")
