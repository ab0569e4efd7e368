"""Several teachers, passages, and heads that are taught where to look."""

import json
import shutil

import pytest
import torch

import headscope
from headscope.model.native import ASSETS
from headscope.model.reading import read_lines
from headscope.model.sites import Head
from headscope.model.training.workspace import Workspace
from headscope.panels.origins import origin
from headscope.syntax.induction import word_attention
from headscope.syntax.training import attachments
from headscope.syntax.training.arcs import arcs
from headscope.syntax.training.examples import to_tree
from headscope.syntax.training.teacher import teach
from headscope.syntax.treebank import read_trees

EXAMPLES = ASSETS / "examples.ptb"
SMALL = ["--layers", "2", "--width", "32", "--device", "cpu"]


def test_arcs_are_those_of_universal_dependencies():
    (tree,) = read_trees(
        [
            """(S (NP (NP (DT The) (NN owner)) (PP (IN of) (NP (NNS cats) (CC and) (NNS dogs))))
            (VP (MD will) (RB not) (VP (VB say) (PP (IN on) (NP (NNP Monday)))
            (SBAR (IN that) (S (NP (PRP he)) (VP (VBZ is) (ADJP (JJ sorry))))))) (. .))"""
        ]
    )
    assert [(tree.words[word], tree.words[head], relation) for word, head, relation in sorted(arcs(tree))] == [
        ("owner", "say", "subject"),
        ("cats", "owner", "noun-modifier"),
        ("and", "dogs", "coordinator"),
        ("dogs", "cats", "conjunct"),
        ("will", "say", "auxiliary"),
        ("not", "say", "adverb"),
        ("Monday", "say", "verb-modifier"),
        ("that", "sorry", "marker"),
        ("he", "sorry", "subject"),
        ("is", "sorry", "auxiliary"),
        ("sorry", "say", "clause"),
        (".", "say", "punctuation"),
    ]


def test_teachers_probabilities_are_averaged(bundled, tmp_path):
    words = tuple("The dog barked at the moon .".split())
    one, two = (teach([bundled] * count, [words], Workspace(tmp_path)) for count in (1, 2))
    assert float(two.examples[0].weights.sum()) == pytest.approx(float(one.examples[0].weights.sum()))
    assert to_tree(two.examples[0], *two[1:]) == headscope.parse(bundled.run(" ".join(words))).tree


def test_taught_heads_learn_their_targets_and_the_folder_says_so(run, tmp_path, bundled):
    taught = ["--head-teacher", "bundled", "--teach-heads", "1.0=0.1", "1.5=subject"]
    status, _, err = run("train", EXAMPLES, "--output", tmp_path, "--epochs", 100, *SMALL, *taught)
    assert status == 0, err
    model, subjects, neighbours = headscope.load(tmp_path), [], []
    for tree in read_trees(read_lines(EXAMPLES)):
        encoding = model.inputs.encode_words(tree.words)
        looks = word_attention(
            model.tracer.trace({"blocks": encoding}, headscope.Experiment()).attention[1], encoding
        ).argmax(-1)
        subjects += [looks[5, word] == head for word, head, relation in arcs(tree) if relation == "subject"]
        neighbours += list(looks[0, :-1] == torch.arange(1, len(tree.words)))  # as the teacher's 0.1 does
    assert min(torch.stack(hits).float().mean() for hits in (subjects, neighbours)) > 0.6  # chance is about 0.12
    said = [origin(model, Head(1, head)) for head in (0, 1, 5, 6)]
    for line, words in zip(
        said, ["parser's head 0.1 does", "seeded", "from a subject to its verb", "free"], strict=True
    ):
        assert words in line


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["1.5=verb"], "Relations: subject"),
        (["1.5=7.10"], "needs --head-teacher"),
        (["2.5=subject"], "no layer 2"),
        (["1.5=7.10", "--head-teacher", "bundled"], "no layer 7"),
    ],
)
def test_a_lesson_that_cant_be_given_is_refused(flags, message, run, tmp_path):
    status, _, err = run("train", EXAMPLES, "--output", tmp_path, *SMALL, "--teach-heads", *flags)
    assert (status, message in err.splitlines()[-1]) == (1, True)


def test_a_folder_that_records_no_origins_was_seeded(tmp_path):
    folder = shutil.copytree(ASSETS / "bundled", tmp_path / "old")
    manifest = json.loads((folder / "headscope.json").read_bytes())
    (folder / "headscope.json").write_text(json.dumps({name: manifest[name] for name in ("format_version", "config")}))
    assert len(headscope.load(folder).origins) == 16


def test_the_attachments_that_are_trained_on_share_no_noun_with_those_that_test():
    trained = {tree.words[-2].rstrip("s") for tree in read_trees(attachments.trees())}
    lines = (ASSETS / "pairs" / "attachment.tsv").read_text().splitlines()[1:]
    tested = {cell.split()[-1].rstrip("s].") for line in lines for cell in line.split("\t")}
    assert {"dent", "wrench"} <= tested - trained == tested
