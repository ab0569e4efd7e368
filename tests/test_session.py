"""Nothing that a visitor has typed, uploaded or started is lost, and no control says what isn't so."""

import subprocess
import sys
import threading
from unittest.mock import patch

import pytest

from headscope.app_pages.experiments.settings import PASTED_PAIRS
from headscope.app_pages.heads.corpus import Scan
from headscope.app_pages.learn.handout import handout
from headscope.app_pages.learn.lessons import read_lesson
from headscope.app_pages.treebank.surveys import HeadSurvey
from headscope.panels import fit
from headscope.panels.host import Host
from headscope.panels.view import View
from headscope.scheduling.cache import Cache
from headscope.ui import host, internals, models, screen, server

from pages import (
    change,
    choose,
    click,
    go_to,
    hosting,
    messages,
    open_menu,
    open_page,
    panel,
    panels,
    saved_rows,
    upload,
    widget,
    words,
)

TREE = b"(S (NP (DT The) (NN cat)) (VP (VBD saw) (NP (DT a) (NN dog))))\n"
LESSON = 'format_version = 2\ntitle = "Mine"\n[[steps]]\nsay = """One.\n  Two."""\npanels = ["heatmap"]\n'


@pytest.fixture(autouse=True)
def folders(checkpoint):
    folders = {family: str(checkpoint(family)) for family in ("bert", "gpt2", "t5", "bert/text", "distilbert-bare")}
    with hosting("--memory=1237MB", models=folders.values()):
        yield folders


def test_an_edit_made_while_an_older_script_runs_is_not_overwritten():
    app = open_page("residual", text="First.")
    visitor = app.session_state["session"]

    def overtaken(*arguments):
        visitor.change({View.text: "The newest."})
        return fit.fit(*arguments)

    with patch.object(screen, "fit", overtaken):
        choose(app, "Sentence", "Second.")
    assert visitor.view.text == app.query_params["text"] == "The newest."


@pytest.fixture
def release(monkeypatch):
    """Makes surveys and scans long jobs that start their work only once this is set."""
    event = threading.Event()

    def held(compute):
        def waiting(request, progress):
            while not event.wait(0.01):
                progress(0.5)
            return compute(request, progress)

        return waiting

    monkeypatch.setattr(host, "LONG", 3e9)
    monkeypatch.setattr("headscope.scheduling.scheduler.LONG", 3e9)
    for request in HeadSurvey, Scan:
        monkeypatch.setattr(request, "compute", held(request.compute))
    yield event
    event.set()


def running(app):
    return [job.running for job in app.session_state["session"].jobs.background.values()]


def test_two_long_jobs_go_on_together_and_one_for_an_old_subject_says_that_it_stops(release):
    app = click(open_page("treebank", treebank="heads"), "Score every head on 40 sentences")
    tasks = running(click(go_to(app, "heads"), "Scan 400 texts"))
    assert [task.is_wanted() for task in tasks] == [True, True]
    assert len(go_to(app, "positions").get("progress")) == 2
    choose(open_menu(go_to(app, "heads"), "corpus-menu"), "Paste texts, one on each line", "The cat sat. " * 400)
    assert "“Scan 400 texts” was for the old text, model or experiment, so it has stopped" in messages(app.warning)
    assert [task.is_wanted() for task in tasks] == [True, False]


def test_a_job_outlasts_a_sentence_that_it_does_not_read_and_leaves_its_result_to_the_cache(release):
    app = click(open_page("treebank", treebank="heads", ablate="2.1"), "Score every head on 40 sentences")
    (task,) = running(change(app, {View.text: "Another sentence."}))
    change(app, {View.text: "A later one.", View.text_b: "And its twin."}, "positions")
    release.set()
    task.result.result(60)
    (job,) = app.run().session_state["session"].jobs.background.values()
    assert job.subscription is None
    click(app, "Score every head on 40 sentences: finished. Show the result")
    assert panel(go_to(app, "treebank"), "40 sentences")
    assert (app.query_params["text"], app.query_params["other"]) == ("A later one.", "And its twin.")


def test_a_new_text_clears_the_watched_tokens_and_one_click_brings_them_back(folders):
    app = open_page("why", model=folders["gpt2"], text="The cat", watch="the", versus="a")
    choose(choose(app, "Sentence", "The dog"), "Sentence", "The dogs")
    assert "watch" not in app.query_params
    click(app, "Watch “the” minus “a” again")
    assert [app.query_params[name] for name in ("text", "watch", "versus")] == ["The dogs", "the", "a"]
    assert not [each for each in app.button if "again" in each.label]


def test_a_failed_pair_opens_with_its_two_tokens_watched(folders):
    pairs = "She the cat ran;She the dog ran\nShe the dog ran;She the cat ran"
    app = open_page("experiments", model=folders["gpt2"], experiment="pairs")
    change(app, {PASTED_PAIRS: pairs})
    (failure,) = saved_rows(panel(app, "Failures: 1"))
    change(app, panel(app, "Failures").controls[0].changes, "why")
    good, bad = (failure[side].split()[2] for side in ("good", "bad"))
    assert f"log P({good}) − log P({bad})" in words(app)
    assert "first choice after “the”" in words(app)


def test_a_link_to_another_page_does_not_steer_a_lesson():
    app = go_to(open_page("residual", text="My own words.", layer=2), "learn")
    assert panels(app)[0].provenance.run.text == panels(open_page("learn"))[0].provenance.run.text


def test_back_keeps_an_upload_that_is_in_use_though_the_cache_has_dropped_it():
    app = upload(open_page("treebank"), "treebank-menu", "own.ptb", TREE)
    server.scheduler().cache.shrink(0)
    with patch.object(internals, "came_through_history", lambda: True):
        assert panel(app.run(), "One sentence from own.ptb")


def test_an_upload_outlasts_a_reload_in_its_own_browser_while_there_is_room():
    app = upload(open_page("treebank", "mine"), "treebank-menu", "own.ptb", TREE)
    assert panel(open_page("treebank", "mine", **app.query_params), "One sentence from own.ptb")
    assert "Upload own.ptb again" in messages(open_page("treebank", "another", **app.query_params).info)
    server.scheduler().cache.shrink(0)
    assert "Upload own.ptb again" in messages(open_page("treebank", "mine", **app.query_params).info)


def test_the_upload_box_is_empty_and_the_menu_names_what_is_in_use():
    def labels(app):
        return [each.proto.popover.label.replace("\\", "") for each in app.get("popover")]

    app = upload(open_page("treebank", treebank="heads"), "treebank-menu", "own.ptb", TREE)
    assert "Treebank: own.ptb" in labels(app)
    assert open_menu(app, "treebank-menu").get("file_uploader")[0].value is None
    click(app, "Use the bundled examples")
    assert "Your own treebank" in labels(app)
    assert list(saved_rows(panel(app, "40 sentences"))[0])[:3] == ["layer", "head", "label"]


def test_an_own_lesson_keeps_its_lines_and_its_name_and_outlasts_a_reload():
    app = open_page("learn", "mine")
    app.get("file_uploader")[0].set_value(("pronouns.toml", LESSON.encode(), "text/plain")).run()
    reloaded = open_page("learn", "mine", **app.query_params)
    assert "One.\nTwo." in words(reloaded)
    assert "Choose it again" in messages(open_page("learn", "another", **app.query_params).info)
    reloaded.session_state["hs-slides"] = True
    with patch("streamlit.download_button") as offered:
        reloaded.run()
    assert offered.call_args.args[2] == "pronouns.html"
    with Host().answering():
        assert "One.\\nTwo." in handout(read_lesson(LESSON.encode()), "en")


def test_the_learners_model_comes_with_their_sentence(folders):
    app = choose(choose(open_page("learn"), "Sentence", "The cat sat."), "Model", folders["bert"])
    assert click(app, "Next").query_params["model"] == "bundled"
    click(app, "Use my sentence")
    assert (app.query_params["model"], app.query_params["text"]) == (folders["bert"], "The cat sat.")


def test_the_diagram_stays_in_its_layer_across_stacks(folders):
    app = open_page("model", model=folders["t5"], text="The cat", target="The dog", layer=1, head=3)
    for pick in "decoder X_cross", "decoder X_add_2", "blocks X_mha":
        change(app, panels(app)[0].picks(pick))
        assert (app.query_params["layer"], app.query_params["head"]) == ("1", "3")
    assert choose(go_to(app, "residual"), "Part of the model", "decoder").query_params["layer"] == "1"


def test_the_old_path_of_a_block_opens_its_step():
    app = open_page("block", step="X_add_1", layer=1)
    assert [each.title for each in panels(app)] == [
        "The whole model",
        "",
        "X_add_1 in layer 1",
        "The parts and their sum",
    ]
    assert (app.session_state["go_to"], app.query_params["inspect"]) == ("model", "block")


@pytest.mark.parametrize(
    ("page", "link", "name"),
    [
        ("experiments", {"experiment": "compare", "other_model": "bert", "other_layer": 99}, "other_layer"),
        ("experiments", {"experiment": "compare", "other_model": "bert", "other_head": 99}, "other_head"),
        ("treebank", {"label": "zz"}, "label"),
        ("treebank", {"error_example": 19}, "error_example"),
        ("treebank", {"treebank_sentence": 9999}, "treebank_sentence"),
        ("why", {"model": "bert/text", "versus": "nope"}, "versus"),
        ("why", {"watch": "nope"}, "watch"),
        ("train", {"snapshot": 99999}, "snapshot"),
    ],
)
def test_a_link_that_points_at_nothing_gets_a_notice(page, link, name, folders):
    app = open_page(page, **{each: folders.get(value, value) for each, value in link.items()})
    assert f"{name}={link[name]} was replaced by the default" in messages(app.warning)
    assert name not in app.query_params


def test_the_picker_says_that_a_name_is_being_typed():
    app = choose(open_page("residual"), "Model", "\0other")
    assert widget(app, "Model").value == "\0other"


def test_a_load_that_fails_late_is_an_error_and_can_be_tried_again(checkpoint):
    name = str(checkpoint("opt"))
    with patch.object(models, "_models", {}):
        with patch.object(models.heap, "resize", side_effect=MemoryError):
            assert isinstance(models.request(name).result.exception(60), MemoryError)
        assert models.request(name).result.result(60).name == name


def test_a_dropped_models_results_go_with_it(checkpoint, monkeypatch):
    monkeypatch.setattr(models, "_models", {})
    cache = server.scheduler().cache = Cache()
    first, *others = (str(checkpoint(family)) for family in ("opt", "neox", "llama"))
    app = click(open_page("residual", model=first, text="The cat sat."), "Load this model")
    assert cache.nbytes
    for name in others:
        models.request(name).result.result(60)
    assert (cache.nbytes, bool(panels(app.run()))) == (0, True)


def test_the_server_raises_its_limit_on_open_files():
    resource = pytest.importorskip("resource")
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    script = f"""import resource
from headscope.ui import tuning
resource.setrlimit(resource.RLIMIT_NOFILE, (256, {hard}))
tuning.prepare()
assert resource.getrlimit(resource.RLIMIT_NOFILE)[0] >= min(4096, {hard} % 2**63)"""
    subprocess.run([sys.executable, "-c", script], check=True)
