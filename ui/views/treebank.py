"""The Treebank page: every head, and the parser, against many sentences at once."""

import hashlib
import io
from collections.abc import Iterator
from itertools import islice
from typing import Any

import streamlit as st

from ...analysis.heads import rank_heads
from ...model.errors import InputError
from ...model.model import Model
from ...model.native import ASSETS
from ...syntax.induction import word_attention
from ...syntax.parser import MAX_WORDS
from ...syntax.survey import ALL, COLUMNS, Miss, Survey, most_attended, survey
from ...syntax.treebank import MAX_DEPTH, Dependencies, read_lines, read_treebank
from ...viz import syntax, trees
from ...viz.charts import shorten
from ...viz.tables import to_csv
from .. import cache, controls, display, experiment, header, jobs, runs, state
from ..text import caption, paragraph, plain, readouts

MAX_UPLOAD_MB = 10
_EXAMPLES = "the bundled examples (model-labelled)"


def whole_page() -> None:
    model, _ = header.show(needs_text=False)
    if model is None:
        return
    paragraph(
        "Which heads follow the grammar? Every head is scored against the trees or dependencies of a treebank, and so is the parser."
    )
    name, content = _source()
    digest = hashlib.sha256(content).digest()
    with st.spinner("Reading the treebank…"):
        count, words, of_trees = cache.remember(("", "treebank", digest), lambda: _measure(content))
    with controls.row():
        if of_trees:
            options: dict[str, Any] = {"bias": controls.bias("survey_bias")}
        else:
            directions = {"dependent": "The dependent looks at its head", "head": "The head looks at its dependent"}
            options = {"from_head": controls.segments("direction", "Direction", directions) == "head"}
    options["experiment"] = experiment.current(model, with_links=False)

    def work(progress: jobs.Progress) -> Survey:
        return survey(model, _sentences(content), **options, on_sentence=lambda number, _: progress(number / count))

    key = model.name, "survey", digest, *options.items()
    report = jobs.offer(
        key, f"Score every head on {count:,} sentences", work, count * jobs.cost(model, words // count + 4)
    )
    if report:
        _report(report, name)
        if report.worst:
            _worst(report.worst)
        if not of_trees:
            _arcs(model, content, count, options)


def _source() -> tuple[str, bytes]:
    def uploaded() -> None:
        file = st.session_state["treebank-file"]
        st.session_state["treebank"] = file and (file.name, file.getvalue())
        state.reset(["label", "sentence"])

    limits = (
        f"UTF-8, up to {MAX_UPLOAD_MB} MB and {MAX_DEPTH} brackets deep. Sentences over {MAX_WORDS} words are skipped."
    )
    st.file_uploader(
        f"Your treebank: Penn trees or CoNLL-U. {limits}",
        key="treebank-file",
        on_change=uploaded,
        max_upload_size=MAX_UPLOAD_MB,
    )
    kept = st.session_state.get("treebank")
    if kept and not st.session_state.get("treebank-file"):  # the uploader forgets its file when the page changes
        st.button(plain(f"Close {shorten(kept[0], 60)}"), on_click=st.session_state.pop, args=("treebank",))
    return kept or (_EXAMPLES, (ASSETS / "examples.ptb").read_bytes())


def _sentences(content: bytes) -> Iterator[Any]:
    return read_treebank(read_lines(io.BytesIO(content)))


def _measure(content: bytes) -> tuple[int, int, bool]:
    """Sentences, words, and whether they are trees. A broken file fails here, before any model runs."""
    lengths = [len(sentence.words) for sentence in _sentences(content)]
    if not lengths:
        raise InputError("The treebank has no sentences.")
    return len(lengths), sum(lengths), not isinstance(next(_sentences(content)), Dependencies)


def _report(report: Survey, name: str) -> None:
    paragraph(f"{report.sentences:,} sentences from {name}.", "hs-strong")
    if name == _EXAMPLES:
        caption(
            "These few are short and plain, so a parser scores far higher on them than on real text. Upload a treebank for real figures."
        )
    if report.skipped:
        st.warning(plain(f"Skipped over a limit: {report.skipped:,}. {' '.join(report.reasons)}"))
    overall = report.results[ALL]
    best, score = rank_heads(overall.scores, 1)[0]
    quantity = "unlabelled F1" if report.of_trees else "accuracy"
    scores = {"Parser, labelled F1": report.parser_score.labelled_f1} if report.parser_score else {}
    scores[f"Best head ({best}), {quantity}"] = score
    scores |= {baseline.capitalize(): value for baseline, value in overall.baselines.items()}
    readouts({name: f"{value:.1f}" for name, value in scores.items()})
    labels = {label: f"{label} ({result.total:,})" for label, result in report.results.items()}
    with controls.row():
        label = controls.select("label", "Phrase label" if report.of_trees else "Relation", labels)
        table = lambda: to_csv(COLUMNS, report.rows())  # noqa: E731
        st.download_button(
            "Download the whole table", table, "heads.csv", "text/csv", on_click="ignore", icon=":material/download:"
        )
    measured = "recall (%)" if report.of_trees and label != ALL else f"{quantity} (%)"
    display.charts(syntax.survey_charts(report.results[label], measured, "all labels" if label == ALL else label))
    rows = []
    for each, result in report.results.items():
        head, top = rank_heads(result.scores, 1)[0]
        baseline, value = next(iter(result.baselines.items()))
        rows.append(
            {
                "label": each,
                "count": result.total,
                "best head": str(head),
                "its score": round(top, 1),
                "baseline": round(value, 1),
                "baseline is": baseline,
            }
        )
    percent = st.column_config.NumberColumn(format="%.1f")
    st.dataframe(
        rows,
        hide_index=True,
        column_config={"its score": percent, "baseline": percent},
        height=min(35 * len(rows) + 38, 390),
    )


def _worst(misses: list[Miss]) -> None:
    st.subheader("The parser's worst sentences")
    caption("Click one to see its tree beside the treebank's.")
    with st.container(gap=None):
        for miss in misses:
            text = " ".join(miss.gold.words)
            if st.button(
                plain(f"F1 {miss.f1:.0f} · {shorten(text, 140)}"),
                key=f"miss-{miss.number}",
                type="tertiary",
                icon=":material/account_tree:",
            ):
                header.use_text(text, gold=str(miss.gold), syntax="gold")
                st.switch_page(st.session_state["pages"]["syntax"])


def _arcs(model: Model, content: bytes, count: int, options: dict[str, Any]) -> None:
    st.subheader("A head's arcs")
    with controls.row():
        head = controls.head(model.config)
        index = state.index("sentence", count)
        st.number_input(
            "Sentence", 1, count, width=150, **controls.bind("sentence", index + 1, store=lambda number: number - 1)
        )
    sentence = next(islice(_sentences(content), index, None))
    trace = runs.run_words(model, sentence.words, options["experiment"]).trace
    picks = most_attended(word_attention(trace.attention[head.layer, head.head], trace.encodings["blocks"])).tolist()
    links = (
        (word, its, relation)
        for word, (its, relation) in enumerate(zip(sentence.heads, sentence.relations, strict=True))
        if its >= 0
    )
    gold = [(its, word, relation) if options["from_head"] else (word, its, relation) for word, its, relation in links]
    reading = "Above: the word that each word attends to most, solid blue where the treebank agrees and dashed orange where not. Below: the treebank."
    display.drawing(trees.draw_arcs(sentence.words, picks, gold), f"Arcs of head {head}", reading)
