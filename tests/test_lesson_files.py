"""A teacher's own lesson: reading its file, and what its steps then show."""

from pathlib import Path

import pytest

import headscope
from headscope.app_pages.learn.lessons import read_lesson

from pages import choose, click, figures, hosting, messages, open_page, panel, panels, widget, words

OLD = 'format_version = 1\ntitle = "T"\n[[steps]]\nsay = "S"\nview = "heatmap"\n'
NEW = OLD.replace("= 1", "= 2").replace('view = "heatmap"', 'panels = ["heatmap"]')


def load(content, **link):
    app = open_page("learn", **link)
    app.get("file_uploader")[0].set_value(("mine.toml", content.encode(), "text/plain")).run()
    assert not app.exception
    return app


@pytest.mark.parametrize("text", [OLD, NEW])
def test_a_lesson_saved_on_windows_reads_the_same(text):
    assert read_lesson(("\ufeff" + text.replace("\n", "\r\n")).encode()) == read_lesson(text.encode())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NEW.replace("= 2", "= 4"), "reads 1 to 3"),
        (NEW + '[steps.zh]\nsay = "S"', "unknown field, zh"),
        (NEW.replace("= 2", "= 3") + "[steps.zh]", "Step 1's zh needs say"),
        (NEW.replace("= 2", "= 3") + '[steps.zh]\nsay = "S"\npanels = []', "unknown field, panels"),
        (NEW.replace("= 2", "= 3") + '[zh.settings]\nlayer = "two"', "The lesson's zh has a bad layer"),
        (NEW.replace("= 2", '= "2"'), "no quotes, not '2'"),
        (NEW.replace("format_version = 2", ""), "needs the line format_version"),
        (NEW.replace('"S"', '"S'), "line 4"),
        (OLD.replace("heatmap", "movie"), "Step 1 needs a view"),
        (NEW.replace("heatmap", "heatmop"), "Did you mean heatmap"),
        (NEW.replace('"heatmap"', ""), "needs 1 to 6 panels"),
        (NEW.replace("say", "sya"), "unknown field, sya"),
        (NEW + 'settings = {layer = "two"}', "Step 1 has a bad layer"),
        (NEW + "settings = {ablate = [7.10]}", "in quotes"),
        (NEW + "controls = 3", "controls"),
        (NEW + 'controls = ["slide"]', "can't include 'slide'"),
        (NEW.split("[[")[0], "1 to 50 steps"),
    ],
)
def test_a_broken_lesson_names_the_cause(text, message):
    with pytest.raises(headscope.HeadscopeError, match=message):
        read_lesson(text.encode())


@pytest.mark.parametrize("present", [False, True])
def test_every_view_of_format_1_has_panels(present):
    app, shown = load((Path(__file__).parent / "release" / "stored" / "lesson.toml").read_text(encoding="utf-8")), []
    if present:
        click(app, "Present")
    for step in range(11):
        assert [*app.error, *app.warning] == []
        assert len(panels(app)) <= 2 or not present
        shown.append(panels(app)[0].title if figures(app) else messages(app.info))
        if step < 10:
            click(app, "Next")
    starts = (
        "All heads",
        "Head 2.1",
        "Query, key",
        "Scores of",
        "Chosen dim",
        "Cosine",
        "Layer 2",
        "The phrases that it pre",
    )
    starts += "The parser's tree", "Head 2.1", "With positional"
    assert [title[: len(start)] for title, start in zip(shown, starts, strict=True)] == list(starts)


@pytest.mark.parametrize("text", [OLD, NEW])
def test_a_steps_controls_are_there_and_work(text):
    app = click(load(text + 'controls = ["layer", "head"]'), "Present")
    assert panel(choose(choose(app, "Layer", 4), "Head", 6), "Head").title == "Head 4.6"
    assert panel(click(app, "Restore this step's example"), "Head").title == "Head 2.1"


def test_a_setting_that_the_model_lacks_gets_a_message():
    assert "layer = 9 was replaced by the default: here it must be 0 to 5" in messages(
        load(OLD + "settings = {layer = 9}").warning
    )


def test_a_link_to_an_own_lesson_asks_for_its_file_and_comes_back():
    lesson = NEW + '[[steps]]\nsay = "Second words"\npanels = ["tree"]\n'
    link = dict(choose(click(click(load(lesson), "Next"), "Present"), "Sentence", "Dogs bark.").query_params)
    asking = open_page("learn", **link)
    assert ("Choose it again" in messages(asking.info), panels(asking), words(asking)) == (True, [], "")
    back = load(lesson, **link)
    assert "Second words" in words(back)
    assert panel(back, "The parser's tree").provenance.text == "Dogs bark ."


def test_a_lesson_without_its_model_has_no_picture():
    with hosting("--shared"):
        app = open_page("learn", lesson="induction", present=1)
        assert ("This lesson needs GPT-2" in messages(app.error), panels(app)) == (True, [])
        assert widget(click(app, "Leave"), "Model").value is None


def test_a_learners_sentence_keeps_the_slide_and_can_follow_them():
    app = choose(open_page("learn", lesson="phrases", slide=1, present=1), "Sentence", "She ate a sandwich.")
    assert len(figures(app)) == 2
    assert panels(click(click(app, "Next"), "Use my sentence"))[0].provenance.text == "She ate a sandwich ."


def test_a_panel_that_the_learner_empties_gives_way_to_the_next():
    app = open_page("learn", lesson="block", slide=2, present=1, step="X_ff")
    assert ([each.title for each in panels(app)], messages(app.info)) == (["Layer 1", "X_ff in layer 1"], "")


def test_a_hosts_folder_is_offered_by_link_and_read_again(tmp_path):
    (tmp_path / "10-week two.toml").write_text(NEW.replace('"S"', '"Second"'))
    (tmp_path / "9-first.TOML").write_text(OLD)
    with hosting("--shared", f"--lessons={tmp_path}"):
        app = open_page("learn", lesson="week two")
        assert ("Second" in words(app), widget(app, "Lesson").options[2]) == (
            True,
            "1. What attention computes: queries, keys, values",
        )
        assert open_page("learn").query_params["lesson"] == "first"
        (tmp_path / "10-week two.toml").write_text(NEW.replace('"S"', '"Mended"'))
        assert "Mended" in words(app.run())
        (tmp_path / "block.toml").write_text(NEW)
        assert "already use the lesson name block" in messages(app.run().error)
        assert "already use the lesson name block" in messages(open_page("learn", lesson="masking").warning)
        (tmp_path / "block.toml").unlink()
        assert "Mended" in words(app.run())


def test_slides_name_what_is_wrong(run, tmp_path):
    (tmp_path / "mine.toml").write_text(NEW + "settings = {layer = 9}")
    for lesson, message in (
        ("nothing", "neither a file nor one of the lessons: attention"),
        (tmp_path / "mine.toml", "Step 1 can't be drawn. Its layer = 9"),
    ):
        assert message in run("slides", lesson, "--output", tmp_path / "out.html")[2]
    assert not (tmp_path / "out.html").exists()
