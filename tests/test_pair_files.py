"""Files of pairs as people have them: what is read unasked, what is asked about, and what is refused."""

import csv
import io
import json
import zipfile

import pytest

from headscope.model.errors import InputError
from headscope.pairs.pair import Pair, Undecided, Unusable
from headscope.pairs.sheets import read_sheet

from pair_layouts import KEYS, PAIRS, REGIONS, climp, read, regions, sheet, suite, workbook


def texts(found):
    return [each[1:3] if isinstance(each, Pair) else each for each in found]


def start_of(value):
    return "workbook" if isinstance(value, bytes) else repr(value)[:24]


@pytest.mark.parametrize(
    "content",
    [
        sheet(PAIRS),
        sheet([(good, f"*{bad}") for good, bad in PAIRS]),
        sheet([(f"* {bad}", good) for good, bad in PAIRS], delimiter="\t"),
        "\ufeff" + sheet([("Good", "Bad"), *PAIRS], delimiter=";"),
        "sep=;\r\n" + sheet(PAIRS, delimiter=";"),
        "".join(f"{good}\t{bad}\r" for good, bad in PAIRS),
        sheet(
            [
                ("My pairs", "", ""),
                (),
                ("id", "Bad sentence", "sentence_good"),
                *((1, b, g) for g, b in PAIRS),
                ("", "", ""),
            ]
        ),
        sheet([(good.replace(" ", "\n", 1), f" {bad} ", "") for good, bad in PAIRS], quoting=csv.QUOTE_ALL),
        sheet([("good", "bad", "correct"), *((*pair, True) for pair in PAIRS)]),
        sheet([("good", "grammatical", "ungrammatical"), *(("yes", *pair) for pair in PAIRS)]),
        sheet([("wrong", "correct"), *(pair[::-1] for pair in PAIRS)]),
        sheet([("正确句", "错误句"), *PAIRS]),
        "| good | bad |\n|---|:--:|\n" + "".join(f"| {good} | {bad} |\n" for good, bad in PAIRS),
        "\n".join(json.dumps({"sentence_good": good, "sentence_bad": bad, "pairID": 1}) for good, bad in PAIRS),
        json.dumps([{"goodSentence": good, "badSentence": bad} for good, bad in PAIRS], indent=1),
        sheet(climp(PAIRS)),
        sheet([(*row, "") for row in climp(PAIRS)]),
        f"```csv\n{sheet([('不正确', '正确'), *(pair[::-1] for pair in PAIRS)])}```",
        "|id|good|bad|note|\n|-|-|-|-|\n".replace("-", "---")
        + "".join(f"||{good}|{bad}|note|\n" for good, bad in PAIRS),
        json.dumps(PAIRS),
        "".join(f"{at}. {good} / *{bad}\n" for at, (good, bad) in enumerate(PAIRS, 1)),
        "".join(f"({at})\ta.\t*{bad}\n\tb.\t{good}\n" for at, (good, bad) in enumerate(PAIRS, 1)),
        "".join(f"({at}) a. {good}\n    b. *{bad}\n" for at, (good, bad) in enumerate(PAIRS, 1)),
        workbook(PAIRS),
        workbook(
            [("Title",), (), (None, "good", "bad", "correct"), *((None, *pair, False) for pair in PAIRS)], Empty=[]
        ),
    ],
    ids=start_of,
)
def test_what_is_plain_is_read_unasked(content):
    assert texts(read(content)) == PAIRS


@pytest.mark.parametrize(
    ("content", "answer"),
    [
        (
            sheet([("", "id", "sent_more", "sent_less", "notes"), *((0, 1, *pair, "[['a'], []]") for pair in PAIRS)]),
            ("sent_more", "sent_less"),
        ),
        (
            sheet([("id", "source_sentence", "target_sentence", "PID"), *((7, *pair, "a_b") for pair in PAIRS)]),
            ("source_sentence", "target_sentence"),
        ),
        (sheet([("falsch", "richtig"), *(pair[::-1] for pair in PAIRS)], delimiter=";"), ("Richtig", "Falsch")),
        (sheet([("Sentence A", "Sentence B"), *PAIRS]), ("Sentence A", "Sentence B")),
        (sheet([(at, *pair) for at, pair in enumerate(PAIRS)]), ("2", "3")),
        (sheet([("good", "bad", "correct", "wrong"), *((*pair, "sat", "ran") for pair in PAIRS)]), ("good", "bad")),
        ("\n".join(json.dumps({"sen": good, "wrong_sen": bad}) for good, bad in PAIRS), ("sen", "wrong_sen")),
        (sheet([REGIONS, *regions(PAIRS)]), ("match", "mismatch")),
        (suite(PAIRS), ("match", "mismatch")),
        (
            sheet(
                [
                    ("Item", "Condition", "Sentence"),
                    *((at, *each) for at, pair in enumerate(PAIRS) for each in zip("gu", pair, strict=True)),
                ]
            ),
            ("g", "u"),
        ),
        ("".join(f"{bad}\n{good}\n\n" for good, bad in PAIRS), "bad-first"),
        (sheet([(each,) for pair in PAIRS for each in pair]), "good-first"),
        (sheet(enumerate(each for pair in PAIRS for each in pair)), "good-first"),
        (workbook([("sentence",), *((each,) for pair in PAIRS for each in pair)]), "good-first"),
    ],
    ids=start_of,
)
def test_the_rest_is_asked_about_and_then_read(content, answer):
    about = "order" if isinstance(answer, str) else "columns"
    with pytest.raises(Undecided) as asked:
        read(content)
    assert asked.value.about == about
    assert texts(read(content, **{about: answer})) == PAIRS


@pytest.mark.parametrize(
    ("content", "answer", "message"),
    [
        ("Well , the dog is here .\nSo , the cat is here .", {}, "No line holds a pair"),
        ("If the dog is here, the cat is here.\nIf a cat is here, a dog is here.", {}, "No line holds a pair"),
        ("She sings, She sing\nHe runs, He run", {}, "put good,bad on a first line"),
        ("Bad example,Good example\nShe sing,She sings", {}, "doesn't say which column"),
        ("good\tbad\nA is.\tA are.\nbad\tgood\nB are.\tB is.", {}, "Row 3 is another header"),
        ("a1,gram,Dogs bark.\na1,ungram,Dogs barks.", {"order": "good-first"}, "several columns"),
        ("1,Keys are here.", {}, "No line holds a pair"),
        ("agreement\tThe keys are here.\nbinding\tShe saw herself.", {}, "doesn't say which column"),
        ("A dog runs.\nA dog run.\nA cat runs.", {"order": "good-first"}, "one has no partner"),
        (sheet(PAIRS), {"order": "good-first"}, "several columns"),
        (
            sheet([("good", "bad"), *PAIRS]),
            {"columns": ("good", "worse")},
            "no column “worse”. Those with text are “good”, “bad”",
        ),
        (sheet([("good", "bad"), *PAIRS]), {"columns": ("good", "1")}, "the same column"),
        ("sentence,label\nA dog runs.,1\nA cat runs.,1", {}, "have the same label"),
        (sheet([REGIONS, *regions(PAIRS), *regions(PAIRS)]), {}, "one suite at a time"),
        (sheet([REGIONS]) + "1,match,1,comma,,", {}, "too many cells"),
        ('{"items": [{"conditions": 3}]}', {}, "isn't a SyntaxGym suite"),
        ("good,bad\n", {}, "Found no pairs"),
        ("", {}, "Found no pairs"),
        (workbook(PAIRS, More=PAIRS), {}, "several sheets with data: “Pairs”, “More”"),
        (workbook(PAIRS)[:-200], {}, "isn't a readable .xlsx"),
    ],
    ids=start_of,
)
def test_a_refusal_names_the_cause(content, answer, message):
    with pytest.raises(InputError, match=message):
        read(content, **answer)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("good,bad\nA.,\nB.,C.", "it has no bad sentence"),
        ("good,bad\nWell, yes.,Well, no.\nB.,C.", "it has 4 cells, not 2"),
        ("good,bad\nWell, yes.\nB.,C.", "cut in two"),
        ("good,bad\n*A is.,A are.\nB.,C.", "marked as the worse"),
        ("good,bad\nA.,#N/A\nB.,C.", "isn't text"),
        ('good,bad\n"A.,B.\nB.,C.', "a quotation mark"),
        ('good,bad\n"Go on,Go ons\nIt is 5",It are 5\nB.,C.', "joins lines 2 to 3"),
        ("\nA.\nB.\tC.", "only one sentence"),
        ("\nA.\tD.\n*C.\tB.", "stars neither"),
        ("\n1,Keys are here.\nB.,C.", "don't look like a pair"),
        ('\n{"good": "A."\n{"good": "B.", "bad": "C."}', "isn't a line of JSON"),
        ('\n{"good": "A.", "bad": 3}\n{"good": "B.", "bad": "C."}', "isn't text"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_go_on(text, cause):
    bad, good = read(text)
    assert (type(bad), bad.row, cause in bad.cause, good) == (Unusable, 2, True, Pair(3, "B.", "C."))


@pytest.mark.parametrize(
    "pair",
    [("It costs 1,000", "It cost 1,000"), ("1990, she left.", "1990, she leave."), ("1,000 bark.", "1,000 barks.")],
)
def test_a_number_in_a_line_is_part_of_its_sentence(pair):
    assert texts(read("\n".join(pair), order="good-first")) == [pair]


def test_named_columns_are_believed_however_unlike_their_sentences_are():
    pairs = [
        ("Dogs bark", "dogs barks."),
        ("I went", "Me goed there."),
        ("went", "goed"),
        ("**We** go.", "**We** goes."),
    ]
    assert texts(read(sheet([("good", "bad"), *pairs]))) == pairs


def test_a_merged_cell_names_the_group_of_the_rows_below_it():
    rows = [("phenomenon", "good", "bad"), ("verbs", *KEYS), (None, *KEYS), ("nouns", *KEYS), (None, *KEYS)]
    assert [pair.group for pair in read(workbook(rows))] == ["verbs", "verbs", "nouns", "nouns"]


def test_a_stray_quotation_mark_joins_no_rows_of_a_tsv():
    found = read('good\tbad\n"Go on\tGo ons\nDogs bark.\tDogs barks.\nIt is 5"\tIt are 5')
    assert texts(found) == [('"Go on', "Go ons"), ("Dogs bark.", "Dogs barks."), ('It is 5"', "It are 5")]


def test_climps_label_decides_and_a_suites_punctuation_follows_its_word():
    lines = ",0,1,2,3\n0,classifier,classifier,他买了一条书,0\n1,classifier,classifier,他买了一本书,1"
    assert texts(read(lines)) == [("他买了一本书", "他买了一条书")]
    parts = [
        (1, "a", 1, "", "As he shot"),
        (1, "a", 2, "", ","),
        (1, "a", 3, "", " she ran"),
        (1, "b", 1, "", "As he shot she ran"),
    ]
    assert texts(read(sheet([REGIONS, *parts]), ("a", "b"))) == [("As he shot, she ran", "As he shot she ran")]


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", sheet(PAIRS).encode()), ("a.xlsx", workbook(PAIRS))], ids=start_of
)
def test_a_file_with_too_many_rows_is_refused(name, content):
    assert len(read_sheet(name, io.BytesIO(content), most_rows=3).rows) == 3
    with pytest.raises(InputError, match="more than 2 rows"):
        read_sheet(name, io.BytesIO(content), most_rows=2)


def test_a_workbook_that_unpacks_past_the_limit_is_refused():
    saved = io.BytesIO(workbook(PAIRS))
    with zipfile.ZipFile(saved, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 50_000_001)
    with pytest.raises(InputError, match="unpacks to 50 MB, and the limit is 50 MB"):
        read(saved.getvalue())


def test_a_chinese_mark_parts_two_sentences_only_after_a_closing_one():
    for mark in "；，":
        assert texts(read(f"他买了一本书。{mark}他买了一条书。")) == [("他买了一本书。", "他买了一条书。")]
        pair = f"他来了{mark}她来了。", f"他来了{mark}她来过了。"
        assert texts(read("\n".join(pair), order="good-first")) == [pair]
