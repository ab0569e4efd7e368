"""Layer by layer: where a reading is settled, each probe's tree, and how well the probes parse."""

from collections.abc import Mapping
from dataclasses import replace
from math import nan
from typing import Any

import torch
from torch import Tensor

from ...language import msg, sentences
from ...model import native
from ...model.catalogue import model_title
from ...panels import Changes, Choice, Panel, Prompt, Provenance, Run, View, of_run
from ...scheduling.request import remembered
from ...syntax.ambiguity import SETTLED, Rivals, probabilities, settled_from
from ...syntax.parser import ENGLISH_FOLDERS, FORMAT_VERSION, note_on_unread_layers, require_parser
from ...syntax.phrases import only_in
from ...viz import Axis, Lines, Series, layer_axis, trees
from ...viz.probabilities import Probabilities
from . import readings
from .parses import clickable, if_derived, if_unreadable, percent, tree_panel


def _probe_count(run: Run) -> int:
    count = len(require_parser(run.model).probes)
    if not count:
        raise Prompt(msg("This model's parser has no probe on each layer. The bundled model's has."))
    return count


def _layer(run: Run, view: View) -> int:
    """A tuned parser has no probes on the layers above those that it reads."""
    return min(view.layer, _probe_count(run) - 1)


def probe(run: Run, view: View) -> Choice:
    layers = {at: str(at) for at in range(_probe_count(run))}
    return Choice(View.layer, msg("Read after layer"), layers, _layer(run, view), style="buttons")


@remembered
def _by_layer(sentence: Run, rivals: Rivals) -> Tensor:
    """[reading, reader]: by each probe, and then by the finished parser, unless that is one of them."""
    readers = [*range(_probe_count(sentence)), *([] if require_parser(sentence.model).is_probe else [None])]
    return torch.stack([probabilities(sentence.parse(at), readings.whole_readings(rivals)) for at in readers], dim=1)


def _verdict(names: list[str], values: Tensor, probes: int) -> str:
    phrase = names[0] if len(names) == 1 else ""
    names, values = readings.sides(names, values)
    leader = int(values[:, -1].argmax())
    name, start = names[leader], settled_from(values[leader].tolist())
    if start is None:
        return msg("It is never settled: neither side ends above {bar:.0%}.", bar=SETTLED)
    if start == probes:
        return msg(
            "Only the finished parser settles on {reading}: the last probe gives that no more than {bar:.0%}.",
            reading=name,
            bar=SETTLED,
        )
    if phrase and leader:  # which says nothing of what takes its place
        return msg(
            "From layer {layer} on, {phrase} stays below {bar:.0%}.", layer=start, phrase=phrase, bar=1 - SETTLED
        )
    return msg(
        "It is settled after layer {layer}: from there on, {reading} stays above {bar:.0%}.",
        layer=start,
        reading=name,
        bar=SETTLED,
    )


def by_layer(run: Run, view: View) -> Panel:
    sentence, count = run.sentence(view.sentence), _probe_count(run)
    rivals = readings.chosen(sentence, view)
    names, values = readings.names(sentence, rivals), _by_layer(sentence, rivals)
    axis = Axis(msg("layer"), [*map(str, range(count)), msg("finished")][: values.shape[1]])
    chart = Probabilities(list(map(Series, names, values)), axis, msg("probability"), " ", mark=_layer(run, view))

    def picks(point: str) -> Changes:
        return {View.layer: min(int(point), count - 1)}

    provenance = of_run(sentence, msg("probability by each layer's probe"))
    ending = [percent(float(each)) for each in values[:, -1]]
    caption = sentences(
        if_unreadable(provenance),
        _verdict(names, values, count),
        msg("At the last point, A has {a} and B has {b}.", a=ending[0], b=ending[1])
        if rivals.second is not None
        else msg("At the last point, the phrase's probability is {probability}.", probability=ending[0]),
        readings.note_on_rest(values[:, -1]),
        require_parser(run.model).note_on_probe,
        note_on_unread_layers(run.model) if count < run.model.config.n_layers else "",
        msg("Click a layer's point to see its tree."),
        if_derived(run.model),
    )
    return Panel(msg("At which layer is it settled?"), chart, caption, provenance, picks=picks)


def _usual_title(run: Run) -> str:
    parser = require_parser(run.model)
    return (
        msg("The usual tree, from layer {layer}", layer=parser.last_layer)
        if parser.is_probe
        else msg("The finished tree")
    )


def finished_tree(run: Run, view: View) -> Panel:
    sentence, layer = run.sentence(view.sentence), _layer(run, view)
    marks = trees.lost(only_in(sentence.parse().tree, sentence.parse(layer).tree))
    caption = (
        msg("Layer {layer}'s tree lacks the brackets marked −.", layer=layer)
        if marks.brackets
        else msg("Layer {layer}'s tree has all these brackets.", layer=layer)
    )
    return clickable(sentence, view, _usual_title(run), caption, marks)


def probed_tree(run: Run, view: View) -> Panel:
    sentence, layer = run.sentence(view.sentence), _layer(run, view)
    tree = sentence.parse(layer).tree
    marks = trees.gained(only_in(tree, sentence.parse().tree))
    caption = (
        msg("The finished tree lacks the brackets marked +.")
        if marks.brackets
        else msg("The finished tree has all these brackets.")
    )
    if (parser := require_parser(run.model)).is_probe:
        caption = (
            msg("Layer {layer}'s tree lacks the brackets marked +.", layer=parser.last_layer)
            if marks.brackets
            else msg("Layer {layer}'s tree has all these brackets.", layer=parser.last_layer)
        )
    title = msg("After layer {layer}", layer=layer)
    panel = tree_panel(title, tree, sentences(caption, if_derived(run.model)), of_run(sentence), marks)
    return replace(panel, size="half")  # beside the chart that chooses it


def _shipped_notes(folder: str) -> Mapping[str, Any]:
    paths = (native.ASSETS / folder / name for name in (native.PROBES_MANIFEST, native.PARSER_MANIFEST))
    return next((native.read_versioned(path, FORMAT_VERSION)["notes"] for path in paths if path.exists()), {})


def scores(run: Run, view: View) -> Panel | None:
    _probe_count(run)
    notes, title = require_parser(run.model).notes or {}, model_title(run.model.name)
    if not notes.get("probe_f1"):  # it was trained with no trees held out
        return None
    others = [name for name in ENGLISH_FOLDERS if name != run.model.name] if run.model.name in ENGLISH_FOLDERS else []
    found = {title: notes["probe_f1"], msg("{model}, random weights", model=title): notes.get("control_f1")}
    found |= {model_title(name): _shipped_notes(ENGLISH_FOLDERS[name]).get("probe_f1") for name in others}
    lines = {name: values for name, values in found.items() if values}
    depth = max(map(len, lines.values()))
    series = [Series(name, [*values, *[nan] * (depth - len(values))]) for name, values in lines.items()]
    caption = msg(
        "Each layer's probe was scored on {count:,} trees that it wasn't trained on: 100 means that every bracket agrees.",
        count=notes["dev_trees"],
    )
    control = msg(
        "On random weights a probe finds only what it can learn by itself, so the gap is what the model's training added."
    )
    caption = sentences(caption, control if notes.get("control_f1") else "", if_derived(run.model))
    remark = msg("The probes' scores were measured in training, on the unchanged model.") if run.experiment else ""
    held_out = msg("{count:,} gold trees", count=notes["dev_trees"])
    provenance = Provenance(
        run.model.described, held_out, run.unchanged.described_experiment, msg("labelled F1"), remark
    )
    chart = Lines(series, layer_axis(depth), msg("labelled F1"), msg("model"))
    return Panel(msg("Syntax by layer"), chart, caption, provenance)
