"""How the model does on a set of minimal pairs."""

from functools import partial

from torch import Tensor

from ...analysis.spelling import as_typed
from ...language import sentences
from ...model.catalogue import BERT, BUNDLED, GPT2
from ...model.errors import InputError
from ...model.words import shared_length
from ...pairs.pair import Unusable
from ...pairs.questions import check_can_score, names_phrase, scores_sentences, without_brackets
from ...pairs.reading import NO_PAIRS
from ...pairs.scoring import Accuracy, Asked, by_group, is_right
from ...panels import (
    Button,
    Changes,
    Panel,
    Prompt,
    Provenance,
    Run,
    View,
    choices,
    defaults,
    for_many_texts,
    of_file,
)
from ...viz import Axis, Lines, Ranking, Series, Table, shorten
from ..syntax import settings as syntax
from .pair_files import file_pairs, is_own, set_name, source
from .pair_requests import Margins, PairSet
from .settings import MODEL_B, NEW_COMPARISON, SECTION

_FAILURES_SHOWN = 6
_REASONS_SHOWN = 3
_GROUPS_SHOWN = 20


def pair_set(run: Run, view: View) -> PairSet:
    """Give the chosen set, once it is known that this model can be asked about it."""
    model = run.model
    pairs = PairSet(model, for_many_texts(run), file_pairs(run, view))
    others = choices.model_buttons(*(name for name in (GPT2, BERT, BUNDLED) if name != model.name))
    try:
        check_can_score(model)
    except InputError as error:
        raise Prompt(str(error), *others) from None
    asked, unusable = pairs.result()[:2]
    if not asked and not is_own(view):
        need = "a parser" if set_name(run, view) == "attachment" else "a language model"
        raise Prompt(f"This set needs {need}, which this model isn't. Choose another set, or another model.", *others)
    if not asked:
        message = sentences("No pair can be used.", _reasons(unusable)) if unusable else NO_PAIRS
        raise InputError(message) if scores_sentences(model) else Prompt(message, *others)
    return pairs


def _reasons(unusable: list[Unusable]) -> str:
    """Name the first row with each cause."""
    firsts = {each.cause: each for each in reversed(unusable)}.values()
    return sentences(*map(str, sorted(firsts)[:_REASONS_SHOWN]))


def left_out(unusable: list[Unusable]) -> str:
    return sentences(f"Rows left out: {len(unusable):,}.", _reasons(unusable)) if unusable else ""


def _outcome(run: Run, view: View) -> str:
    before, after = (Margins(pair_set(each, view)).result() for each in (run.unchanged, run))
    shares = f"from {Accuracy.of(before).share:.0%} to {Accuracy.of(after).share:.0%}"
    return f"The share of pairs that it gets right goes {shares}, and the mean margin from {before.mean():z.3f} to {after.mean():z.3f}."


def of_pairs(run: Run, view: View, measure: str) -> Provenance:
    return of_file(run, source(run, view), "a set of pairs", measure, partial(_outcome, run, view))


def _scored(run: Run, view: View) -> tuple[list[Asked], Tensor]:
    pairs = pair_set(run, view)
    return pairs.result().asked, Margins(pairs).result()


def _meaning(run: Run, asked: list[Asked]) -> str:
    kinds = {names_phrase(each.pair.good) and names_phrase(each.pair.bad) for each in asked}
    of_sentences = "the log-probability of the whole good sentence less the bad one's"
    if not run.model.config.causal:
        of_sentences = "the good sentence's pseudo-log-likelihood less the bad one's"
    of_phrases = "the parser's log-odds of the phrase that should be there, less those of the one that shouldn't"
    return f"A margin is {'; or '.join(of_phrases if kind else of_sentences for kind in sorted(kinds))}."


def _margin_table(asked: list[Asked], found: Tensor) -> Table:
    columns = ("row", "good", "bad", "margin", "group")[: 5 if any(each.pair.group for each in asked) else 4]
    rows = [(*each.pair[:3], margin, each.pair.group) for each, margin in zip(asked, found.tolist(), strict=True)]
    return Table(columns, [row[: len(columns)] for row in rows])


def accuracy(run: Run, view: View) -> Panel:
    asked, found = _scored(run, view)
    right = Accuracy.of(found)
    low, high = right.interval
    facts = {
        "Right": f"{right.share:.0%}",
        "95% interval": f"{low:.0%}–{high:.0%}",
        "Mean margin": f"{found.mean():.3f}",
    }
    axis = Axis("pair, from worst to best", first=1)
    picked = range(right.total - right.right, right.total)
    chart = Lines([Series("margin", found.sort().values)], axis, "margin (nats)", bars=True, picked=picked)
    caption = sentences(
        _meaning(run, asked),
        "Above 0 is right.",
        "The interval holds 50%, so this may be guessing." if low <= 0.5 <= high else "",
        left_out(pair_set(run, view).result().unusable),
    )
    title = f"{right.right:,} of {right.total:,} right on {source(run, view).name}"
    provenance = of_pairs(run, view, "margin in nats")
    return Panel(title, chart, caption, provenance, facts=facts, behind=_margin_table(asked, found).table)


def groups(run: Run, view: View) -> Panel | None:
    asked, found = _scored(run, view)
    margins = by_group([each.pair for each in asked], found)
    if not margins:
        return None
    ranked = sorted(((name, Accuracy.of(own)) for name, own in margins.items()), key=lambda each: each[1].share)
    bars = [(f"{shorten(name, 20)} ({right.total:,})", 100 * right.share) for name, right in ranked[:_GROUPS_SHOWN]]
    rows = [(name, *right, right.share, *right.interval, float(margins[name].mean())) for name, right in ranked]
    caption = sentences(
        "The hardest group comes first, with its number of pairs in brackets. Guessing would get half right.",
        f"These are {_GROUPS_SHOWN} of {len(ranked):,} groups; Save gives all." if ranked[_GROUPS_SHOWN:] else "",
    )
    return Panel(
        "Accuracy by group",
        Ranking(bars, "group", "pairs right (%)", digits=1, baseline=("guessing", 50.0)),
        caption,
        of_pairs(run, view, "accuracy"),
        behind=Table(("group", "right", "pairs", "accuracy", "95% low", "95% high", "mean margin"), rows).table,
    )


def _contested_token(run: Run, good: str, bad: str) -> Changes:
    """Watch the good token minus the bad one, where a decoder's two sentences differ in one token alone."""
    if not run.model.config.causal:
        return {}
    encoding = run.model.inputs.encode(good)
    ours, theirs = encoding.ids, run.model.inputs.encode(bad).ids
    at = shared_length(ours, theirs)
    if not 0 < at < len(ours) == len(theirs) or ours[at + 1 :] != theirs[at + 1 :]:
        return {}
    watch, versus = (as_typed(run.model, ids[at], encoding, at - 1) for ids in (ours, theirs))
    return {View.position: at - 1, View.watch: watch, View.versus: versus}


def failures(run: Run, view: View) -> Panel:
    asked, found = _scored(run, view)
    provenance = of_pairs(run, view, "margin in nats")
    rows = zip(_margin_table(asked, found).rows, is_right(found), strict=True)
    wrong = sorted((row[:4] for row, right in rows if not right), key=lambda row: row[3])
    if not wrong:
        return Panel("No failures", None, "The model gets every pair right.", provenance)

    def button(row: int, good: str, bad: str, margin: float) -> Button:
        label = f"{margin:.2f} · row {row} · {shorten(good, 110)}"
        texts = defaults(View.second_text, View.chat, MODEL_B)
        texts |= {View.text: without_brackets(good), View.text_b: without_brackets(bad)}
        if names_phrase(good):
            return Button(label, {**texts, syntax.SECTION: "tree"}, "account_tree", page="syntax", quiet=True)
        changes = {**texts, **_contested_token(run, good, bad), SECTION: "compare", NEW_COMPARISON: True}
        return Button(label, changes, "compare", page="experiments", quiet=True)

    return Panel(
        f"Failures: {len(wrong):,}",
        None,
        "The worst, each with its margin and its good sentence. Click one to look inside.",
        provenance,
        controls=[button(*row) for row in wrong[:_FAILURES_SHOWN]],
        behind=lambda: Table(("row", "good", "bad", "margin"), wrong),
    )


def every_pair(run: Run, view: View) -> Panel:
    table = _margin_table(*_scored(run, view))
    table = table._replace(rows=sorted(table.rows, key=lambda row: row[3]))
    return Panel("Every pair", table, "The failures come first.", of_pairs(run, view, "margin in nats"), size="wide")


def unusable(run: Run, view: View) -> Panel | None:
    rows = pair_set(run, view).result().unusable
    if not rows:
        return None
    caption = "These count in no figure on this page."
    return Panel("Rows left out", Table(("row", "cause"), rows), caption, of_pairs(run, view, ""), size="wide")
