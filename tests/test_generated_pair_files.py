"""Any file of pairs reads back as the same pairs, or is refused; never as other pairs."""

import csv
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from headscope.model.errors import InputError
from headscope.pairs.pair import Unusable

from pair_layouts import REGIONS, climp, read, regions, sheet, suite, workbook

_WORDS = (
    'the a dog cats keys is are runs here she Well well, no, yes; 5" "go" "Stop," it\'s 1,000 猫 这 é good bad'.split()
)


@st.composite
def minimal_pairs(draw):
    words = draw(st.lists(st.sampled_from(_WORDS), min_size=3, max_size=8))
    at = draw(st.integers(0, len(words) - 1))
    other = draw(st.sampled_from([word for word in _WORDS if word != words[at]]))
    end = draw(st.sampled_from([".", ".", "", "?", " .", "。"]))
    return " ".join(words) + end, " ".join([*words[:at], other, *words[at + 1 :]]) + end


@st.composite
def files(draw):
    """Give a file's content, its pairs, and what its owner would answer if asked."""
    pairs = draw(st.lists(minimal_pairs(), min_size=1, max_size=5))
    mark = draw(st.sampled_from(["", "", "*", "* "]))
    marked = [(good, mark + bad) for good, bad in pairs]
    layout = draw(st.sampled_from(["bare", "named", "unknown", "lines", "climp", "regions", "suite", "json"]))
    answer = {}
    if layout == "lines":
        step = draw(st.sampled_from([1, -1]))
        content = "\n".join(sentence for pair in marked for sentence in pair[::step])
        return content, pairs, {"order": "good-first" if step == 1 else "bad-first"}
    if layout == "suite":
        return suite(pairs), pairs, {"columns": ("match", "mismatch")}
    if layout == "json":
        return (
            "\n".join(json.dumps({"sentence_bad": b, "sentence_good": g, "correct": True}) for g, b in marked),
            pairs,
            {},
        )
    if layout == "bare":
        rows = [pair[:: draw(st.sampled_from([1, -1])) if mark else 1] for pair in marked]
    elif layout == "climp":
        rows = climp(marked)
    elif layout == "regions":
        rows, answer = [REGIONS, *regions(pairs)], {"columns": ("match", "mismatch")}
    else:
        known = [("good", "bad"), ("Correct sentence", "Wrong sentence"), ("正确句", "错误句")]
        unknown = [("sent_more", "sent_less"), ("Sentence 1", "Sentence 2"), ("richtig", "falsch")]
        names = draw(st.sampled_from(known if layout == "named" else unknown))
        extras = draw(st.lists(st.sampled_from([("id", 3), ("correct", True), ("note", "Well, fine.")]), unique=True))
        order = draw(st.permutations(range(2 + len(extras))))
        rows = [(*names, *(name for name, _ in extras)), *((*pair, *(cell for _, cell in extras)) for pair in marked)]
        rows, answer = [[row[at] for at in order] for row in rows], {"columns": names}
    saved_as = draw(st.sampled_from([",", ";", "\t", "xlsx"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    return workbook(rows) if saved_as == "xlsx" else sheet(rows, delimiter=saved_as, quoting=quoting), pairs, answer


@settings(max_examples=600)
@given(files())
def test_no_file_is_read_as_other_pairs(file):
    content, pairs, answer = file
    for said in {}, answer:
        try:
            found = read(content, **said)
        except InputError:
            assert "columns" not in said, "a file whose columns are named must be read"
            continue
        assert len(found) == len(pairs)
        assert all(isinstance(each, Unusable) or each[1:3] == pair for each, pair in zip(found, pairs, strict=True))
