"""A file of pairs, given to the command and to the page."""

import csv
import io

from pages import choose, hosting, messages, open_page, panel, panels, saved_rows, upload, widget
from pair_layouts import KEYS, PAIRS, sheet, workbook

GROUPED = [
    ("source_sentence", "target_sentence", "level", "phenomenon"),
    ("The cat sat.", "The cat ran.", "Syntax", "Verbs"),
    ("The cat ran.", "The cat sat.", "Syntax", "Verbs"),
    ("The cat sat.", "The dog sat.", "Syntax", "Nouns"),
]


def test_the_command_names_the_flag_that_helps_and_gives_each_groups_accuracy(run, tmp_path, checkpoint):
    (tmp_path / "a.xlsx").write_bytes(workbook(GROUPED))
    (tmp_path / "a.txt").write_text("The cat ran.\nThe cat sat.\n")
    model = "--model", checkpoint("gpt2")
    assert "--columns GOOD BAD" in run("pairs", tmp_path / "a.xlsx", *model)[2]
    assert "--alternate bad-first" in run("pairs", tmp_path / "a.txt", *model)[2]
    _, out, err = run("pairs", tmp_path / "a.xlsx", "--columns", *GROUPED[0][:2], *model)
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [(row["good"], row["bad"]) for row in rows] == [row[:2] for row in GROUPED[1:]]
    assert "Verbs: 1 of 2, or 50.0%" in err
    assert f"Nouns: {int(float(rows[2]['margin']) > 0)} of 1" in err
    assert run("pairs", tmp_path / "a.txt", "--alternate", "bad-first", *model)[1].splitlines() == out.splitlines()[:2]


def test_excels_plain_csv_is_told_which_kind_to_save(run, tmp_path):
    (tmp_path / "a.csv").write_bytes("good,bad\nLe café est là.,Le café sont là.".encode("cp1252"))
    assert "“CSV UTF-8”" in run("pairs", tmp_path / "a.csv")[2]


def test_the_page_asks_for_the_columns_and_shows_what_it_understood(checkpoint):
    folder = str(checkpoint("gpt2"))
    with hosting(models=[folder]):
        app = upload(
            open_page("experiments", model=folder, experiment="pairs"), "pairs-menu", "a.xlsx", workbook(GROUPED)
        )
        assert "doesn't say which column" in messages(app.info)
        assert [each.title for each in panels(app)] == ["The start of your file"]
        choose(choose(app, "Good", "target_sentence"), "Bad", "source_sentence")
        assert next(iter(panel(app, "The first pairs").figure.rows)) == (2, "The cat ran.", "The cat sat.")
        by_group = {row["group"]: (row["right"], row["pairs"]) for row in saved_rows(panel(app, "Accuracy by group"))}
        assert by_group["Verbs"] == ("1", "2")

        app = open_page("experiments", model=folder, experiment="pairs", pairs="The cat ran.\nThe cat sat.")
        assert "No line holds a pair" in messages(app.info)
        choose(app, "The good line of each two", "bad-first")
        assert next(iter(panel(app, "The first pairs").figure.rows)) == (1, "The cat sat.", "The cat ran.")

        app = choose(open_page("experiments", model=folder, experiment="pairs", pairs=";".join(KEYS)), "Good", "2")
        assert (widget(app, "Bad").value, next(iter(panel(app, "The first pairs").figure.rows))[1:]) == (
            "1",
            KEYS[::-1],
        )


def test_a_workbook_is_a_corpus_too(run, tmp_path):
    lines = [good for good, _ in PAIRS]
    (tmp_path / "a.txt").write_text("\n".join(lines))
    (tmp_path / "a.xlsx").write_bytes(workbook(list(enumerate(lines))))
    (tmp_path / "b.xlsx").write_bytes(workbook(PAIRS))
    assert run("scan", tmp_path / "a.xlsx")[:2] == run("scan", tmp_path / "a.txt")[:2]
    assert "2 columns of text" in run("scan", tmp_path / "b.xlsx")[2]
    shown = [
        saved_rows(panels(upload(open_page("heads"), "corpus-menu", name, (tmp_path / name).read_bytes()))[0])
        for name in ("a.xlsx", "a.txt")
    ]
    assert shown[0][1:] == shown[1][1:] != []


def test_one_column_cannot_be_both_good_and_bad(checkpoint):
    folder = str(checkpoint("gpt2"))
    with hosting(models=[folder]):
        app = open_page("experiments", model=folder, experiment="pairs", pairs=sheet(GROUPED))
        choose(choose(app, "Good", "source_sentence"), "Bad", "source_sentence")
    assert messages(app.info) == "The good and the bad sentence can't be the same column. Choose the two above."
    assert [each.title for each in panels(app)] == ["The start of what you pasted"]
