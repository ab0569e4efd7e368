"""How the model does on a set of minimal pairs."""

from functools import partial
from itertools import count

from torch import Tensor

from ...analysis.spelling import as_typed
from ...language import CHINESE, message_of, msg, msg_in, sentences
from ...model.catalogue import BERT, BUNDLED, CHINESE_BERT, GPT2, model_title
from ...model.errors import InputError
from ...model.scripts import cannot_read
from ...model.words import shared_length
from ...pairs.built_in import SETS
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
from ...syntax.parser import find_parser
from ...viz import Axis, Lines, Ranking, Series, Table, shorten
from ..syntax import settings as syntax
from .pair_files import PAIR_COLUMNS, ROW, file_pairs, is_own, set_name, source
from .pair_requests import Margins, PairSet
from .settings import MODEL_B, NEW_COMPARISON, SECTION

_FAILURES_SHOWN = 6
_REASONS_SHOWN = 3
_GROUPS_SHOWN = 20
_PAIRS_NUMBERED = 12  # left to itself, so short an axis would have a pair 1.5
_MARGIN = msg_in("minimal pairs", "margin")
_GROUP = msg_in("minimal pairs", "group")


def pair_set(run: Run, view: View) -> PairSet:
    """Give the chosen set, once it is known that this model can be asked about it."""
    model = run.model
    pairs = PairSet(model, for_many_texts(run), file_pairs(run, view))
    others = choices.model_buttons(*(name for name in (GPT2, BERT, BUNDLED) if name != model.name))
    try:
        check_can_score(model)
    except InputError as error:
        raise Prompt(message_of(error), *others) from None
    if not is_own(view):
        _check_language(run, view)
    asked, unusable = pairs.result()[:2]
    if not asked and not is_own(view):
        if set_name(run, view) == "attachment":
            need = msg("This set needs a parser, which this model isn't.")
        else:
            need = msg("This set needs a language model, which this model isn't.")
        raise Prompt(sentences(need, msg("Choose another set, or another model.")), *others)
    if not asked:
        message = sentences(msg("No pair can be used."), _reasons(unusable)) if unusable else NO_PAIRS
        raise InputError(message) if scores_sentences(model) else Prompt(message, *others)
    return pairs


def _check_language(run: Run, view: View) -> None:
    if not cannot_read(run.model, source(run, view).read().decode()):
        return
    name, model = set_name(run, view), model_title(run.model.name)
    if SETS[name].language == CHINESE:
        message = msg(
            "This set is in Chinese, which {model} doesn't read, so its scores would mean nothing.", model=model
        )
        readers = choices.model_buttons(CHINESE_BERT)
    else:
        message = msg(
            "This set is in English, which {model} doesn't read, so its scores would mean nothing.", model=model
        )
        readers = choices.model_buttons(*((BUNDLED,) if name == "attachment" else (GPT2, BERT)))
    raise Prompt(sentences(message, msg("Choose another set, or another model.")), *readers)


def language_warning(run: Run, view: View) -> str:
    """The visitor's own pairs are scored in any language, since only they know what they are testing."""
    if not cannot_read(run.model, " ".join(each.pair.good for each in pair_set(run, view).result().asked)):
        return ""
    model = model_title(run.model.name)
    return msg("{model} doesn't seem to read the language of these pairs, so its scores may mean nothing.", model=model)


def _reasons(unusable: list[Unusable]) -> str:
    """Name the first row with each cause."""
    firsts = {each.cause: each for each in reversed(unusable)}.values()
    return sentences(*map(str, sorted(firsts)[:_REASONS_SHOWN]))


def left_out(unusable: list[Unusable]) -> str:
    return sentences(msg("Rows left out: {count:,}.", count=len(unusable)), _reasons(unusable)) if unusable else ""


def _outcome(run: Run, view: View) -> str:
    before, after = (Margins(pair_set(each, view)).result() for each in (run.unchanged, run))
    return sentences(_share_change(Accuracy.of(before).share, Accuracy.of(after).share), _margin_change(before, after))


def _share_change(before: float, after: float) -> str:
    if before == after:
        return msg("The share of pairs that it gets right stays at {share:.0%}.", share=before)
    written = ((f"{before:.{digits}%}", f"{after:.{digits}%}") for digits in count())
    old, new = next(two for two in written if two[0] != two[1])  # one pair in a thousand needs a decimal
    return msg("The share of pairs that it gets right goes from {old} to {new}.", old=old, new=new)


def _margin_change(before: Tensor, after: Tensor) -> str:
    old, new = (f"{margins.mean():z.3f}" for margins in (before, after))
    if old == new:
        return msg("The mean margin stays at {margin}.", margin=old)
    return msg("The mean margin goes from {old} to {new}.", old=old, new=new)


def of_pairs(run: Run, view: View, measure: str) -> Provenance:
    return of_file(run, source(run, view), msg("a set of pairs"), measure, partial(_outcome, run, view))


def _scored(run: Run, view: View) -> tuple[list[Asked], Tensor]:
    pairs = pair_set(run, view)
    return pairs.result().asked, Margins(pairs).result()


def _meaning(run: Run, asked: list[Asked]) -> str:
    kinds = {names_phrase(each.pair.good) and names_phrase(each.pair.bad) for each in asked}
    of_sentences = msg("A margin is the log-probability of the whole good sentence minus that of the bad one.")
    if not run.model.config.causal:
        of_sentences = msg(
            "A margin is the good sentence's pseudo-log-likelihood minus the bad one's. To get that score, each token is hidden in turn, and the log-probabilities that the model gives the hidden tokens are added up."
        )
    of_phrases = msg(
        "For phrases in square brackets, a margin is the parser's log-odds of the phrase that should be there, minus those of the one that shouldn't."
    )
    if parser := find_parser(run.model):
        of_phrases = sentences(of_phrases, parser.note_on_probe)
    return sentences(*(of_phrases if kind else of_sentences for kind in sorted(kinds)))


def _margin_table(asked: list[Asked], found: Tensor) -> Table:
    columns = (*PAIR_COLUMNS, _MARGIN, _GROUP)[: 5 if any(each.pair.group for each in asked) else 4]
    rows = [(*each.pair[:3], margin, each.pair.group) for each, margin in zip(asked, found.tolist(), strict=True)]
    return Table(columns, [row[: len(columns)] for row in rows])


def accuracy(run: Run, view: View) -> Panel:
    asked, found = _scored(run, view)
    right = Accuracy.of(found)
    low, high = right.interval
    facts = {
        msg_in("share of pairs", "Right"): f"{right.share:.0%}",
        msg("95% interval"): f"{low:.0%}–{high:.0%}",
        msg("Mean margin"): f"{found.mean():.3f}",
    }
    ticks = {at: str(at) for at in range(1, right.total + 1)} if right.total <= _PAIRS_NUMBERED else None
    axis = Axis(msg("pair, from worst to best"), first=1, named=ticks)
    picked = range(right.total - right.right, right.total)
    chart = Lines([Series(_MARGIN, found.sort().values)], axis, msg("margin (nats)"), bars=True, picked=picked)
    caption = sentences(
        language_warning(run, view),
        _meaning(run, asked),
        msg("A pair is right if its margin is above 0."),
        msg("The interval includes 50%, so the model may only be guessing.") if low <= 0.5 <= high else "",
        left_out(pair_set(run, view).result().unusable),
    )
    title = msg(
        "{right:,} of {total:,} right on {pairs}", right=right.right, total=right.total, pairs=source(run, view).name
    )
    provenance = of_pairs(run, view, msg("margin in nats"))
    return Panel(title, chart, caption, provenance, facts=facts, behind=_margin_table(asked, found).table)


def groups(run: Run, view: View) -> Panel | None:
    asked, found = _scored(run, view)
    margins = by_group([each.pair for each in asked], found)
    if not margins:
        return None
    ranked = sorted(((name, Accuracy.of(own)) for name, own in margins.items()), key=lambda each: each[1].share)
    bars = [
        (msg("{group} ({count:,})", group=shorten(name, 20), count=right.total), 100 * right.share)
        for name, right in ranked[:_GROUPS_SHOWN]
    ]
    rows = [(name, *right, right.share, *right.interval, float(margins[name].mean())) for name, right in ranked]
    columns = _GROUP, msg_in("number of pairs", "right"), msg("pairs"), msg("accuracy"), msg("95% low"), msg("95% high")
    caption = sentences(
        msg("The hardest group comes first, with its number of pairs in brackets. Guessing would get half right."),
        msg("These are {shown} of {count:,} groups; Save gives all.", shown=_GROUPS_SHOWN, count=len(ranked))
        if ranked[_GROUPS_SHOWN:]
        else "",
    )
    return Panel(
        msg("Accuracy by group"),
        Ranking(bars, _GROUP, msg("pairs right (%)"), digits=1, baseline=(msg("guessing"), 50.0), limits=(0, 100)),
        caption,
        of_pairs(run, view, msg("accuracy")),
        behind=Table((*columns, msg("mean margin")), rows).table,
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
    provenance = of_pairs(run, view, msg("margin in nats"))
    rows = zip(_margin_table(asked, found).rows, is_right(found), strict=True)
    wrong = sorted((row[:4] for row, right in rows if not right), key=lambda row: row[3])
    if not wrong:
        return Panel(msg("No failures"), None, msg("The model gets every pair right."), provenance)

    def button(row: int, good: str, bad: str, margin: float) -> Button:
        label = msg("{margin:.2f} · row {row} · {sentence}", margin=margin, row=row, sentence=shorten(good, 110))
        texts = defaults(View.second_text, View.chat, MODEL_B)
        texts |= {View.text: without_brackets(good), View.text_b: without_brackets(bad)}
        if names_phrase(good):
            return Button(label, {**texts, syntax.SECTION: "tree"}, "account_tree", page="syntax", quiet=True)
        changes = {**texts, **_contested_token(run, good, bad), SECTION: "compare", NEW_COMPARISON: True}
        return Button(label, changes, "compare", page="experiments", quiet=True)

    return Panel(
        msg("Failures: {count:,}", count=len(wrong)),
        None,
        msg(
            "These are the worst pairs, each with its margin and its good sentence. Click one to see what the model does with it."
        ),
        provenance,
        controls=[button(*row) for row in wrong[:_FAILURES_SHOWN]],
        behind=lambda: Table((*PAIR_COLUMNS, _MARGIN), wrong),
    )


def every_pair(run: Run, view: View) -> Panel:
    table = _margin_table(*_scored(run, view))
    table = table._replace(rows=sorted(table.rows, key=lambda row: row[3]))
    return Panel(
        msg("Every pair"),
        table,
        msg("The failures come first."),
        of_pairs(run, view, msg("margin in nats")),
        size="wide",
    )


def unusable(run: Run, view: View) -> Panel | None:
    rows = pair_set(run, view).result().unusable
    if not rows:
        return None
    caption = msg("No result on this page includes these rows.")
    return Panel(msg("Rows left out"), Table((ROW, msg("cause")), rows), caption, of_pairs(run, view, ""), size="wide")
