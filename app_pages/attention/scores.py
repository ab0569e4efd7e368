"""A number for each head, to arrange the grid by."""

from dataclasses import dataclass

from torch import Tensor

from ...analysis.heads import HEAD_SCORES, HeadScore, head_score, scores_by_blocks
from ...analysis.sources import retrieval_site
from ...language import msg, msg_in, sentences
from ...model.passages import PASSAGE_UNITS
from ...model.sites import site_config
from ...panels import MapOptions, Panel, Run, View, of_run
from ...scheduling.request import Progress, Request, remembered
from ...viz import head_map
from ...viz.payload import GridScores
from ..why.sources import answer_rows, looked_while_writing
from .chosen import chosen_cell
from .settings import GRID, SCORE

RETRIEVAL = HeadScore(
    msg_in("head score", "retrieval"),
    msg("the share of the answer's tokens for which the head looked hardest at that very token in the given text"),
)
_BYTES_OF_A_CELL = 40  # offsets, and what each pattern counts, for a block of rows
_BLOCK_ROWS = 256


@dataclass(frozen=True)
class _LongScore(Request[Tensor]):
    run: Run
    site: str
    name: str

    label = msg("Scoring the heads")

    @property
    def cost(self) -> float:
        config = site_config(self.run.model.config, self.site)
        queries, keys = self.run.trace.shape(self.site)
        return config.n_layers * config.n_heads * queries * keys * config.d_head

    @property
    def held_bytes(self) -> int:
        return _BYTES_OF_A_CELL * _BLOCK_ROWS * self.run.trace.shape(self.site)[1]

    def compute(self, progress: Progress) -> Tensor:
        return scores_by_blocks(self.run.trace, self.site, [self.name], progress)[self.name]


def are_ready(run: Run, view: View) -> bool:
    """Start a long text's scores, which the page doesn't wait for."""
    return view[SCORE] not in HEAD_SCORES or _LongScore(run, view.site, view[SCORE]).so_far().finished


def grid_scores(run: Run, view: View) -> tuple[GridScores | None, str]:
    """Give a number for each head, and a sentence on what it is or why there is none."""
    sort = view[GRID] == "sort"
    if not view[SCORE]:
        return None, ""
    if view.reading == "rollout":
        return None, msg("Rollout averages each layer's heads, so there are none to score.")
    if view[SCORE] == "link":
        return _link_scores(run, view, sort)
    if view[SCORE] == "retrieval":
        return _retrieval_scores(run, view, sort)
    values = _pattern_scores(run, view)
    title, meaning = HEAD_SCORES[view[SCORE]]
    if not values.any():
        return None, msg(
            "Nothing in this text can show the {score} score. Try the example with repeated random tokens.", score=title
        )
    if view.unit in PASSAGE_UNITS or (run.is_long and (view.unit, view.special) != ("piece", "shown")):
        return GridScores(title, values, sort), msg("The score is {meaning}, counted by piece.", meaning=meaning)
    return GridScores(title, values, sort), msg("The score is {meaning}.", meaning=meaning)


def _link_scores(run: Run, view: View, sort: bool) -> tuple[GridScores | None, str]:
    cell = chosen_cell(run, view)
    query, key = cell.query.title, cell.key.name
    if cell.masked.all():
        return None, msg(
            "“{query}” can't see “{key}”, so there is nothing to arrange the heads by.", query=query, key=key
        )
    title = msg("{reading} from “{query}” to “{key}”", reading=cell.maps.quantity, query=query, key=key)
    if run.is_long:
        return GridScores(title, cell.by_head, sort), msg("To choose another pair, use the two menus below.")
    return GridScores(title, cell.by_head, sort), msg("To choose another pair, click two words of the sentence.")


def _retrieval_scores(run: Run, view: View, sort: bool) -> tuple[GridScores | None, str]:
    if not answer_rows(run):
        return None, msg(
            "The retrieval score needs an answer: a chat's reply, a continuation or a target. There is none here."
        )
    if view.site != retrieval_site(run.trace):
        return None, msg("Only cross-attention fetches from the source, so choose it to see the retrieval score.")
    _, found, copies = looked_while_writing(run)
    if not found.scores.any():
        return None, msg("No head copied any of this answer from the given text, so there is nothing to rank.")
    doubt = "" if copies else msg("This answer copies almost nothing from that text, so the score means little here.")
    said = sentences(msg("The score is {meaning}.", meaning=RETRIEVAL.meaning), doubt)
    return GridScores(RETRIEVAL.title, found.scores, sort), said


def _pattern_scores(run: Run, view: View) -> Tensor:
    if run.is_long:
        return _LongScore(run, view.site, view[SCORE]).result()
    unit = "piece" if view.unit in PASSAGE_UNITS else view.unit  # the patterns are of tokens and words
    return _short_score(run, view.map_options._replace(reading="weights", unit=unit), view[SCORE])


@remembered
def _short_score(run: Run, options: MapOptions, score: str) -> Tensor:
    return head_score(run.trace, run.maps(options), score)


def score_map(run: Run, view: View) -> Panel:
    title, meaning = HEAD_SCORES[view[SCORE]]
    chart = head_map(_pattern_scores(run, view), title, view.site)
    caption = msg("The score is {meaning}.", meaning=meaning)
    return Panel(msg("Heads by {score}", score=title), chart, caption, of_run(run, title))
