"""One head's profile over a corpus."""

from collections.abc import Sequence

from ...atlas.examples import STRONG, Example
from ...atlas.patterns import FEWEST_CASES, clear_patterns, describe, headline_examples
from ...atlas.promoted import LEAST_GAIN, can_promote, promoted
from ...atlas.scan import Atlas
from ...atlas.sums import REACH
from ...atlas.word_classes import CLASSES
from ...model.sites import Head
from ...viz.axes import Axis, shorten
from ...viz.charts import Heatmap, Lines, Ranking, Series
from ...viz.links import excerpt, link_rows
from ...viz.tables import Table
from .. import choices
from ..bench import Job
from ..panel import Panel, Shows, sentences
from ..run import Run
from ..view import View, defaults
from . import corpus
from .origins import origin

TAGGED = "Parts of speech are model-labelled, by the bundled tagger, and hold for English only."
_OFF = "This head is switched off: it still looks, but what it finds isn't written."
_AS_IN_THE_ATLAS = defaults("pair", "target", "chat", "mean", "overlay", "reading", "special") | {"unit": "word"}


def _is_off(run: Run, head: Head) -> bool:
    return head in run.experiment.heads_off(run.model.config, "self")


def _subject(run: Run, view: View, measure: str) -> tuple[Atlas, Head, Shows]:
    head = corpus.profiled_head(run, view)
    return corpus.atlas(run, view), head, corpus.about(run, view, f"head {head}: {measure}")


def _links_panel(title: str, examples: Sequence[Example], caption: str, head: Head, about: Shows) -> Panel:
    def opened(row: str) -> dict[str, object]:
        example = examples[int(row)]
        where = {"text": example.text, "token": example.query_token, "key": example.key_token}
        return _AS_IN_THE_ATLAS | choices.choosing(head) | where

    rows = [(each.weight, each.words[each.query], each.words[each.key], each.text) for each in examples]
    return Panel(
        title,
        link_rows(examples) if examples else None,
        caption,
        about,
        picks=opened,
        leads_to="attention",
        behind=lambda: Table(("weight", "looking word", "word looked at", "in"), rows),
    )


def strongest(run: Run, view: View) -> Panel:
    atlas, head, about = _subject(run, view, "its strongest links, by word")
    patterns, examples = clear_patterns(atlas, *head[:2]), headline_examples(atlas, *head[:2])
    parked, chance = (float(each) for each in (atlas.scores["separator"][head[:2]], atlas.measured["separator"].chance))
    caption = sentences(
        *(f"It also looks {each.looks} ({each.weight:.2f})." for each in patterns[1:2]),
        origin(run.model, head),
        _OFF if _is_off(run, head) else "",
        "Its strongest links; click one to open it." if examples else "No word here has another to look at.",
        f"Left out: {parked:.2f} of its weight rests on the first token or a separator (chance is {chance:.2f}).",
        TAGGED if any(each.by_class for each in patterns[:2]) else "",
    )
    return _links_panel(describe(atlas, *head[:2]), examples, caption, head, about)


def typical(run: Run, view: View) -> Panel | None:
    atlas, head, about = _subject(run, view, "links of words drawn at random")
    examples = sorted(atlas.examples(*head[:2], typical=True), key=lambda each: -each.weight)
    caption = "Words drawn at random, each with its strongest link. The top examples flatter a head, and these don't."
    return _links_panel("Typical links", examples, caption, head, about) if examples else None


def word_pairs(run: Run, view: View) -> Panel:
    atlas, head, about = _subject(run, view, "its commonest pairs of words")
    index, title = atlas.index(*head[:2]), "Its commonest word pairs"
    rows = [
        (f"{shorten(a, 13)} → {shorten(b, 13)}", n) for (a, b), n in atlas.links.pairs[index].most_common() if n > 1
    ]
    if not rows:
        return Panel(title, None, f"No pair of words has a weight of {STRONG} or more twice.", about)
    caption = sentences(
        f"How often the second word was the first one's strongest link, with a weight of {STRONG} or more.",
        "Rare pairs were forgotten on the way, so a count may be a little low." if index in atlas.links.pruned else "",
    )
    return Panel(title, Ranking(rows, "pair", "times", digits=0), caption, about)


def by_distance(run: Run, view: View) -> Panel:
    atlas, head, about = _subject(run, view, "weight by distance")
    shown = slice(REACH + 1 if run.model.config.causal else None)
    offsets = [
        f"≤ −{REACH}",
        *(f"{at:+d}".replace("-", "−") if at else "0" for at in range(1 - REACH, REACH)),
        f"≥ {REACH}",
    ]
    series = [
        Series(f"head {head}", atlas.distances.values[head[:2]][shown]),
        Series("chance", atlas.distances.chance[shown]),
    ]
    chart = Lines(series, Axis("tokens from the one that looks", offsets[shown]), "mean weight")
    caption = "Where the weight goes: −1 is the previous token. Weight on the first token or a separator is left out."
    return Panel("Weight by distance", chart, caption, about)


def by_class(run: Run, view: View) -> Panel:
    atlas, head, about = _subject(run, view, "weight between parts of speech (model-labelled)")
    title, rows = "Weight between parts of speech", (atlas.class_words >= FEWEST_CASES).nonzero()[:, 0].tolist()
    if not rows:
        return Panel(
            title, None, f"No part of speech has {FEWEST_CASES} words here, so there is too little to show.", about
        )
    axes = Axis("to", CLASSES), Axis("from", [CLASSES[row] for row in rows])
    chart = Heatmap(atlas.classes.values[head[:2]][rows], *axes, "mean weight", "root", (0, 1))
    caption = sentences("A word's mean weight on other words of each kind.", TAGGED)
    return Panel(title, chart, caption, about)


def promotes(run: Run, view: View) -> Panel | None:
    if not can_promote(run.model):
        return None
    atlas, head, about = _subject(run, view, "gain in a token's probability")
    model, title, examples = run.model, "The tokens that it promotes", atlas.examples(*head[:2])
    if not examples:
        return None
    if _is_off(run, head):
        return Panel(title, None, _OFF, about)
    sizes, changes = [len(each.text) for each in examples], corpus.experiment(run)
    cost, nbytes = corpus.demands(run, 2 * len(sizes), 2 * sum(sizes), max(sizes))
    found = run.bench.do(
        Job(
            corpus.key(run, view, head),
            "Running the model…",
            lambda _: promoted(model, head, examples, changes),
            cost,
            nbytes,
        )
    )
    if not any(found):
        caption = f"None: at its strongest links, the head adds less than {LEAST_GAIN} to any token's probability."
        return Panel(title, None, caption, about)
    rows = [
        (
            _up_to_query(each),
            each.words[each.key],
            ", ".join(f"{token} +{gain:.3f}" for token, gain in gains) or "nothing",
        )
        for each, gains in zip(examples, found, strict=True)
    ]
    what = (
        "the next token's probability"
        if model.config.causal
        else "a token's probability there, once the word is hidden"
    )
    caption = f"At its strongest links: what the head adds to {what}, against the head zeroed at that word."
    return Panel(title, Table(("at the last word of", "it looks at", "and promotes"), rows), caption, about)


def _up_to_query(example: Example) -> str:
    return " ".join(word for at, word in excerpt(example) if at is not None and 0 <= example.query - at < 4)


PANELS = (strongest, typical, word_pairs, by_distance, by_class, promotes)
