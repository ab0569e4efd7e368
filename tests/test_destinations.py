"""Every command checks its destination first, spares its inputs, keeps a file's mode and fails whole."""

import io
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from headscope.model import files
from headscope.model.errors import InputError
from headscope.model.native import ASSETS
from headscope.model.progress import progress_bar

PAIR = "I saw [NP the man with a hat].\tI saw [NP the man with 猫].\n"
INPUTS = {
    "pairs": PAIR,
    "scan": "The cat sat.\n",
    "heads": "(S (NP (DT The) (NN cat)) (VP (VBD sat)))\n",
    "slides": (ASSETS / "lessons" / "02-hand.toml").read_text(encoding="utf-8"),
}


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text(PAIR, encoding="utf-8")
    return Path("in.csv")


@pytest.mark.parametrize("name", ["in.csv", "./folder/../in.csv", "symbolic.csv", "hard.csv"])
@pytest.mark.parametrize("command", INPUTS)
def test_an_input_is_never_replaced(command, name, run, source):
    source.write_text(INPUTS[command], encoding="utf-8")
    Path("folder").mkdir()
    Path("symbolic.csv").symlink_to(source)
    Path("hard.csv").hardlink_to(source)
    status, _, err = run(command, source, "--output", name)
    assert (status, "reads that very file" in err, source.read_text(encoding="utf-8")) == (1, True, INPUTS[command])


def test_nor_is_standard_input_or_a_models_file(run, source, checkpoint, monkeypatch):
    with source.open(encoding="utf-8") as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        assert "reads that very file" in run("pairs", "-", "--output", source)[2]
    shutil.copytree(checkpoint("gpt2"), "model")
    assert "reads that very file" in run("export", "Hi", "--model", "model", "--output", "model/config.json")[2]


@pytest.mark.parametrize("command", [["pairs", "in.csv"], ["export", "Hi"], ["toy", "brackets"], ["train", "in.csv"]])
def test_a_read_only_place_is_refused_before_the_work(command, run, source):
    Path("locked").mkdir(0o555)
    Path("old.csv").write_text("old")
    Path("old.csv").chmod(0o444)
    with patch("headscope.cli.main.import_module", side_effect=AssertionError("the work began")):
        assert "is read-only" in run(*command, "--output", "locked/new.csv")[2]
        assert run(*command, "--output", "old.csv")[2].endswith(("it is read-only.\n", "old.csv is a file.\n"))
    assert Path("old.csv").read_text() == "old"


@pytest.mark.parametrize("mode", [0o600, 0o666, 0o750])
def test_a_file_keeps_its_mode_and_its_link_and_gets_a_byte_order_mark(mode, run, source):
    Path("old.csv").touch()
    Path("old.csv").chmod(mode)
    Path("link.csv").symlink_to("old.csv")
    assert run("pairs", source, "--output", "link.csv")[0] == 0
    assert (stat.S_IMODE(Path("old.csv").stat().st_mode), Path("link.csv").is_symlink()) == (mode, True)
    assert Path("old.csv").read_bytes().startswith(b"\xef\xbb\xbfgood,bad,margin\n")


def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / f"{'猫' * 80}.csv"
    files.write_whole(path, b"old")
    for failing in "fsync", "replace":  # a full disk; and Windows, where a file that Excel has open can't be replaced
        with (
            patch.object(os, failing, side_effect=PermissionError(13, "Access is denied")),
            pytest.raises(InputError, match="denied"),
        ):
            files.write_whole(path, b"new")
        assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


def test_windows_has_no_chown_and_its_pipes_have_a_code_page(run, source, monkeypatch):
    monkeypatch.delattr(os, "chown", raising=False)
    Path("out.csv").touch()
    assert run("pairs", source, "--output", "out.csv")[0] == 0
    piped = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", newline="\r\n")
    monkeypatch.setattr(sys, "stdout", piped)
    assert run("pairs", source)[0] == 0
    assert b"\xef\xbb\xbf" + piped.buffer.getvalue() == Path("out.csv").read_bytes()


def test_a_log_gets_a_line_of_progress_only_now_and_then(capsys, monkeypatch):
    clock = iter(range(10**6))
    monkeypatch.setattr("tqdm.std.time", lambda: next(clock) / 10)
    for _ in progress_bar("Training", "steps", range(1000)):
        next(clock)
    assert 1 <= capsys.readouterr().err.count("Training") <= 10


def test_no_file_is_read_or_written_in_the_systems_code_page(tmp_path):
    """Under the C locale, Python's default encoding is ASCII, which is stricter than any of Windows'."""
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    command = sys.executable, "-m", "headscope", "slides", "hand", "--language=zh", f"--output={tmp_path}/a.html"
    subprocess.run(command, env=os.environ | locale, check=True)
    assert "注意力" in (tmp_path / "a.html").read_text(encoding="utf-8")
