"""What word order does to a model, with and without its positions."""

from dataclasses import dataclass, replace

from torch import Tensor

from ...analysis.compare import order_sensitivity, shuffled_words
from ...analysis.windows import describe_windows, felt_windows
from ...language import joined, msg, sentences
from ...panels import Button, Choice, Panel, Prompt, Run, View, needs, of_run
from ...panels.choices import token_names
from ...panels.window import choice_among, window_of
from ...scheduling.request import Progress, Request
from ...viz import Heatmap, depth_axis, shorten
from ...viz.scales import bulk_limits, clipping_note
from .settings import SHUFFLE

_ROUNDING = 1e-4  # of a vector's length


def shuffle(run: Run, view: View) -> Button:
    return Button(msg("Shuffle again"), {SHUFFLE: view[SHUFFLE] + 1}, "shuffle")


def window(run: Run, view: View) -> Choice | None:
    shown = window_of(run, view, "blocks")
    if shown.is_whole or len(run.source.words) < 2:
        return None
    return choice_among(shown, [run.source.labels[token] for token in shuffled_words(run.source, view[SHUFFLE])])


def _variant(run: Run, positioned: bool) -> Run:
    run = run.with_fixed_answer().unblocked(
        msg("Blocked links name positions, which the shuffle changes, so they don't apply here.")
    )
    off = set(run.experiment.off) - {"positions"} if positioned else {*run.experiment.off, "positions"}
    return run.under(replace(run.experiment, off=tuple(off)))


@dataclass(frozen=True)
class Shuffled(Request[Tensor]):
    run: Run
    order: tuple[int, ...]

    label = msg("Running the shuffled text")

    @property
    def cost(self) -> float:
        return 2 * self.run.cost

    @property
    def held_bytes(self) -> int:
        return self.run.bytes_to_keep(self.run.stream_hooks[:2], rows=2)

    def compute(self, progress: Progress) -> Tensor:
        return order_sensitivity(self.run.model, self.run.source, list(self.order), self.run.experiment)


def _panel(run: Run, view: View, positioned: bool, title: str) -> Panel:
    if len(run.source.words) < 2:
        raise Prompt(msg("Type two words or more, so that there is an order to shuffle."))
    if positioned and "positions" in run.model.config.without:
        raise Prompt(msg("This model was built without positions, so there is no run with them to compare."))
    order = tuple(shuffled_words(run.source, view[SHUFFLE]))
    variant = _variant(run, positioned)
    moved = Shuffled(variant, order).result()
    limits = 0.0, max(bulk_limits(Shuffled(_variant(run, each), order).result())[1] for each in (True, False))
    names, shown = token_names(run.source), window_of(run, view, "blocks")
    tokens = shown.axis([names[token] for token in order], msg("token, in the shuffled order"))
    values = moved[:, list(order[shown.tokens])]
    chart = Heatmap(values, tokens, depth_axis(len(moved) - 1), msg("relative change"), limits=limits)
    shuffled = shorten(joined(" ", (run.source.labels[token] for token in order)), 200)
    if positioned:
        meaning = msg(
            "Each cell shows how far a token's vector moves, as a share of its length, when the words are shuffled as shown."
        )
    elif moved.max() < _ROUNDING:
        meaning = msg("No difference: without positions each token gets the same vector wherever it stands.")
    elif run.model.config.causal:
        meaning = msg(
            "A decoder can still tell the order without positions, because its mask lets each token see only earlier ones."
        )
    elif windows := describe_windows(felt_windows(run.model.config, "self", len(order)), causal=False):
        meaning = sentences(
            msg(
                "Without positions this model can still tell the order, since the order decides which tokens are near each other."
            ),
            windows,
        )
    else:
        meaning = msg(
            "Without positions an encoder can't tell the order, so this is only rounding error, which the layers have magnified."
        )
    provenance = of_run(run, msg("relative change of each vector in the order {order}", order=shuffled))
    provenance = provenance._replace(experiment=variant.experiment.message, remark=variant.remark, run=None)
    facts = {msg("Largest change"): f"{float(moved.max()):.4f}"}
    return Panel(title, chart, sentences(meaning, shown.note, clipping_note(values, limits)), provenance, facts=facts)


@needs("insides")
def with_positions(run: Run, view: View) -> Panel:
    return _panel(run, view, True, msg("With positional encoding"))


@needs("insides")
def without_positions(run: Run, view: View) -> Panel:
    return _panel(run, view, False, msg("With positional encoding off"))
