"""Every command and flag that release c0b9f20 documents. These tests stay for good."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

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
