"""What the releases wrote, in stored/, still opens whole. Never write those files again.

c0b9f20: `encoder` is from `headscope train`, and `head` from `headscope train --base encoder` with narrower layers. The
exports are of TEXT, by word, on `encoder`. expected.json holds what that release computed from the two folders.

10b64e2: `toy` is from `headscope toy translate --layers 1 --heads 2 --seed 3`, and toy.json holds what it computed.
slides.html is from `headscope slides slides.toml --language zh`. The lesson in `lessons` names every panel and control.
"""

import csv
import json
import re
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest

import headscope
from headscope.app_pages.learn.lessons import read_lesson
from headscope.cli.main import main

from pages import hosting, open_page, panels

STORED = Path(__file__).parent / "stored"
TEXT = "The café shut."
STEPS = tomllib.loads((STORED / "lessons" / "01-everything.toml").read_text(encoding="utf-8"))["steps"]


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


# Since 10b64e2


def test_a_toys_folder_gives_the_same_numbers():
    expected = json.loads(Path("toy.json").read_bytes())
    trace = headscope.load("toy", device="cpu").run("We eat noodles at school today.")
    assert (trace.token_ids, trace.answer) == (expected["token_ids"], expected["answer"])
    assert trace.attention[0, 1, -1].tolist() == pytest.approx(expected["last_row"], abs=1e-5)
    assert trace.cross_attention[0, 1, 2].tolist() == pytest.approx(expected["cross_row"], abs=1e-5)
    assert trace.logits[2].tolist() == pytest.approx(expected["logits"], abs=1e-4)


def test_slides_carry_their_format_version(tmp_path):
    def version(path):
        page = path.read_text(encoding="utf-8")
        assert '<html lang="zh">' in page
        return int(re.search(r'<meta name="headscope-format-version" content="(\d+)">', page)[1])

    written = tmp_path / "slides.html"
    assert main(["slides", "slides.toml", "--language", "zh", "--output", str(written)]) == 0
    assert version(written) >= version(Path("slides.html")) == 1


@pytest.fixture(scope="module")
def lesson_models(checkpoint, tmp_path_factory):
    """A folder of the tiny checkpoints that the lesson names by relative paths."""
    folder = tmp_path_factory.mktemp("lesson-models")
    for family in "gpt2", "llama", "t5", "chat", "bert/answer":
        shutil.copytree(checkpoint(family), folder / family.replace("/", "-"))
    return folder


@pytest.mark.parametrize("slide", range(len(STEPS)), ids=[step["panels"][0] for step in STEPS])
def test_a_step_of_format_2_draws_its_panels(slide, lesson_models, monkeypatch):
    monkeypatch.chdir(lesson_models)
    models = [f"./{path.name}" for path in lesson_models.iterdir()]
    with hosting("--shared", f"--lessons={STORED / 'lessons'}", models=models):
        app = open_page("learn", lesson="everything", slide=slide)
    assert [each.value for each in (*app.error, *app.warning)] == []
    assert len(panels(app)) == len(STEPS[slide]["panels"])
