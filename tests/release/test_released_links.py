"""Every page and link parameter that releases c0b9f20 and 10b64e2 document. These tests stay for good."""

from unittest.mock import patch

import pytest
import streamlit as st

from headscope.ui import flags

from pages import everything_shown, hosting, messages, open_page, panels, upload

GOLD = "(S (NP (PRP She)) (VP (VBD left) (NP (NN town))))"
BASE = {"text": "The unbelievable cat saw the cat. It ran off.", "layer": "1", "head": "2"}
PARTS = "positions", "residual", "norm", "scaling"
SCORES = "previous next self duplicate induction separator entropy distance link".split()

# The page, the rest of the link, and the values of one parameter that must each show something else.
CASES = [
    ("attention", {}, "model", ["bert"]),
    ("attention", {}, "text", ["Other words."]),
    ("attention", {}, "pair", ["And more."]),
    ("attention", {"model": "t5", "target": "The dog", "site": "cross"}, "target", ["A fox"]),
    ("attention", {"model": "t5", "target": "The dog"}, "site", ["decoder", "cross"]),
    ("attention", {}, "layer", ["3"]),
    ("attention", {}, "head", ["7"]),
    ("attention", {}, "mean", ["1"]),
    ("attention", {}, "overlay", ["2.1,3.4"]),
    ("attention", {}, "token", ["2"]),
    ("attention", {}, "key", ["2"]),
    ("attention", {}, "reading", ["scores", "norms", "rollout"]),
    ("attention", {}, "unit", ["word"]),
    ("attention", {}, "special", ["renormalised", "hidden"]),
    ("attention", {}, "score", SCORES),
    ("attention", {"score": "next"}, "grid", ["colour"]),
    ("residual", {}, "ablate", ["1.0,1.3"]),
    ("residual", {"model": "t5", "target": "The dog"}, "ablate", ["cross 2.3", "decoder 0.1"]),
    ("residual", {}, "ablate_attention", ["0,2"]),
    ("residual", {}, "ablate_mlp", ["1"]),
    ("residual", {"ablate": "1.0"}, "by", ["mean"]),
    ("residual", {}, "block", ["5-2"]),
    ("residual", {}, "off", PARTS),
    ("positions", {}, "positions", ["sandbox"]),
    ("positions", {}, "table", ["whole"]),
    ("positions", {}, "dimensions", ["3,9"]),
    ("positions", {"positions": "sandbox"}, "base", ["50"]),
    ("positions", {"positions": "sandbox"}, "width", ["7"]),
    ("residual", {}, "residual", ["writes", "cosines"]),
    ("block", {}, "step", ["X_add_1"]),
    ("predictions", {"model": "gpt2"}, "position", ["1"]),
    ("syntax", {"gold": GOLD}, "syntax", ["runners", "layers", "induced", "arcs", "gold"]),
    ("syntax", {}, "sentence", ["1"]),
    ("syntax", {"syntax": "runners"}, "rank", ["2"]),
    ("syntax", {}, "phrase", ["NP:0-3"]),
    ("syntax", {"syntax": "induced"}, "tree_heads", ["0.0,1.1"]),
    ("syntax", {"syntax": "induced"}, "bias", ["2.5"]),
    ("syntax", {"syntax": "gold"}, "gold", [GOLD]),
    ("treebank", {}, "label", ["NP"]),
    ("treebank", {}, "survey_bias", ["1.5"]),
    ("experiments", {"other": BASE["text"].replace("saw", "met")}, "experiment", ["compare", "patch", "order"]),
    ("experiments", {"model": "gpt2"}, "watch", ["dog"]),
    ("experiments", {"model": "gpt2"}, "versus", ["dog"]),
    ("experiments", {"experiment": "compare"}, "other", ["The cat ran."]),
    ("experiments", {"experiment": "compare"}, "other_model", ["bert"]),
    ("experiments", {"experiment": "compare", "other_model": "bert"}, "other_layer", ["2"]),
    ("experiments", {"experiment": "compare", "other_model": "bert"}, "other_head", ["3"]),
    ("experiments", {"experiment": "order"}, "shuffle", ["4"]),
    ("learn", {}, "lesson", ["block", "positions", "residual", "phrases"]),
    ("learn", {}, "slide", ["2"]),
    ("learn", {}, "language", ["zh"]),
    ("learn", {}, "present", ["1"]),
]


@pytest.fixture
def folders(checkpoint):
    folders = {family: str(checkpoint(family)) for family in ("bert", "gpt2", "t5")}
    flags.use(["--device=cpu", *(f"--allow={folder}" for folder in folders.values())])
    yield folders
    flags.use([])


@pytest.mark.parametrize(("page", "rest", "name", "values"), CASES, ids=[case[2] for case in CASES])
def test_a_parameter_takes_effect_and_stays_in_the_link(page, rest, name, values, folders):
    def opened(link):
        link = {each: folders.get(value, value) for each, value in link.items()}
        app = open_page(page, **link)
        assert (list(app.warning), list(app.error)) == ([], [])
        assert {each: app.query_params[each] for each in link} == link
        return everything_shown(app)

    start = rest if page == "learn" else BASE | rest
    shown = [opened(start), *(opened(start | {name: value}) for value in values)]
    assert len(set(shown)) == len(shown)


def test_the_defaults_may_be_written_out(folders):
    link = "site=self mean=0 reading=weights unit=piece special=shown score= grid=sort by=zero positions=model "
    link += "table=start residual=norms syntax=tree direction=dependent experiment=heads language=en present=0"
    app = open_page("attention", **BASE, **dict(each.split("=") for each in link.split()))
    assert not app.warning
    assert everything_shown(app) == everything_shown(open_page("attention", **BASE))


def test_the_direction_is_kept_for_a_treebank_that_is_yet_to_be_uploaded(folders):
    app = open_page("treebank", direction="head")
    assert (list(app.warning), app.query_params["direction"]) == ([], "head")


# Since 10b64e2

PATHS = "positions residual train model hand heads block predictions why syntax treebank experiments learn".split()
LESSONS = "attention hand heads masking translation learning atlas attribution induction explanation".split()
AXES = "self duplicate separator entropy distance".split()
CLASSES = "determiner adjective verb adverb preposition conjunction number punctuation other".split()
SHORT = {"text": "The cat saw the dog.", "layer": "1", "head": "2"}
CORPUS = {"corpus": "She saw the cat.\nThe old dog ran home and he saw the dog."}
CHAT = {"model": "chat", "chat": "1", "length": "2"}
WORDS = CORPUS | {"atlas": "words", "from_word": "saw", "to_word": "the"}
PATCH = {"model": "gpt2", "experiment": "patch", "other": "The dog saw the dog."}
SETS = {"model": "gpt2", "experiment": "pairs"}
PAIRS = SETS | {"pairs": "The cat sat.;The cat ran.\nThe dog ran.;The dog sat."}
TOY = {"toy_layers": "1", "toy_heads": "1"}  # the lessons' own toy, so that only one is trained
DEPENDENCIES = "1\tDogs\t_\t_\t_\t_\t2\tnsubj\t_\t_\n2\tbark\t_\t_\t_\t_\t0\troot\t_\t_\n\n"

# As in CASES.
LATER_CASES = [
    ("attention", {"text": "We eat rice.", "layer": "0", "head": "0"}, "model", ["toy:translate,layers=1,heads=1"]),
    ("attention", {"model": "chat", "length": "2"}, "chat", ["1"]),
    ("attention", CHAT, "system", ["Say no."]),
    ("attention", CHAT, "length", ["3"]),
    ("predictions", {"model": "t5", "length": "2"}, "length", ["3"]),
    ("syntax", {}, "starts", ["3"]),
    ("heads", CORPUS, "corpus", ["We left town."]),
    ("heads", WORDS | {"atlas": "classes"}, "atlas", ["words"]),
    ("heads", CORPUS, "across", ["next"]),
    ("heads", CORPUS, "up", ["next"]),
    ("heads", CORPUS | {"atlas": "classes"}, "from_class", ["noun"]),
    ("heads", CORPUS | {"atlas": "classes"}, "to_class", ["pronoun"]),
    ("heads", WORDS, "from_word", ["dog"]),
    ("heads", WORDS, "to_word", ["cat"]),
    ("experiments", {"model": "gpt2"}, "experiment", ["pairs"]),
    ("experiments", PATCH, "part", ["q", "k", "v", "pattern"]),
    ("experiments", SETS | {"pair_set": "agreement"}, "pair_set", ["objects"]),
    ("experiments", SETS, "pairs", [PAIRS["pairs"]]),
    ("experiments", PAIRS, "study", ["ablate", "top", "patch", "direct"]),
    ("experiments", PAIRS | {"study": "ablate"}, "set_by", ["zero"]),
    ("why", {"model": "bert/text"}, "method", ["integrated"]),
    ("why", {"model": "bert/text", "watch": "bad"}, "watch", ["good"]),
    ("why", {"model": "bert/text", "watch": "bad", "versus": "good"}, "versus", ["fair", "-"]),
    ("why", {"model": "bert/tokens", "position": "1"}, "position", ["2"]),
    ("why", CHAT | {"whole": "0"}, "whole", ["1"]),
    ("model", {}, "inspect", ["tokens", "positions", "input", "block", "final", "output"]),
    ("model", {"inspect": "block"}, "step", ["X_ff"]),
    ("hand", {}, "hand", ["X.0.1=2,W_Q0.1.0=-0.5"]),
    ("hand", {}, "hand_tokens", ["4"]),
    ("hand", {}, "hand_head", ["1"]),
    ("hand", {}, "mask", ["1"]),
    ("train", {}, "task", ["induction", "brackets"]),
    ("train", TOY, "trained", ["1"]),
    ("train", TOY | {"trained": "1"}, "snapshot", ["10"]),
]

# Links that must open and stay as they are. To see each value's effect would take too long, or another toy.
KEPT = [
    ("heads", CORPUS | {"across": "induction", "up": "previous"}),
    *(("heads", CORPUS | {"across": score, "up": score}) for score in AXES),
    *(("heads", CORPUS | {"atlas": "classes", "from_class": name, "to_class": name}) for name in CLASSES),
    ("experiments", {"experiment": "pairs", "pair_set": "attachment"}),
    *(("train", {"beside": part}) for part in ("positions", "residual", "norm", "depth")),
    ("train", {"toy_layers": "4", "toy_heads": "8", "seed": "3", "beside": "depth", "variant": "1"}),
]


@pytest.fixture
def opened(checkpoint):
    """Opens a link, in which a family stands for its tiny checkpoint, and checks that all of it was taken."""
    folders = {family: str(checkpoint(family)) for family in ("gpt2", "t5", "chat", "bert/text", "bert/tokens")}

    def opened(page, link):
        link = {name: folders.get(value, value) for name, value in link.items()}
        app = open_page(page, **link)
        assert [each.value for each in (*app.warning, *app.error)] == []
        assert {name: app.query_params[name] for name in link} == link
        return app

    with hosting("--shared", models=folders.values()):  # a shared server downloads nothing
        yield opened


@pytest.mark.parametrize("path", PATHS)
def test_a_path_opens_a_page(path, opened):
    links = {"heads": CORPUS, "predictions": {"model": "gpt2"}, "train": TOY | {"trained": "1"}}
    # `open_page` goes round Streamlit's routing, so the path is also looked for among those that it was given.
    with patch.object(st, "Page", wraps=st.Page) as declared:
        app = opened(path, SHORT | links.get(path, {}))
    assert path in [call.kwargs.get("url_path") for call in declared.call_args_list]
    assert panels(app)


@pytest.mark.parametrize(("page", "rest", "name", "values"), LATER_CASES, ids=[case[2] for case in LATER_CASES])
def test_a_later_parameter_takes_effect_and_stays_in_the_link(page, rest, name, values, opened):
    start = SHORT | rest
    links = [start, *(start | {name: value} for value in values)]
    assert len({everything_shown(opened(page, link)) for link in links}) == len(links)


@pytest.mark.parametrize(("page", "link"), KEPT, ids=[list(link.values())[-1] for _, link in KEPT])
def test_a_value_stays_in_the_link(page, link, opened):
    opened(page, link)


def test_the_later_defaults_may_be_written_out(opened):
    link = "chat=0 atlas=profile across=previous up=induction from_class=pronoun to_class=noun part=z study=accuracy "
    link += "set_by=set method=occlusion inspect=embeddings hand_tokens=3 hand_head=0 mask=0 task=translate "
    link += "toy_layers=2 toy_heads=4 seed=0 beside= trained=0 variant=0"
    plain = opened("model", SHORT)
    app = open_page("model", **SHORT, **dict(each.split("=") for each in link.split()))
    assert not app.warning
    assert app.query_params == plain.query_params  # a link leaves out what is at its default


def test_written_tokens(opened, tiny):
    last = tiny("gpt2").run("The cat sat").token_ids[-1]
    opened("predictions", {"model": "gpt2", "text": "The cat sat", "written": str(last)})


@pytest.mark.parametrize("name", LESSONS)
def test_a_lessons_name(name):
    # A shared server won't download GPT-2, and the rest of the link spares a training and a long scan.
    with hosting("--shared"):
        assert open_page("learn", lesson=name, trained=0, **CORPUS).query_params["lesson"] == name


@pytest.mark.parametrize(
    ("page", "rest", "name"),
    [("treebank", {}, "upload"), ("heads", {}, "corpus_file"), ("experiments", SETS, "pairs_file")],
)
def test_a_link_names_the_upload_that_it_lacks(page, rest, name, opened):
    app = opened(page, rest | {name: "mine.txt"})
    assert "mine.txt" in messages(app.info)


def test_a_treebanks_head_and_sentence(opened):
    content = (DEPENDENCIES + DEPENDENCIES.replace("Dogs", "Seals")).encode()

    def shown(link):
        app = opened("treebank", link | {"upload": "mine.conllu"})
        upload(app, "treebank-menu", "mine.conllu", content)
        assert {name: app.query_params[name] for name in link} == link
        return everything_shown(app)

    start = {"treebank_head": "1.2", "treebank_sentence": "0"}
    links = start, start | {"treebank_head": "3.4"}, start | {"treebank_sentence": "1"}
    assert len(set(map(shown, links))) == len(links)


def test_a_value_that_is_too_long_is_omitted_and_asked_for(opened):
    link = open_page("hand", gold="a" * 12_001).query_params
    assert (link["omitted"], "gold" in link) == ("gold", False)
    assert "gold" in messages(open_page("hand", **link).warning)
