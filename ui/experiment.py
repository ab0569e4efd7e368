"""The experiment that every page runs under: its menu, its banner, and the output before and after."""

from functools import partial

import streamlit as st

from ..analysis.predictions import predicted_positions, top_predictions
from ..analysis.residual import output_similarity
from ..model.config import Config
from ..model.errors import InputError
from ..model.experiment import PARTS, Experiment, Layer, Link
from ..model.model import Model
from ..model.sites import SITES, site_config, site_names
from ..syntax.parser import find_parser
from ..syntax.phrases import only_in
from ..syntax.tree import Tree
from ..viz import trees
from ..viz.charts import shorten
from . import controls, display, runs, state
from .params import EXPERIMENT
from .runs import Run
from .text import caption, explained, paragraph

_FIELDS = {"heads": "ablate", "attention_layers": "ablate_attention", "mlp_layers": "ablate_mlp", "blocked": "block"}


def current(model: Model, pair: str | None = None, with_links: bool = True) -> Experiment:
    """The visitor's experiment, less anything that this model or text doesn't have."""

    def fits(field: str, values: tuple[object, ...]) -> bool:
        try:
            alone = Experiment(**{field: values})  # type: ignore[arg-type]
            alone.check(model.config)
        except InputError:
            return False
        if not alone.blocked or not state.get("text").strip():
            return True
        count = len(model.encode(state.get("text"), pair))
        return all(link.site != "self" or max(link.query, link.key) < count for link in alone.blocked)

    fields = (field for field in _FIELDS if with_links or field != "blocked")
    chosen = {
        field: state.valid(_FIELDS[field], partial(fits, field), "this model and text don't have it")
        for field in fields
    }
    experiment = Experiment(**chosen, by=state.get("by"), off=state.get("off"))
    return experiment or Experiment()


def _layers(config: Config, sites: list[str]) -> list[Layer]:
    return [Layer(layer, site) for site in sites for layer in range(site_config(config, site).n_layers)]


def menu(model: Model, run: Run | None) -> None:
    if controls.presenting():
        _switches(model.config)
        return
    popover = st.popover("Switch off", icon=":material/science:", key="experiment-menu", on_change="rerun")
    if not popover.open:
        return
    config, sites = model.config, site_names(model.config)
    with popover, st.container(width=420):
        controls.several("ablate", "Switch off heads", controls.all_heads(config), placeholder="layer.head")
        with controls.row():
            controls.several("ablate_attention", "Attention layers", _layers(config, sites), placeholder="none")
            controls.several("ablate_mlp", "Feed-forward layers", _layers(config, sites[:2]), placeholder="none")
        controls.segments("by", "Replace their output by", {"zero": "Zero", "mean": "Its mean over the tokens"})
        _switches(config)
        if run:
            _blocking(run)


def _switches(config: Config) -> None:
    parts = [part for part in PARTS if part != "scaling" or config.scale_scores or part in state.get("off")]
    if controls.shown("off"):
        bound = controls.bind("off", list(state.get("off")), store=tuple)
        st.pills("Turn off", parts, selection_mode="multi", format_func=PARTS.__getitem__, wrap=True, **bound)


def _blocking(run: Run) -> None:
    site = SITES[state.get("site") if state.get("site") in site_names(run.model.config) else "self"]
    with controls.row():
        ends = []
        for label, stack, name in ("Block token", site.stack, "token"), ("from seeing", site.key_stack, "key"):
            labels = [f"{at}: {shorten(text)}" for at, text in enumerate(run.trace.encodings[stack].labels)]
            start = min(state.get(name) or 0, len(labels) - 1)
            ends.append(labels.index(st.selectbox(label, labels, start, width=145)))
        links = tuple(dict.fromkeys([*state.get("block"), Link(ends[0], ends[1], site.name)]))
        st.button("Block", on_click=lambda: state.put(block=links))


def banner(model: Model, run: Run | None) -> None:
    experiment = (
        run.trace.experiment
        if run
        else Experiment(
            **{field: state.get(name) for field, name in _FIELDS.items()}, by=state.get("by"), off=state.get("off")
        )
    )
    if not experiment:
        return
    with st.container(key="hs-banner", gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            paragraph(f"You are looking at a changed model: {shorten(str(experiment), 300)}.", "hs-strong")
            if not controls.presenting():
                st.button("Reset", icon=":material/undo:", on_click=state.reset, args=(EXPERIMENT,))
        if run:
            with explained():
                _before_and_after(model, run)


def _before_and_after(model: Model, run: Run) -> None:
    experiment, positions = run.trace.experiment, predicted_positions(run.trace)
    if model.config.decoder:
        outputs = [f"“{runs.generated(model, run.text, each)}”" for each in (Experiment(), experiment)]
        what = "Output"
    elif positions:
        tops = (top_predictions(each.trace, positions[0], 4) for each in (run.under(Experiment()), run))
        outputs = [", ".join(f"“{token}” {probability:.1%}" for token, _, probability in top) for top in tops]
        what = "Next token" if model.config.causal else "Masked word"
    elif find_parser(model):
        _tree_change(run)
        return
    else:
        similarity = output_similarity(run.under(Experiment()).trace, run.trace)
        paragraph(
            f"This model's output is a vector for each token. Their mean cosine with the unchanged ones is {similarity:.4f}."
        )
        return
    for when, output in zip(("before", "after"), outputs, strict=True):
        paragraph(f"{what} {when}: {output}")


def _tree_change(run: Run) -> None:
    sentence = run.sentence(state.index("sentence", len(run.sentences())))
    before, after = sentence.under(Experiment()).parse().tree, sentence.parse().tree
    lost, gained = only_in(before, after), only_in(after, before)
    if not lost and not gained:
        paragraph("The tree's brackets are the same before and after.")
    elif st.session_state["page"] == "syntax" or controls.presenting():
        paragraph(f"The tree loses {len(lost)} of its {len(before.brackets)} brackets and gains {len(gained)}.")
    else:
        with st.expander(
            f"The tree loses {len(lost)} of its {len(before.brackets)} brackets and gains {len(gained)}. See before and after"
        ):
            both_trees(before, after)


def both_trees(before: Tree, after: Tree, titles: tuple[str, str] = ("Before", "After")) -> None:
    pictures = (
        trees.draw_tree(before, marks=trees.lost(only_in(before, after))),
        trees.draw_tree(after, marks=trees.gained(only_in(after, before))),
    )
    for place, picture, title in zip(display.places(len(before.words)), pictures, titles, strict=True):
        with place:
            display.drawing(picture, title)
    caption("A bracket marked − is only in the first tree, and one marked + is only in the second.")
