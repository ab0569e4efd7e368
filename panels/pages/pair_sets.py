"""A set of minimal pairs: where it comes from, and how the model does on it."""

from itertools import islice
from typing import NamedTuple

from torch import Tensor

from ...model.catalogue import BERT, BUNDLED, GPT2
from ...model.corpus import BATCH_TOKENS
from ...model.costs import multiply_adds
from ...model.errors import InputError
from ...model.experiment import Experiment
from ...pairs.questions import check_can_score, names_phrase, scores_sentences, without_brackets
from ...pairs.reading import NO_PAIRS, Unusable, read_pairs
from ...pairs.scoring import LOGIT_ROWS, Accuracy, Asked, ask, is_right, margins
from ...viz.axes import Axis, shorten
from ...viz.charts import Lines, Series
from ...viz.tables import Table
from .. import choices
from ..bench import Job, Key, Progress
from ..controls import Button, Choice, Group, Prompt, Text, Upload
from ..panel import Panel, Shows, sentences
from ..run import Run
from ..sources import MAX_UPLOAD_MB, Source, pasted, shipped, uploaded
from ..view import View, defaults

MAX_PAIRS = 2000
SETS = {
    "agreement": "Agreement with attractors",
    "objects": "Indirect objects",
    "attachment": "Prepositional attachment",
}
_UNBLOCKED = "Blocked links count the tokens of the text in the box, so they don't apply to a set of pairs."
_FORMAT = "A good and a bad sentence on each row: CSV, TSV or BLiMP's JSON Lines"
_FAILURES_SHOWN = 6
_REASONS_SHOWN = 3


class PairSet(NamedTuple):
    source: Source
    asked: list[Asked]
    unusable: list[Unusable]
    experiment: Experiment
    key: Key
    cost: float  # of scoring every pair once
    longest: int  # in tokens

    @property
    def nbytes(self) -> int:
        return sum(2000 + 200 * self.longest * len(each.signed) for each in self.asked)


def _set_name(run: Run, view: View) -> str:
    return view.pair_set or ("agreement" if scores_sentences(run.model) else "attachment")


def _is_own(view: View) -> bool:
    return bool(view.pairs_file or view.pairs.strip())


def choice(run: Run, view: View) -> Choice | None:
    return None if _is_own(view) else Choice("pair_set", "Set of pairs", SETS, _set_name(run, view), width=250)


def menu(run: Run, view: View) -> Group:
    controls = [
        None
        if view.pairs_file
        else Text("pairs", f"{_FORMAT}. Paste them here", view.pairs, "The keys are here.;The keys is here."),
        Upload(
            "pairs_file",
            f"Upload up to {MAX_PAIRS:,} pairs, as UTF-8. A header may name columns good, bad and contrast",
            MAX_UPLOAD_MB,
        ),
        Button("Clear, and use a built-in set", defaults("pairs", "pairs_file"), "undo") if _is_own(view) else None,
    ]
    label = f"Your pairs: {shorten(view.pairs_file) or 'pasted'}" if _is_own(view) else "Your own pairs"
    return Group("pairs-menu", controls, label, "upload_file")


def _source(run: Run, view: View) -> Source:
    name = _set_name(run, view)
    ours = shipped(f"{SETS[name].lower()} (model-written)", f"pairs/{name}.tsv")
    return uploaded(run, view, "pairs_file") or pasted("the pasted pairs", view.pairs) or ours


def pair_set(run: Run, view: View) -> PairSet:
    source, model, experiment = _source(run, view), run.model, run.unblocked(_UNBLOCKED).experiment
    others = choices.model_buttons(run, *(name for name in (GPT2, BERT, BUNDLED) if name != model.name))
    try:
        check_can_score(model)
    except InputError as error:
        raise Prompt(str(error), *others) from None
    key = model.name, "pairs", source.digest, experiment

    def work(_progress: Progress) -> PairSet:
        read = list(islice(read_pairs(source.lines()), MAX_PAIRS + 1))
        if len(read) > MAX_PAIRS:
            raise InputError(f"There are more than {MAX_PAIRS:,} pairs. The command headscope pairs takes any number.")
        found = [ask(model, pair, experiment) for pair in read]
        asked = [each for each in found if isinstance(each, Asked)]
        unusable = [each for each in found if isinstance(each, Unusable)]
        questions = [question for each in asked for _, question in each.signed]
        cost = sum(multiply_adds(model.config, {"blocks": len(each.encoding)}) for each in questions)
        cost += sum(len(each.ids) for each in questions) * model.config.vocab_size * model.config.d_model
        longest = max((len(each.encoding) for each in questions), default=0)
        return PairSet(source, asked, unusable, experiment, key, cost, longest)

    made = run.bench.do(Job(key, "Reading the pairs…", work, 2e5 * min(len(source.content), 200 * MAX_PAIRS)))
    if not made.asked and not _is_own(view):
        need = "a parser" if _set_name(run, view) == "attachment" else "a language model"
        raise Prompt(f"This set needs {need}, which this model isn't. Choose another set, or another model.", *others)
    if not made.asked:
        message = sentences("No pair can be used.", _reasons(made.unusable)) if made.unusable else NO_PAIRS
        raise InputError(message) if scores_sentences(model) else Prompt(message, *others)
    return made._replace(source=source)


def _reasons(unusable: list[Unusable]) -> str:
    """The first row with each cause."""
    firsts = {each.cause: each for each in reversed(unusable)}.values()
    return sentences(*map(str, sorted(firsts)[:_REASONS_SHOWN]))


def left_out(unusable: list[Unusable]) -> str:
    return sentences(f"Rows left out: {len(unusable):,}.", _reasons(unusable)) if unusable else ""


def batch_bytes(run: Run, pairs: PairSet) -> int:
    logits = 3 * 4 * LOGIT_ROWS * run.model.config.vocab_size
    return logits + run.model.room.run_bytes(
        {"blocks": pairs.longest}, run.stream_hooks, BATCH_TOKENS // pairs.longest + 1
    )


def about(run: Run, view: View, measure: str) -> Shows:
    plain = run.unblocked(_UNBLOCKED)
    return Shows(run.model.name, _source(run, view).name, str(plain.experiment), measure, plain.remark)


def scored(run: Run, view: View) -> tuple[PairSet, Tensor]:
    pairs, model = pair_set(run, view), run.model

    def work(progress: Progress) -> Tensor:
        return margins(model, pairs.asked, pairs.experiment, progress=progress)

    label = f"Score {len(pairs.asked):,} pairs"
    return pairs, run.bench.do(
        Job((*pairs.key, "margins"), label, work, pairs.cost, batch_bytes(run, pairs), optional=True)
    )


def _meaning(run: Run, pairs: PairSet) -> str:
    kinds = {names_phrase(each.pair.good) and names_phrase(each.pair.bad) for each in pairs.asked}
    of_sentences = "the log-probability of the whole good sentence less the bad one's"
    if not run.model.config.causal:
        of_sentences = "the good sentence's pseudo-log-likelihood less the bad one's"
    of_phrases = "the parser's log-odds of the phrase that should be there, less those of the one that shouldn't"
    return f"A margin is {'; or '.join(of_phrases if kind else of_sentences for kind in sorted(kinds))}."


def _margin_table(pairs: PairSet, found: Tensor) -> Table:
    rows = [(*each.pair[:3], margin) for each, margin in zip(pairs.asked, found.tolist(), strict=True)]
    return Table(("row", "good", "bad", "margin"), rows)


def accuracy(run: Run, view: View) -> Panel:
    pairs, found = scored(run, view)
    right, ordered = Accuracy.of(found), found.sort().values
    low, high = right.interval
    facts = {
        "Right": f"{right.share:.0%}",
        "95% interval": f"{low:.0%}–{high:.0%}",
        "Mean margin": f"{found.mean():.3f}",
    }
    axis = Axis("pair, from worst to best", first=1)
    chart = Lines(
        [Series("margin", ordered)],
        axis,
        "margin (nats)",
        bars=True,
        picked=range(right.total - right.right, right.total),
    )
    caption = sentences(
        _meaning(run, pairs),
        "Above 0 is right.",
        "The interval holds 50%, so this may be guessing." if low <= 0.5 <= high else "",
        left_out(pairs.unusable),
    )
    title = f"{right.right:,} of {right.total:,} right on {pairs.source.name}"
    return Panel(
        title,
        chart,
        caption,
        about(run, view, "margin in nats"),
        facts=facts,
        behind=lambda: _margin_table(pairs, found),
    )


def failures(run: Run, view: View) -> Panel:
    (pairs, found), shown = scored(run, view), about(run, view, "margin in nats")
    rows = zip(_margin_table(pairs, found).rows, is_right(found).tolist(), strict=True)
    wrong = sorted((row for row, right in rows if not right), key=lambda row: row[-1])
    if not wrong:
        return Panel("No failures", None, "The model gets every pair right.", shown)

    def button(row: int, good: str, bad: str, margin: float) -> Button:
        label = f"{margin:.2f} · row {row} · {shorten(good, 110)}"
        texts = defaults("pair", "chat", "other_model") | {
            "text": without_brackets(good),
            "other": without_brackets(bad),
        }
        if names_phrase(good):
            return Button(label, texts | {"syntax": "tree"}, "account_tree", page="syntax", quiet=True)
        return Button(label, texts | {"experiment": "compare"}, "compare", page="experiments", quiet=True)

    return Panel(
        f"Failures: {len(wrong):,}",
        None,
        "The worst, each with its margin and its good sentence. Click one to look inside.",
        shown,
        controls=[button(*row) for row in wrong[:_FAILURES_SHOWN]],
        behind=lambda: Table(("row", "good", "bad", "margin"), wrong),
    )


def every_pair(run: Run, view: View) -> Panel:
    table = _margin_table(*scored(run, view))
    table = table._replace(rows=sorted(table.rows, key=lambda row: row[-1]))
    return Panel("Every pair", table, "The failures come first.", about(run, view, "margin in nats"), size="wide")


def unusable(run: Run, view: View) -> Panel | None:
    rows = pair_set(run, view).unusable
    caption = "These count in no figure on this page."
    return (
        Panel("Rows left out", Table(("row", "cause"), rows), caption, about(run, view, ""), size="wide")
        if rows
        else None
    )
