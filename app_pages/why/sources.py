"""Which passage an answer came from, by where the heads that copy were looking."""

from dataclasses import dataclass
from typing import NamedTuple

from ...analysis.sources import FETCHING_HEADS, Retrieval, retrieval
from ...language import msg, sentences
from ...model.passages import Passage
from ...model.sites import site_config
from ...panels import Button, Panel, Prompt, Run, View, of_run
from ...panels.setting import Changes
from ...panels.view import choosing
from ...scheduling.request import Progress, Request
from ...viz import shorten
from . import scope
from .settings import PASSAGE

_TITLE = msg("Which passage did the answer come from?")
_QUANTITY = msg("share of the fetching heads' attention")
_CLEAR_LEAD = 1.5  # times the runner-up's share


def answer_rows(run: Run) -> range:
    """The positions that write the answer's tokens."""
    encoding = run.output_encoding
    return range(encoding.answer_start - 1, encoding.open_length - 1) if encoding.answer_start else range(0)


@dataclass(frozen=True)
class Fetching(Request[Retrieval]):
    run: Run

    label = msg("Finding the heads that fetched the answer")

    @property
    def _weights_of_a_head(self) -> int:
        return len(answer_rows(self.run)) * len(self.run.source)

    @property
    def cost(self) -> float:
        config = site_config(self.run.model.config, "cross" if self.run.model.config.decoder else "self")
        return self._weights_of_a_head * config.n_layers * config.n_heads * config.d_head

    @property
    def held_bytes(self) -> int:
        return 4 * self._weights_of_a_head * max(4 * self.run.model.config.output.n_heads, 2 * FETCHING_HEADS)

    def compute(self, progress: Progress) -> Retrieval:
        rows = answer_rows(self.run)
        return retrieval(self.run.trace, rows, rows.start + 1)


class Looked(NamedTuple):
    """What the fetching heads did while some of the answer was written."""

    rows: range
    found: Retrieval
    copies: bool

    def shares(self, passages: list[Passage]) -> list[float]:
        by_token = self.found.by_token
        return [float(by_token[each.start : each.end].sum()) for each in passages]


def way_to_an_answer(run: Run) -> tuple[str, list[Button]]:
    config = run.model.config
    if not config.causal or config.task or run.system is not None:
        return "", []
    if run.model.inputs.can_chat:
        how = msg("To see where an answer comes from, ask in a chat, or press Continue above.")
        return how, [Button(msg("Ask it in a chat"), {View.chat: True}, "chat")]
    return msg("To see where its next words come from, press Continue above."), []


def looked_while_writing(run: Run, part: range | None = None) -> Looked:
    every = answer_rows(run)
    if not every:
        how, buttons = way_to_an_answer(run)
        raise Prompt(sentences(msg("The model has written no answer, so there is no source to find."), how), *buttons)
    rows = part or every
    found = Fetching(run).result().of_part(slice(rows.start - every.start, rows.stop - every.start))
    ids, spell = run.output_encoding.ids, run.model.target_tokenizer.spell
    # A token that is only some of a character's bytes is spelt as a replacement mark, yet it is part of a word.
    return Looked(rows, found, found.copies([spell([ids[at + 1]]).replace("\ufffd", "x") for at in rows]))


def looked_for_output(run: Run, view: View) -> Looked | None:
    """Give nothing where the watched output is no part of a written answer."""
    output = scope.explained(run, view).output
    positions, every = output.measure.positions, answer_rows(run)
    if output.run != run or not positions or not all(at in every for at in positions):
        return None
    return looked_while_writing(run, range(positions[0], positions[-1] + 1))


def choosing_passage(pick: str) -> Changes:
    return {PASSAGE: int(pick)}


def _verdict(answer: str, passages: list[Passage], shares: list[float]) -> str:
    first, *others = sorted(range(len(shares)), key=lambda at: -shares[at])
    top = scope.quoted(passages[first])
    if others and shares[first] < _CLEAR_LEAD * shares[others[0]]:
        return msg(
            "For “{answer}”, the heads that copy looked most at “{passage}” ({share:.0%}), and nearly as much at “{second}” ({other:.0%}).",
            answer=answer,
            passage=scope.quoted(passages[first], 90),
            share=shares[first],
            second=scope.quoted(passages[others[0]], 90),
            other=shares[others[0]],
        )
    return msg(
        "For “{answer}”, the heads that copy looked most at “{passage}” ({share:.0%}).",
        answer=answer,
        passage=top,
        share=shares[first],
    )


def _see_it_read(looked: Looked, passage: Passage) -> Button:
    """Lead to the best head, at the written token that drew most on this passage."""
    found = looked.found
    looks = (found.looks * (found.fetched * found.telling + 1e-3)[:, None])[:, passage.start : passage.end]
    row, column = divmod(int(looks.argmax()), looks.shape[1])
    head = found.heads[0]
    changes = {**choosing(head), View.query: looked.rows[row], View.key: passage.start + column, View.unit: "piece"}
    return Button(msg("See head {head} read it", head=head), changes, "visibility", page="attention")


def sources(run: Run, view: View) -> Panel | None:
    looked = looked_for_output(run, view) if answer_rows(run) else looked_while_writing(run)
    unit = scope.passage_unit(run, view)
    passages = scope.given_passages(run, unit)
    if looked is None or not passages:
        return None
    ids = run.output_encoding.ids[looked.rows.start + 1 : looked.rows.stop + 1]
    answer = shorten(" ".join(run.model.target_tokenizer.spell(ids).split()), 90)
    provenance = of_run(run, msg("{quantity}, while “{answer}” is written", quantity=_QUANTITY, answer=answer))
    if not looked.copies:
        caption = msg(
            "“{answer}” copies little or nothing from the text, apart from common words. So where the heads looked says little about its source. Taking passages out can still show what it needs.",
            answer=answer,
        )
        return Panel(_TITLE, None, caption, provenance, size="strip")
    shares = looked.shares(passages)
    chosen = scope.chosen_passage(run, view)
    top = shares.index(max(shares))
    chosen = top if chosen is None else chosen
    caption = sentences(
        _verdict(answer, passages, shares), msg("A deeper shade means more attention. Click a passage to test it.")
    )
    return Panel(
        _TITLE,
        scope.document(run, unit, dict(enumerate(shares)), _QUANTITY, chosen),
        caption,
        provenance,
        picks=choosing_passage,
        controls=[_see_it_read(looked, passages[top])],
    )
