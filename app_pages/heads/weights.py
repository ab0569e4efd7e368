"""What a head's weights say, with no text: which heads feed it, and whether it copies."""

from dataclasses import dataclass, replace

from ...analysis.composition import Composition, compose, composition_cost, why_no_composition
from ...analysis.copying import Copying, can_copy, copying, copying_bytes, copying_cost
from ...analysis.folding import folding_bytes
from ...language import msg, msg_in, plural, sentences
from ...model.model import Model
from ...model.sites import Head
from ...panels import Choice, Panel, Provenance, Run, View, needs
from ...panels.choices import encoder_head
from ...panels.rankings import best_heads, switch_off_top
from ...scheduling.request import Progress, Request
from ...viz import head_map
from .settings import COMPOSES

_PARTS = {"q": msg("Queries"), "k": msg("Keys"), "v": msg("Values")}
PART = Choice(COMPOSES, msg_in("of a head", "Input"), _PARTS, style="buttons")
_MEANINGS = {
    "q": msg("A head that feeds its queries helps to decide what it looks for."),
    "k": msg("A head that feeds its keys helps to decide which tokens it finds."),
    "v": msg("A head that feeds its values helps to decide what it carries back."),
}


@dataclass(frozen=True)
class Composers(Request[Composition]):
    model: Model
    head: Head
    part: str

    optional = True
    label = msg("Compare the heads' matrices")

    @property
    def cost(self) -> float:
        return composition_cost(self.model.config, self.head.layer)

    @property
    def held_bytes(self) -> int:
        return folding_bytes(self.model.config)

    def compute(self, progress: Progress) -> Composition:
        return compose(self.model, self.head, self.part, progress)


@dataclass(frozen=True)
class Copiers(Request[Copying]):
    model: Model

    optional = True
    label = msg("Find the heads that copy")

    @property
    def cost(self) -> float:
        return copying_cost(self.model.config)

    @property
    def held_bytes(self) -> int:
        return copying_bytes(self.model.config)

    def compute(self, progress: Progress) -> Copying:
        return copying(self.model.transformer, progress)


def _of_weights(run: Run, measure: str) -> Provenance:
    remark = msg("What the matrices say is about the unchanged model.") if run.experiment else ""
    text = msg("none, only the matrices")
    return Provenance(run.model.described, text, run.unchanged.described_experiment, measure, remark)


def _feeding_title(head: Head, part: str) -> str:
    if part == "q":
        return msg("The heads that feed the queries of {head}", head=head)
    if part == "k":
        return msg("The heads that feed the keys of {head}", head=head)
    return msg("The heads that feed the values of {head}", head=head)


@needs("insides")
def feeding_heads(run: Run, view: View) -> Panel:
    head, part = encoder_head(run, view), view[COMPOSES]
    title, quantity = _feeding_title(head, part), msg("composition score")
    provenance = _of_weights(run, quantity)
    if head.layer == 0:
        caption = msg("Head {head} is in the first layer, so no head comes before it.", head=head)
        return Panel(title, None, caption, provenance)
    if reason := why_no_composition(run.model.config):
        return Panel(title, None, reason, provenance)
    found = Composers(run.model, head, part).result()
    chance = msg(
        "Random matrices would score {chance:.3f}, give or take {spread:.4f}.",
        chance=found.chance,
        spread=float(found.spreads[: head.layer].median()),
    )
    if not (count := int(found.above_chance.sum())):
        caption = sentences(msg("No earlier head feeds them clearly more than chance."), chance)
        return Panel(title, None, caption, provenance)
    chart = best_heads(found.scores * found.above_chance, quantity, above=0, baseline=(msg("chance"), found.chance))
    caption = sentences(
        msg("A bar shows how well what an earlier head writes lines up with what this one reads."),
        _MEANINGS[part],
        chance,
        plural(
            "Of {total} earlier heads, {count} is clearly above that.",
            "Of {total} earlier heads, {count} are clearly above that.",
            count,
            total=found.scores[: head.layer].numel(),
        ),
        msg("That shows a path, and not that any text uses it."),
        provenance.remark,
    )
    return Panel(title, chart, caption, provenance, controls=switch_off_top(chart, view))


def _copying_title(found: Copying, head: Head) -> str:
    score = float(found.scores[head[:2]])
    if not found.is_clear(head.layer, head.head):
        return msg("Head {head} neither copies nor suppresses clearly ({score:z.2f})", head=head, score=score)
    if score > 0:
        return msg("Head {head} copies the token that it looks at ({score:.2f})", head=head, score=score)
    return msg("Head {head} suppresses the token that it looks at ({score:.2f})", head=head, score=score)


@needs("insides")
def copying_heads(run: Run, view: View) -> Panel | None:
    if not can_copy(run.model.config):
        return None
    head, found = encoder_head(run, view), Copiers(run.model).result()
    quantity = msg("copying score")
    provenance = _of_weights(run, quantity)
    caption = sentences(
        msg(
            "A blue head makes the token that it looks at likelier to come next, and an orange one makes it less likely. The score runs from −1 to 1, and random matrices get about 0."
        ),
        msg("It tells which way a head pushes, and not how hard. What later layers do with its output is left out."),
        provenance.remark,
    )
    chart = replace(head_map(found.scores, quantity, signed=True), limits=(-1, 1))
    return Panel(_copying_title(found, head), chart, caption, provenance)
