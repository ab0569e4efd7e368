"""Reading, writing and scoring trees."""

import io
from collections import Counter

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

import headscope
from headscope.model.native import ASSETS
from headscope.model.reading import read_lines
from headscope.syntax.scoring import Score
from headscope.syntax.survey import survey
from headscope.syntax.tree import Bracket, Tree
from headscope.syntax.treebank import Dependencies, read_treebank

CLEAN = "(TOP (S (NP (PRP She)) (VP (VBD left) (NP (-LRB- -LRB-) (NN café))) (. .)))\n(TOP (INTJ (UH Hi)))\n"
CONLLU = (
    "1\tI\t_\tPRON\t_\t_\t3\tnsubj\t_\t_\n2\t'm\t_\tAUX\t_\t_\t3\tcop\t_\t_\n3\there\t_\tADV\t_\t_\t0\troot\t_\t_\n\n"
)


def read(content, dropped=None):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return list(read_treebank(read_lines(stream), dropped))


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(nltk.Tree.fromstring(line).pformat(margin=12) for line in CLEAN.splitlines()),
        CLEAN.replace(" (", "\n("),
        CLEAN.replace("TOP", "ROOT"),
        CLEAN.replace("(TOP ", "( "),
        CLEAN.replace("(TOP ", "").replace(")\n", "\n"),
        CLEAN.replace("(NP (PRP", "(NP-SBJ-1=2 (PRP").replace("(VBD left)", "(VBD left) (S (NP (-NONE- *T*-1)))"),
        "My treebank (version 2)\n(draft copy)\n# made in 2020 :-))\n*x* notice *x*\n\n" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", " "),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("(TOP", "s1\t(TOP") + "(())\n",
        CLEAN.replace("(NP (PRP", r"(RS (-DFL- \])) (NP-OB1 *が*) (sn.e *0*) (NP_SBJ (PRP"),
        "".join(f"\ufeff{line}" for line in CLEAN.splitlines(True)),
        "".join(f"\ufeff{line}" for line in CLEAN.splitlines()),
    ],
)
def test_trees_as_people_save_them(content):
    assert "".join(f"{tree}\n" for tree in read(content)) == CLEAN
    assert read(content)[0].words == ("She", "left", "(", "café", ".")


@pytest.mark.parametrize(
    "content",
    [
        CONLLU * 2,
        CONLLU * 2 + CONLLU.replace("I\t", "_\t").replace("'m", "_").replace("here", "_"),
        ("\ufeff" + CONLLU) * 2,
        ("\ufeff# sent_id = 1\n" + CONLLU.rstrip()) * 2,
        "# global.columns = ID FORM DEPREL HEAD\n" + "1\tI\tnsubj\t3\n2\t'm\tcop\t3\n3\there\troot\t0\n\n" * 2,
        "My corpus\n"
        + (
            "# text = I'm here\n1-2\tI'm"
            + "\t_" * 8
            + "\n"
            + CONLLU.replace("\n\n", "\n3.1\tgone" + "\t_" * 8 + "\n\n")
        )
        * 2,
        "\ufeff" + (CONLLU * 2).replace("\n", "\r\n").rstrip(),
        CONLLU.replace("\n\n", "\n" + "\t" * 9 + "\n") * 2,
    ],
)
def test_conllu_as_people_save_it(content):
    assert read(content) == [Dependencies(("I", "'m", "here"), (2, 2, -1), ("nsubj", "cop", "root"))] * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# title\n" + CLEAN.replace("(. .)))", "(. .))"), "Line 2: the tree that starts here never closes"),
        (CLEAN + "(S (NP (NN a))", "Line 3: .* never closes"),
        (CLEAN + "(S (NN a)))", r"Line 3: .* one too many"),
        (CLEAN + "S (NP (NN a)))", r"Line 3: .* '\(' is missing"),
        ("(S the dog (VP (VBD barked)))", "Line 1: .* tags are missing"),
        ("# global.columns = ID FORM UPOS\n1\tHi\tINTJ\n", "without the column HEAD"),
        ("(S (NP the cat))", "Line 1: the word 'cat' has no tag"),
        (CLEAN + "(S (NP) (NN a))", r"Line 3: \(NP\) is empty"),
        ("(S " * 5000 + "(NN a)" + ")" * 5000, "limit of 200"),
        (CONLLU + CONLLU.replace("\t3\tcop", "\t9\tcop"), "Line 6: the head must be 0 to 3"),
        (CONLLU + "1 I _ PRON", "Line 5: .* columns"),
        (CONLLU + CONLLU.replace("2\t'm", "x\t'm"), "Line 6"),
        (CLEAN.encode("cp1252"), "Line 1 isn't UTF-8"),
        (CLEAN.encode("utf-16"), "Line 1 isn't UTF-8"),
        ("just some words", "Found no Penn trees"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_broken_file_gets_its_line_and_cause(content, message):
    with pytest.raises(headscope.HeadscopeError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("leaf", "word"),
    [
        ("1\u00a01/2", "1\u00a01/2"),
        (r"1\/2", "1/2"),
        (r"\*", "*"),
        (r":\)", ":)"),
        (r":\(", ":("),
        (":\\", ":\\"),
        ("\\", "\\"),
        ("0", "0"),
        ("*very*", "*very*"),
    ],
)
@pytest.mark.parametrize("gap", [" ", "\n  "])
def test_awkward_words(leaf, word, gap):
    trees = read(f"(S (NP (NN a){gap}(SYM {leaf})){gap}(VP (VB b)))\n" * 2)
    assert [(tree.words, tree.brackets[1]) for tree in trees] == [(("a", word, "b"), ("NP", 0, 2))] * 2
    assert read(str(trees[0])) == trees[:1]


HISTORICAL = "( (IP (NP (PRO He)) (VBD said) (CP (C 0) (IP (NP (PRO it)) (VBD rained)))) (ID A,1))"


def test_what_is_dropped_is_counted():
    dropped = Counter()
    more = "( (IP (NP-SBJ *pro*) (VB *) (NUM 0) (CODE <P_1>)) (ID A,2))\n( (CODE <heading>))\n(S (-NONE- *T*-1))"
    trees = read(f"A title\n{HISTORICAL}\nA remark\n{more}", dropped)
    assert [tree.words for tree in trees] == [("He", "said", "it", "rained"), ("0",)]
    assert dropped == {
        "lines outside the data": 2,
        "traces and empty elements": 4,
        "IDs and notes": 4,
        "trees with no words": 2,
    }
    read("1-2\tI'm" + "\t_" * 8 + "\n" + CONLLU.replace("\n\n", "\n3.1\tgone" + "\t_" * 8), dropped := Counter())
    assert dropped == {"multiword ranges": 1, "empty nodes": 1}


@pytest.mark.parametrize(
    ("tree", "baseline"),
    [
        (HISTORICAL, 66.67),
        *(
            (f"( (IP (NP (PN 我)) (VP (VV 喝) (NP (NN 茶))) ({stop})))", 100)
            for stop in (". .", "PU 。", "$. !", '$( "', "PONCT .", "Fp .", "SF .", "PUNC ؟", "SYM-X ।")
        ),
    ],
)
def test_the_baseline_on_other_treebanks(tree, baseline, bundled):
    assert survey(bundled, read(tree)).results["all"].baselines["right-branching"] == pytest.approx(baseline, abs=0.01)


def test_a_form_with_a_space_is_scored_as_one_word(bundled):
    assert survey(bundled, read(CONLLU.replace("here", "New York"))).results["all"].total == 2


@st.composite
def tree_pairs(draw):
    tags = draw(st.lists(st.sampled_from(["NN", "VB", ",", "."]), min_size=1, max_size=8))

    def brackets(start, end):
        found = [
            Bracket(label, start, end)
            for label in draw(st.lists(st.sampled_from(["NP", "PRT", "ADVP", "NML"]), max_size=2))
        ]
        cut = draw(st.integers(start + 1, end - 1)) if end - start > 1 else None
        return found + (brackets(start, cut) + brackets(cut, end) if cut else [])

    words = draw(st.lists(st.sampled_from(["a", "(", ":)", "東"]), min_size=len(tags), max_size=len(tags)))
    return [Tree.of(words, tags, brackets(0, len(tags))) for _ in range(2)]


def evalb_brackets(tree):
    """By way of NLTK's reader, with Collins's settings."""
    parsed = nltk.Tree.fromstring(str(tree))
    leaves = [place for place in parsed.treepositions("leaves") if parsed[place[:-1]].label() not in ",."]
    found = Counter()
    for place in parsed.treepositions():
        covered = [at for at, leaf in enumerate(leaves) if leaf[: len(place)] == place]
        node = parsed[place]
        if covered and isinstance(node, nltk.Tree) and node.height() > 2 and node.label() not in ("TOP", "NML"):
            found[node.label().replace("PRT", "ADVP"), covered[0], covered[-1]] += 1
    return found


@given(tree_pairs())
def test_trees_read_back_and_score_as_in_evalb(pair):
    assert read(f"{pair[0]}\n{pair[1]}") == pair
    gold, predicted = map(evalb_brackets, pair)
    score = Score().add(*pair)
    assert (score.matched, score.gold_count, score.predicted_count) == (
        (gold & predicted).total(),
        gold.total(),
        predicted.total(),
    )


def test_forest_escapes_latex():
    tree = Tree.of(["50%", "a_b,c", "]"], ["CD", "PRP$", "X"], [Bracket("NP", 0, 3)])
    assert tree.forest().split() == [
        r"\begin{forest}",
        r"[{NP}",
        r"[{CD}",
        r"[{50\%}]]",
        r"[{PRP\$}",
        r"[{a\_b,c}]]",
        r"[{X}",
        r"[{]}]]]",
        r"\end{forest}",
    ]


def test_the_examples_are_marked_model_labelled():
    content = (ASSETS / "examples.ptb").read_bytes()
    assert len(read(content)) == 40
    assert b"model-labelled" in content.splitlines()[0]


def test_the_example_dependencies_are_trees_over_the_same_words():
    content = (ASSETS / "examples.conllu").read_bytes()
    sentences = read(content)
    assert b"model-labelled" in content.splitlines()[0]
    assert [each.words for each in sentences] == [tree.words for tree in read((ASSETS / "examples.ptb").read_bytes())]
    for each in sentences:
        words, heads, relations = each.words, each.heads, each.relations
        assert (heads.count(-1), relations.count("root")) == (1, 1), words
        assert relations[heads.index(-1)] == "root", words
        reached = {-1}
        for _ in words:
            reached |= {word for word, head in enumerate(heads) if head in reached}
        assert len(reached) == len(words) + 1, words  # a cycle is never reached from the root
