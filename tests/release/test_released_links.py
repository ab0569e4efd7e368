"""Every page and link parameter that release c0b9f20 documents. These tests stay for good."""

import pytest

from headscope.ui import settings

from pages import everything_shown, open_page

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
    settings.use(["--device=cpu", *(f"--allow={folder}" for folder in folders.values())])
    yield folders
    settings.use([])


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
