"""What release c0b9f20 wrote, in stored/, still opens whole. Never write those files again.

`encoder` is from `headscope train`, and `head` from `headscope train --base encoder` with narrower layers. The exports
are of TEXT, by word, on `encoder`. expected.json holds what that release computed from the two folders.
"""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import headscope
from headscope.cli.main import main
from headscope.panels.lessons import read_lesson

STORED = Path(__file__).parent / "stored"
TEXT = "The café shut."


@pytest.fixture(autouse=True)
def beside_the_folders(monkeypatch):
    monkeypatch.chdir(STORED)  # the head names its base by a relative path


@pytest.mark.parametrize("name", ["encoder", "head"])
def test_a_model_folder_gives_the_same_numbers(name):
    expected = json.loads(Path("expected.json").read_bytes())[name]
    trace = headscope.load(name, device="cpu").run("The dog saw a cat in the garden.")
    parse = headscope.parse(trace)
    assert (trace.token_ids, str(parse.tree)) == (expected["token_ids"], expected["tree"])
    assert trace.attention[1, 3, -1].tolist() == pytest.approx(expected["last_row"], abs=1e-5)
    assert trace.residual_norms[-1].tolist() == pytest.approx(expected["norms"], abs=1e-4)
    assert parse.ranked(1)[0][1] == pytest.approx(expected["best"], rel=1e-3)


def test_a_lesson_keeps_its_steps():
    lesson = read_lesson(Path("lesson.toml").read_bytes())
    assert (len(lesson.steps), lesson.title["zh"]) == (11, "格式 1 的所有视图")
    assert (lesson.steps[0].settings["token"], lesson.steps[0].controls) == (5, ("unit",))


def fields(path):
    if path.suffix == ".csv":
        header, *rows = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
        columns = dict(zip(header, zip(*rows, strict=True), strict=True))
        return columns | {"weight": list(map(float, columns["weight"]))}
    return json.loads(path.read_bytes()) if path.suffix == ".json" else dict(np.load(path, allow_pickle=False))


@pytest.mark.parametrize("kind", ["csv", "json", "npz"])
def test_an_export_still_has_every_field_with_the_same_values(kind, tmp_path):
    written = tmp_path / f"export.{kind}"
    assert main(["export", TEXT, "--model", "encoder", "--words", "--device", "cpu", "--output", str(written)]) == 0
    now = fields(written)
    for name, value in fields(Path(written.name)).items():
        if np.asarray(value).dtype.kind == "f":
            np.testing.assert_allclose(now[name], value, atol=1e-5)
        else:
            np.testing.assert_array_equal(now[name], value)
