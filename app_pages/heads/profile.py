"""One head's profile over a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...analysis.heads import HEAD_SCORES
from ...atlas.examples import STRONG, Example
from ...atlas.patterns import FEWEST_CASES, clear_patterns, describe, headline_examples
from ...atlas.promoted import LEAST_GAIN, can_promote, promoted
from ...atlas.scan import Atlas
from ...atlas.sums import REACH
from ...atlas.word_classes import CLASSES
from ...language import sentences
from ...model.sites import Head
from ...panels import Changes, Panel, Provenance, Run, View, choosing, defaults, for_many_texts, heads_off
from ...panels.choices import encoder_head
from ...panels.origins import origin
from ...scheduling.request import Progress
from ...viz import Axis, Heatmap, Lines, Ranking, Series, Table, shorten
from ...viz.links import excerpt, link_rows
from ...viz.scatter import HeadScatter
from . import corpus
from .settings import ACROSS, UP

TAGGED = "Parts of speech are model-labelled, by the bundled tagger, and hold for English only."
_OFF = "This head is switched off: it still looks, but what it finds isn't written."
_AS_IN_THE_ATLAS = {
    **defaults(View.second_text, View.target, View.chat, View.overlay, View.reading, View.special),
    View.unit: "word",
}


@dataclass(frozen=True)
class Promotions(corpus.OverTexts[list[list[tuple[str, float]]]]):
    head: Head
    examples: tuple[Example, ...]

    optional = False

    @property
    def lengths(self) -> list[int]:
        return 2 * [len(each.text) for each in self.examples]  # with the head, and without it

    def compute(self, progress: Progress) -> list[list[tuple[str, float]]]:
        return promoted(self.model, self.head, self.examples, self.experiment)


def _subject(run: Run, view: View, measure: str) -> tuple[Atlas, Head, Provenance]:
    head = encoder_head(run, view)
    return corpus.atlas(run, view), head, corpus.of_corpus(run, view, f"head {head}: {measure}")


def links_panel(title: str, examples: Sequence[Example], caption: str, head: Head, provenance: Provenance) -> Panel:
    def opened(row: str) -> Changes:
        example = examples[int(row)]
        where: Changes = {View.text: example.text, View.query: example.query_token, View.key: example.key_token}
        return {**_AS_IN_THE_ATLAS, **choosing(head), **where}

    rows = [(each.weight, each.words[each.query], each.words[each.key], each.text) for each in examples]
    table = Table(("weight", "looking word", "word looked at", "in"), rows)
    figure = link_rows(examples) if examples else None
    return Panel(
        title, figure, caption, provenance, heads=[head], picks=opened, leads_to="attention", behind=table.table
    )


def scatter(run: Run, view: View) -> Panel:
    atlas = corpus.atlas(run, view)
    count, scores = atlas.count, atlas.scores
    axes = view[ACROSS], view[UP]
    titles = [f"{HEAD_SCORES[name].title} (chance {atlas.measured[name].chance:.2f})" for name in axes]
    caption = sentences(
        "Each point is a head; click one for its profile. Chance is a head that looks evenly.",
        *(
            f"Too few tokens could show the {HEAD_SCORES[name].title} score to go by it ({atlas.cases[name]}). Choose another for that axis."
            for name in dict.fromkeys(axes)
            if atlas.cases[name] < FEWEST_CASES
        ),
        "Only the encoder is scanned." if run.model.config.decoder else "",
        f"Some texts were skipped ({count.skipped:,})." if count.skipped else "",
        *count.reasons,
    )
    rows = [(*head, *(float(each[head]) for each in scores.values())) for head in np.ndindex(scores[axes[0]].shape)]
    name = corpus.source(run, view).name
    return Panel(
        f"One text from {name}" if count.texts == 1 else f"{count.texts:,} texts from {name}",
        HeadScatter(scores[axes[0]], scores[axes[1]], titles[0], titles[1]),
        caption,
        corpus.of_corpus(run, view, "head scores"),
        behind=Table(("layer", "head", *scores), rows).table,
    )


def strongest(run: Run, view: View) -> Panel:
    atlas, head, provenance = _subject(run, view, "its strongest links, by word")
    patterns = clear_patterns(atlas, *head[:2])
    examples = headline_examples(atlas, *head[:2])
    resting, chance = atlas.measured["separator"]
    shown = "Its strongest such links" if patterns else "Its strongest links"
    caption = sentences(
        f"{shown}; click one to open it." if examples else "No word here has another to look at.",
        *(f"It also looks {each.looks} ({each.weight:.2f})." for each in patterns[1:2]),
        origin(run.model, head),
        _OFF if head in heads_off(run) else "",
        f"Over all words, and not only these, {resting[head[:2]]:.0%} of its weight rests on the first token or a separator (chance is {chance:.0%}).",
        TAGGED if any(each.by_class for each in patterns[:2]) else "",
    )
    return links_panel(describe(atlas, *head[:2]), examples, caption, head, provenance)


def typical(run: Run, view: View) -> Panel | None:
    atlas, head, provenance = _subject(run, view, "links of words drawn at random")
    examples = sorted(atlas.examples(*head[:2], typical=True), key=lambda each: -each.weight)
    caption = "Words drawn at random, each with its strongest link. The top examples flatter a head, and these don't."
    return links_panel("Typical links", examples, caption, head, provenance) if examples else None


def word_pairs(run: Run, view: View) -> Panel:
    atlas, head, provenance = _subject(run, view, "its commonest pairs of words")
    index = atlas.index(*head[:2])
    title = "Its commonest word pairs"
    rows = [
        (f"{shorten(a, 13)} → {shorten(b, 13)}", n) for (a, b), n in atlas.links.pairs[index].most_common() if n > 1
    ]
    if not rows:
        return Panel(title, None, f"No pair of words has a weight of {STRONG} or more twice.", provenance)
    caption = sentences(
        f"How often the second word was the first one's strongest link, with a weight of {STRONG} or more.",
        "Rare pairs were forgotten on the way, so a count may be a little low." if index in atlas.links.pruned else "",
    )
    return Panel(title, Ranking(rows, "pair", "times", digits=0), caption, provenance)


def by_distance(run: Run, view: View) -> Panel:
    atlas, head, provenance = _subject(run, view, "weight by distance")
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
    return Panel("Weight by distance", chart, caption, provenance)


def by_class(run: Run, view: View) -> Panel:
    atlas, head, provenance = _subject(run, view, "weight between parts of speech (model-labelled)")
    title = "Weight between parts of speech"
    rows = (atlas.class_words >= FEWEST_CASES).nonzero()[:, 0].tolist()
    if not rows:
        return Panel(
            title, None, f"No part of speech has {FEWEST_CASES} words here, so there is too little to show.", provenance
        )
    axes = Axis("to", CLASSES), Axis("from", [CLASSES[row] for row in rows])
    chart = Heatmap(atlas.classes.values[head[:2]][rows], *axes, "mean weight", "root", (0, 1))
    caption = sentences("A word's mean weight on other words of each kind.", TAGGED)
    return Panel(title, chart, caption, provenance)


def promotes(run: Run, view: View) -> Panel | None:
    if not can_promote(run.model):
        return None
    atlas, head, provenance = _subject(run, view, "gain in a token's probability")
    title = "The tokens that it promotes"
    if not (examples := atlas.examples(*head[:2])):
        return None
    if head in heads_off(run):
        return Panel(title, None, _OFF, provenance)
    found = Promotions(run.model, for_many_texts(run), head, tuple(examples)).result()
    if not any(found):
        caption = f"At its strongest links, the head adds less than {LEAST_GAIN} to any token's probability."
        return Panel(title, None, caption, provenance)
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
        if run.model.config.causal
        else "a token's probability there, once the word is hidden"
    )
    caption = f"At its strongest links: what the head adds to {what}, against the head zeroed at that word."
    return Panel(title, Table(("at the last word of", "it looks at", "and promotes"), rows), caption, provenance)


def _up_to_query(example: Example) -> str:
    return " ".join(word for at, word in excerpt(example) if at is not None and 0 <= example.query - at < 4)
