"""Two sentences, or two models, side by side."""

from ...analysis.compare import head_changes
from ...analysis.sweeps import check_aligned
from ...model.experiment import Experiment
from ...model.sites import StackName, site_config, site_names
from ...viz import attention, charts
from .. import controls, display, experiment, header, models, runs, settings, state
from ..runs import Run
from ..text import caption, paragraph


def show(run: Run) -> None:
    paragraph("A is the sentence and model above. Give B another sentence, another model, or both.")
    with controls.row():
        text = controls.text("other", "Sentence B", placeholder="the same sentence").strip()
        names = dict.fromkeys(
            [*settings.current().offered, *header.opened_models(), *filter(None, [state.get("other_model")])]
        )
        name = controls.select(
            "other_model", "Model B", {"": "the same model"} | {each: models.title(each) for each in names}
        )
    if not text and not name and not run.trace.experiment:
        caption(
            "Type sentence B or choose model B. With an experiment on, leave both as they are to compare with the unchanged model."
        )
        return
    if name and not header.approved(name):
        return
    model = models.get(name) if name else run.model
    same_model = model is run.model
    changed = experiment.current(model, with_links=False) if same_model and text else Experiment()
    pair = run.pair if model.config.architecture == "encoder" else None
    other = runs.run_text(model, text or run.text, pair, None if text else run.target, changed)

    with controls.row():
        both_decode = len(site_names(model.config)) == len(site_names(run.model.config))
        site = controls.site(run.model.config) if both_decode else "self"
        # Two tokenizers split differently, but they agree on words.
        unit = controls.segments("unit", "Unit", {"piece": "Pieces", "word": "Words"}) if same_model else "word"
        ours = controls.head(run.model.config, site)[:2]
        config = site_config(model.config, site)
        theirs = (
            ours
            if same_model
            else (
                controls.number("other_layer", "B's layer", config.n_layers),
                controls.number("other_head", "B's head", config.n_heads),
            )
        )
    views = run.view(site=site, unit=unit), other.view(site=site, unit=unit)
    figures = []
    for letter, view, head in zip("AB", views, (ours, theirs), strict=True):
        title = charts.literal(f"{letter}: {models.title(view.model)}, head {head[0]}.{head[1]}")
        figures.append(attention.attention_heatmap(view, *head, top=1.0).update_layout(title_text=title))
    display.charts(figures)
    reading = "The share of its weight that an aligned token moves, on average."
    reading += (
        ""
        if same_model
        else " Heads are paired by number, which means something only if one model was tuned from the other."
    )
    ranking = attention.head_ranking(head_changes(*views), "weight moved", "The heads that change most", reading, 12)
    display.charts([attention.difference_heatmap(*views, (ours, theirs)), ranking])


def joint_labels(first: Run, second: Run, stack: StackName) -> list[str]:
    """A label for each position of two runs of one length, showing where they differ."""
    check_aligned(first.trace, second.trace)
    pairs = zip(first.trace.encodings[stack].labels, second.trace.encodings[stack].labels, strict=True)
    return [ours if ours == theirs else f"{ours} / {theirs}" for ours, theirs in pairs]
