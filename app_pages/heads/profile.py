"""One head's profile over a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...analysis.heads import HEAD_SCORES
from ...atlas.examples import STRONG, Example
from ...atlas.patterns import FEWEST_CASES, clear_patterns, describe, headline_examples
from ...atlas.promoted import LEAST_GAIN, can_promote, promoted
from ...atlas.scan import Atlas
from ...atlas.sums import REACH
from ...atlas.word_classes import CLASSES, WORD_CLASSES, classes_in
from ...language import CHINESE, ENGLISH, listed, msg, msg_in, plural, sentences
from ...model.sites import Head
from ...panels import Changes, Panel, Provenance, Run, View, choosing, defaults, for_many_texts, heads_off
from ...panels.choices import all_heads, encoder_head
from ...panels.origins import origin
from ...scheduling.request import Progress
from ...viz import Axis, Heatmap, Lines, Ranking, Series, Table, shorten
from ...viz.links import excerpt, link_rows
from ...viz.scatter import HeadScatter
from . import corpus
from .settings import ACROSS, UP

_TAGGED = {
    ENGLISH: msg("Parts of speech are model-labelled, by the bundled tagger, which knows only English."),
    CHINESE: msg(
        "Chinese parts of speech come from the jieba tagger, and some are wrong. A word such as 一本 or 这个 counts as a measure word."
    ),
}
_OFF = msg("This head is switched off: it still looks, but what it finds isn't written.")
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
        return 2 * [corpus.length(each.text) for each in self.examples]  # with the head, and without it

    def compute(self, progress: Progress) -> list[list[tuple[str, float]]]:
        return promoted(self.model, self.head, self.examples, self.experiment)


def how_tagged(run: Run, view: View) -> str:
    return sentences(*(_TAGGED[language] for language in corpus.languages(run, view)))


def _subject(run: Run, view: View, measure: str) -> tuple[Atlas, Head, Provenance]:
    head = encoder_head(run, view)
    provenance = corpus.of_corpus(run, view, msg("head {head}: {measure}", head=head, measure=measure))
    return corpus.atlas(run, view), head, provenance


def links_panel(title: str, examples: Sequence[Example], caption: str, head: Head, provenance: Provenance) -> Panel:
    def opened(row: str) -> Changes:
        example = examples[int(row)]
        where: Changes = {View.text: example.text, View.query: example.query_token, View.key: example.key_token}
        return {**_AS_IN_THE_ATLAS, **choosing(head), **where}

    rows = [(each.weight, each.words[each.query], each.words[each.key], each.text) for each in examples]
    table = Table((msg("weight"), msg("looking word"), msg("word looked at"), msg_in("text", "in")), rows)
    figure = link_rows(examples) if examples else None
    return Panel(
        title, figure, caption, provenance, heads=[head], picks=opened, leads_to="attention", behind=table.table
    )


def scatter(run: Run, view: View) -> Panel:
    atlas = corpus.atlas(run, view)
    count, scores = atlas.count, atlas.scores
    axes = view[ACROSS], view[UP]
    titles = [
        msg("{score} (chance {chance:.2f})", score=HEAD_SCORES[name].title, chance=float(atlas.measured[name].chance))
        for name in axes
    ]
    caption = sentences(
        msg("Each point is a head; click one to see what it does. Chance is the score of a head that looks evenly."),
        *(
            msg(
                "Too few tokens could show the {score} score to go by it ({count}). Choose another for that axis.",
                score=HEAD_SCORES[name].title,
                count=atlas.cases[name],
            )
            for name in dict.fromkeys(axes)
            if atlas.cases[name] < FEWEST_CASES
        ),
        msg("Only the encoder is scanned.") if run.model.config.decoder else "",
        msg("Some texts were skipped ({count:,}).", count=count.skipped) if count.skipped else "",
        *count.reasons,
    )
    heads = (head[:2] for head in all_heads(run.model.config, ["self"]))
    rows = [(*head, *(float(each[head]) for each in scores.values())) for head in heads]
    name = corpus.source(run, view).name
    return Panel(
        plural("One text from {corpus}", "{count:,} texts from {corpus}", count.texts, corpus=name),
        HeadScatter(scores[axes[0]], scores[axes[1]], titles[0], titles[1]),
        caption,
        corpus.of_corpus(run, view, msg("head scores")),
        behind=Table((msg("layer"), msg("head"), *scores), rows).table,
    )


def strongest(run: Run, view: View) -> Panel:
    atlas, head, provenance = _subject(run, view, msg("its strongest links, by word"))
    patterns = clear_patterns(atlas, *head[:2])
    examples = headline_examples(atlas, *head[:2])
    resting, chance = atlas.measured["separator"]
    if not examples:
        shown = msg("No word here has another to look at.")
    elif patterns:
        shown = msg("These are its strongest links of that kind; click one to open it.")
    else:
        shown = msg("These are its strongest links; click one to open it.")
    caption = sentences(
        shown,
        *(
            msg("There is a second pattern: {finding} ({weight:.2f}).", finding=each.finding, weight=each.weight)
            for each in patterns[1:2]
        ),
        origin(run.model, head),
        _OFF if head in heads_off(run) else "",
        msg(
            "Over all words, and not only these, {share:.0%} of its weight rests on the first token or a separator (chance is {chance:.0%}).",
            share=float(resting[head[:2]]),
            chance=float(chance),
        ),
        how_tagged(run, view) if any(each.by_class for each in patterns[:2]) else "",
    )
    return links_panel(describe(atlas, *head[:2]), examples, caption, head, provenance)


def typical(run: Run, view: View) -> Panel | None:
    atlas, head, provenance = _subject(run, view, msg("links of words drawn at random"))
    examples = sorted(atlas.examples(*head[:2], typical=True), key=lambda each: -each.weight)
    caption = msg(
        "These words were drawn at random, and each is shown with its strongest link. They give a fairer picture of the head than its best examples do."
    )
    return links_panel(msg("Typical links"), examples, caption, head, provenance) if examples else None


def word_pairs(run: Run, view: View) -> Panel:
    atlas, head, provenance = _subject(run, view, msg("its commonest pairs of words"))
    index = atlas.index(*head[:2])
    title = msg("Its commonest word pairs")
    rows = [
        (f"{shorten(a, 13)} → {shorten(b, 13)}", n) for (a, b), n in atlas.links.pairs[index].most_common() if n > 1
    ]
    if not rows:
        caption = msg("No pair of words has a weight of {weight} or more twice.", weight=STRONG)
        return Panel(title, None, caption, provenance)
    caption = sentences(
        msg(
            "A bar counts how often the first word looked hardest at the second, with a weight of {weight} or more.",
            weight=STRONG,
        ),
        msg("Rare pairs were dropped during the scan, so a count may be a little low.")
        if index in atlas.links.pruned
        else "",
    )
    return Panel(
        title, Ranking(rows, msg_in("of words", "pair"), msg_in("how often", "times"), digits=0), caption, provenance
    )


def by_distance(run: Run, view: View) -> Panel:
    atlas, head, provenance = _subject(run, view, msg("weight by distance"))
    shown = slice(REACH + 1 if run.model.config.causal else None)
    offsets = [
        f"≤ −{REACH}",
        *(f"{at:+d}".replace("-", "−") if at else "0" for at in range(1 - REACH, REACH)),
        f"≥ {REACH}",
    ]
    series = [
        Series(msg("head {head}", head=head), atlas.distances.values[head[:2]][shown]),
        Series(msg("chance"), atlas.distances.chance[shown]),
    ]
    chart = Lines(series, Axis(msg("tokens from the one that looks"), offsets[shown]), msg("mean weight"))
    caption = msg(
        "This shows how far away the head looks: −1 is the previous token. Weight on the first token or a separator is left out."
    )
    return Panel(msg("Weight by distance"), chart, caption, provenance)


def by_class(run: Run, view: View) -> Panel:
    atlas, head, provenance = _subject(run, view, msg("weight between parts of speech (model-labelled)"))
    title = msg("Weight between parts of speech")
    rows = (atlas.class_words >= FEWEST_CASES).nonzero()[:, 0].tolist()
    if not rows:
        caption = msg("No part of speech has {count} words here, so there is too little to show.", count=FEWEST_CASES)
        return Panel(title, None, caption, provenance)
    columns = [CLASSES.index(name) for name in classes_in(corpus.languages(run, view))]
    names = [each.name for each in WORD_CLASSES.values()]
    axes = (
        Axis(msg_in("word class", "to"), [names[column] for column in columns]),
        Axis(msg_in("word class", "from"), [names[row] for row in rows]),
    )
    chart = Heatmap(atlas.classes.values[head[:2]][rows][:, columns], *axes, msg("mean weight"), "root", (0, 1))
    caption = sentences(
        msg("A cell is the mean weight that a word of its row's kind puts on other words of its column's kind."),
        how_tagged(run, view),
    )
    return Panel(title, chart, caption, provenance)


def promotes(run: Run, view: View) -> Panel | None:
    if not can_promote(run.model):
        return None
    atlas, head, provenance = _subject(run, view, msg("gain in a token's probability"))
    title = msg("The tokens that it promotes")
    if not (examples := atlas.examples(*head[:2])):
        return None
    if head in heads_off(run):
        return Panel(title, None, _OFF, provenance)
    found = Promotions(run.model, for_many_texts(run), head, tuple(examples)).result()
    if not any(found):
        caption = msg(
            "At its strongest links, the head adds less than {gain} to any token's probability.", gain=LEAST_GAIN
        )
        return Panel(title, None, caption, provenance)
    rows = [
        (
            _up_to_query(each),
            each.words[each.key],
            listed(msg("{token} +{gain:.3f}", token=token, gain=gain) for token, gain in gains) or msg("nothing"),
        )
        for each, gains in zip(examples, found, strict=True)
    ]
    if run.model.config.causal:
        caption = msg(
            "Each row is one of the head's strongest links. A number is what the head adds to the next token's probability, compared with zeroing the head at that word."
        )
    else:
        caption = msg(
            "Each row is one of the head's strongest links, with the looking word hidden. A number is what the head adds to a token's probability there, compared with zeroing the head at that word."
        )
    columns = msg("at the last word of"), msg("it looks at"), msg("and promotes")
    return Panel(title, Table(columns, rows), caption, provenance)


def _up_to_query(example: Example) -> str:
    return " ".join(word for at, word in excerpt(example) if at is not None and 0 <= example.query - at < 4)
