"""For every setting, a page drawn from a warm cache shows what it shows from a cold one."""

import pytest
from embedders import PROMPTS, old_style
from thinking import thinking_copy

from headscope.analysis.sources import Retrieval
from headscope.app_pages.menu import SETTINGS
from headscope.panels.files import File
from headscope.panels.wire import panel_json
from headscope.scheduling.cache import Cache
from headscope.ui import server
from headscope.viz.explorer import Explorer

from pages import change, hosting, open_page, panels, words

BASE = {"model": "gpt2", "text": "The cat saw the cat.", "layer": 1, "head": 2}
BERT, BUNDLED = {"model": "bert"}, {"model": "bundled"}
T5 = {"model": "t5", "target": "The dog ran", "site": "cross"}
CHAT = {"model": "chat", "chat": 1, "length": 2}
TWO = BUNDLED | {"text": "It rained. The old dog ran."}
GOLD = "(S (NP (PRP She)) (VP (VBD left) (NP (NN town))))"
CORPUS = {"corpus": "She saw the cat.\nThe old dog ran home and he saw the dog."}
CLASSES = CORPUS | {"atlas": "classes", "from_class": "noun", "to_class": "determiner"}
WORDS = CORPUS | {"atlas": "words", "from_word": "saw", "to_word": "he"}
PATCH = {"experiment": "patch", "other": "The dog saw the cat."}
CIRCUIT = PATCH | CORPUS | {"experiment": "circuit"}
COMPARE = {"experiment": "compare", "other_model": "bert"}
PAIRS = {"experiment": "pairs", "pairs": "The cat sat.;The cat ran.\nThe dog ran.;The dog sat."}
RELATIONS = {"treebank_kind": "dependencies"}
LONG = {"model": "long", "text": "The cat sat on the mat. " * 100}
SOURCES = {"text": "The cat sat. The dog ran. The cat ran.", "unit": "sentence"}
TOY = {"task": "brackets", "toy_layers": 1, "toy_heads": 1, "seed": 21, "trained": 1}

# The page, the rest of the link, and a parameter with a value that must show something else.
CASES = [
    ("residual", {}, "model", "bert"),
    ("why", {}, "text", "The dog saw the cat."),
    ("residual", BERT, "pair", "It ran."),
    ("why", T5, "target", "The cat ran"),
    ("why", CHAT | {"chat": 0}, "chat", 1),
    ("why", CHAT, "system", "The dog"),
    ("why", CHAT, "length", 3),
    ("why", CHAT, "turns", '["Hi","The dog"]'),
    ("why", CHAT | {"model": "thinking"}, "template", "enable_thinking:0"),
    ("why", CHAT, "begun", "40"),
    ("predictions", CHAT | {"begun": 40}, "chosen", "1-0.8_0_1_1"),
    ("predictions", CHAT, "sample", 1),
    ("predictions", CHAT | {"sample": 1}, "sample_seed", 1),
    ("predictions", CHAT | {"sample": 1}, "answer_sampling", "2_0_1_5"),
    ("predictions", {"temperature": 2}, "temperature", 0.5),
    ("predictions", {"top_k": 2}, "top_k", 3),
    ("predictions", {"top_p": 0.1}, "top_p", 0.5),
    ("why", {"text": "The cat sat"}, "written", "sat"),
    ("why", {"text": "小猫过了马路", "cuts": "小 猫 过了马路"}, "cuts", "小猫 过了 马路"),
    ("attention", LONG | {"zoom": "40-72,0-32"}, "zoom", "80-112,0-32"),
    ("model", LONG, "window", 128),
    ("why", SOURCES, "passage", 1),
    ("why", T5 | SOURCES | {"target": "The cat sat. The dog ran."}, "answer_sentence", 2),
    ("why", T5 | SOURCES | {"target": "The cat sat. The dog ran."}, "rewrite", 1),
    ("syntax", TWO, "starts", "4"),
    ("experiments", PATCH, "other", "The cat saw the dog."),
    ("experiments", {}, "ablate", "0.1"),
    ("heads", CORPUS, "ablate", "0.1"),
    ("treebank", RELATIONS, "ablate", "0.1"),
    ("experiments", PAIRS, "ablate", "0.1"),
    ("predictions", {}, "ablate_attention", "0"),
    ("why", {}, "ablate_mlp", "0"),
    ("why", {}, "ablate_neurons", "0.3,1.5"),
    ("experiments", {}, "by", "mean"),
    ("residual", {"ablate": "0.1"}, "by", "mean"),
    ("attention", {}, "block", "3-1"),
    ("attention", {"score": "entropy"}, "off", "scaling"),
    ("experiments", T5, "site", "decoder"),
    ("attention", T5 | {"reading": "norms"}, "site", "decoder"),
    ("attention", {}, "layer", 2),
    ("heads", CORPUS, "head", 3),
    ("attention", {}, "mean", 1),
    ("attention", {}, "overlay", "0.1"),
    ("attention", {"token": 4, "key": 1}, "token", 3),
    ("attention", {"token": 4, "key": 1}, "key", 2),
    ("attention", {"reading": "scores"}, "reading", "norms"),
    ("attention", BERT | {"text": "Unbelievable cats.", "score": "entropy"}, "unit", "word"),
    ("attention", BERT | {"special": "hidden", "score": "entropy"}, "special", "renormalised"),
    ("syntax", TWO, "sentence", 1),
    ("syntax", BUNDLED | {"phrase": "NP:0-2"}, "phrase", "NP:3-5"),
    ("predictions", {}, "position", 1),
    ("why", {}, "position", 3),
    ("why", {}, "watch", "dog"),
    ("experiments", {"watch": "dog"}, "versus", "cat"),
    ("why", CHAT, "whole", 0),
    ("attention", {"score": "previous"}, "score", "entropy"),
    ("attention", {"score": "previous"}, "grid", "colour"),
    ("positions", {}, "positions", "sandbox"),
    ("positions", BUNDLED, "table", "whole"),
    ("positions", {"positions": "sandbox"}, "base", 50),
    ("positions", {"positions": "sandbox"}, "width", 8),
    ("positions", {}, "dimensions", "3"),
    ("residual", {}, "residual", "writes"),
    ("syntax", BUNDLED, "syntax", "layers"),
    ("syntax", BUNDLED | {"syntax": "runners"}, "rank", 2),
    ("syntax", BUNDLED | {"syntax": "layers", "rivals": "NP:0-2"}, "rivals", "NP:0-2;VP:1-5"),
    ("syntax", BUNDLED | {"syntax": "words", "rivals": "NP:0-2"}, "rivals", "NP:0-2;VP:1-5"),
    ("syntax", BUNDLED | {"syntax": "words"}, "surprisal_model", "gpt2"),
    ("syntax", {}, "tree_heads", "0.0"),
    ("syntax", {}, "bias", "2.5"),
    ("syntax", {"syntax": "gold", "gold": GOLD}, "gold", GOLD.replace("town", "home")),
    ("learn", {}, "lesson", "residual"),
    ("learn", {}, "slide", 2),
    ("learn", {}, "language", "zh"),
    ("learn", {"lesson": "atlas", "slide": 1} | CORPUS, "present", 1),
    ("model", {}, "inspect", "final"),
    ("model", {"inspect": "block"}, "step", "X_ff"),
    ("hand", {}, "hand", "X.0.0=2"),
    ("hand", {}, "hand_tokens", 4),
    ("hand", {}, "hand_head", 1),
    ("hand", {}, "mask", 1),
    ("train", TOY, "task", "induction"),
    ("train", TOY, "toy_layers", 2),
    ("train", TOY, "toy_heads", 2),
    ("train", TOY, "seed", 22),
    ("train", TOY, "beside", "norm"),
    ("train", TOY | {"trained": 0}, "trained", 1),
    ("train", TOY, "snapshot", 2),
    ("train", TOY | {"beside": "norm"}, "variant", 1),
    ("heads", CORPUS, "atlas", "classes"),
    ("heads", CORPUS, "corpus", "The dog ran home."),
    ("heads", CORPUS, "across", "self"),
    ("heads", CORPUS, "up", "self"),
    ("heads", CORPUS, "composes", "v"),
    ("heads", CLASSES, "from_class", "verb"),
    ("heads", CLASSES, "to_class", "verb"),
    ("heads", WORDS, "from_word", "dog"),
    ("heads", WORDS, "to_word", "old"),
    ("treebank", {"model": "bundled"}, "treebank", "heads"),
    ("treebank", {"model": "bundled"}, "ablate", "0.1"),
    ("treebank", {"model": "bundled"}, "error_kind", "unary"),
    ("treebank", {"model": "bundled"}, "error_example", 1),
    ("treebank", {}, "treebank_kind", "dependencies"),
    ("treebank", RELATIONS, "direction", "head"),
    ("treebank", {}, "survey_bias", "1.5"),
    ("treebank", RELATIONS, "label", "obj"),
    ("treebank", RELATIONS | {"treebank_head": "0.0"}, "treebank_head", "1.1"),
    ("treebank", RELATIONS, "treebank_sentence", 3),
    ("why", {}, "method", "integrated"),
    ("why", BERT | {"other": "The dog ran."}, "similarity", 1),
    ("predictions", {"model": "embedder", "other": "The dog ran."}, "prompt", "query"),
    ("experiments", PATCH | {"experiment": "heads"}, "experiment", "patch"),
    ("experiments", PATCH, "part", "v"),
    ("experiments", CIRCUIT, "other", "The cat saw the dog."),
    ("experiments", CIRCUIT, "ablate", "0.1"),
    ("experiments", CIRCUIT | {"pairs": "The cat sat.;The dog sat."}, "circuit_of", "pairs"),
    ("experiments", CIRCUIT, "edges", 10),
    ("experiments", CIRCUIT | {"node": "2.1"}, "node", "1.1"),
    ("experiments", CIRCUIT | {"node": "2.1", "node_input": "q"}, "node_input", "k"),
    ("experiments", CIRCUIT | {"sender": "0.1"}, "sender", "1.1"),
    ("experiments", CIRCUIT | {"node": "mlp 1"}, "neuron", 3),
    ("experiments", PAIRS | {"study": "patch"}, "part", "v"),
    ("experiments", {"experiment": "order"}, "shuffle", 4),
    ("experiments", COMPARE, "other_model", "t5"),
    ("experiments", COMPARE, "other_layer", 0),
    ("experiments", COMPARE, "other_head", 0),
    ("experiments", {"experiment": "pairs"}, "pair_set", "objects"),
    ("experiments", PAIRS, "pairs", "The dog sat.;The cat sat."),
    ("experiments", PAIRS, "good_column", "2"),
    ("experiments", PAIRS, "bad_column", "1"),
    (
        "experiments",
        PAIRS | {"pairs": "The cat sat.\nThe cat ran.", "alternate": "good-first"},
        "alternate",
        "bad-first",
    ),
    ("experiments", PAIRS | {"study": "ablate"}, "study", "patch"),
    ("experiments", PAIRS | {"study": "ablate"}, "set_by", "zero"),
]
# The page, the rest of the link, a parameter, and two files of one name.
UPLOADS = [
    ("treebank", {}, "upload", GOLD, GOLD.replace("(PRP She)", "(DT The) (NN cat)")),
    ("heads", {}, "corpus_file", "The cat sat.", "The dog ran home."),
    ("experiments", {"experiment": "pairs"}, "pairs_file", "The cat sat.;The cat ran.", "The dog sat.;The cat ran."),
]


@pytest.fixture
def folders(checkpoint, briefly, monkeypatch, tmp_path):
    monkeypatch.setattr(Retrieval, "copies", lambda *_: True)  # a random model copies too little by itself
    folders = {family: str(checkpoint(family)) for family in ("bert", "gpt2", "t5", "chat", "long")}
    folders["thinking"] = str(thinking_copy(checkpoint("chat"), tmp_path))
    embedder = old_style(checkpoint("distilbert-bare"), tmp_path / "embedder", whole={"prompts": PROMPTS})
    folders["embedder"] = str(embedder)
    with hosting("--memory=1236MB", models=folders.values()):
        yield folders


def shown(app):
    assert not [*app.error, *app.warning]
    scores = [each.figure.scores for each in panels(app) if isinstance(each.figure, Explorer)]
    tables = [each.csv() for each in panels(app) if each.behind or isinstance(each.figure, Explorer)]
    drawn = list(map(panel_json, panels(app)))
    return drawn, tables, [each and each.sort for each in scores], words(app), [each.label for each in app.button]


def check(first, second):
    server.scheduler().cache = Cache()
    cold = shown(second())
    server.scheduler().cache = Cache()
    before = shown(first())
    assert before != cold
    assert shown(second()) == cold


def test_every_setting_has_a_case():
    assert {case[2] for case in [*CASES, *UPLOADS]} == set(SETTINGS)


@pytest.mark.parametrize(("page", "rest", "name", "value"), CASES, ids=[f"{case[2]}-{case[0]}" for case in CASES])
def test_a_setting(page, rest, name, value, folders, tiny):
    if name == "written":
        value = tiny("gpt2").run(rest["text"]).token_ids[-1]
    start = rest if page == "learn" else BASE | rest

    def opened(link):
        return lambda: open_page(page, **{each: folders.get(given, given) for each, given in link.items()})

    check(opened(start), opened(start | {name: value}))


@pytest.mark.parametrize(("page", "rest", "name", "first", "second"), UPLOADS, ids=[case[2] for case in UPLOADS])
def test_an_upload(page, rest, name, first, second, folders):
    def uploaded(content):
        file = File("mine.txt", content.encode())
        return lambda: change(open_page(page, model=folders["gpt2"], **rest), {SETTINGS[name]: file})

    check(uploaded(first), uploaded(second))
