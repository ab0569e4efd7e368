"""Bringing a view within a model and a text. After that no page has to check a setting."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ..analysis.heads import clearest_head
from ..model.catalogue import CATALOGUE
from ..model.encoding import Encoding
from ..model.errors import HeadscopeError
from ..model.experiment import Layer, Link
from ..model.model import Model
from ..model.sites import SITES, Head, StackName, site_config, site_names
from ..syntax.parser import find_parser
from ..syntax.tree import Bracket
from ..viz.steps import block_steps
from .bench import Bench
from .choices import curve_count, syntax_sections
from .run import Run
from .view import DEFAULTS, FIRST_SENTENCE, View


class Change(NamedTuple):
    """A value that had to go."""

    name: str
    value: Any
    reason: str


class _Rule(NamedTuple):
    name: str
    holds: Callable[[Any], bool]
    reason: str
    instead: Any = None  # where the default may not fit either


class Text(NamedTuple):
    """What is known of the text. A setting that points into something unknown is left alone."""

    encodings: Mapping[StackName, Encoding]
    sentence_lengths: tuple[int, ...] = ()


def fit(view: View, model: Model, text: Text) -> tuple[View, list[Change]]:
    changes = []
    # Each group's limits depend on settings that the groups before have settled.
    for rules in _model_rules, _stack_rules, _layer_rules, _text_rules, _phrase_rules:
        for name, holds, reason, instead in list(rules(view, model, text)):
            value = getattr(view, name)
            if value is not None and not holds(value):
                changes.append(Change(name, value, reason))
                view = replace(view, **{name: DEFAULTS[name] if instead is None else instead})
    return view, changes


def _below(name: str, count: int, instead: int | None = None) -> _Rule:
    return _Rule(name, lambda value: value < count, f"here it must be 0 to {count - 1}", instead)


def _each(name: str, exists: Callable[[Any], bool], reason: str = "this model doesn't have them all") -> _Rule:
    return _Rule(name, lambda values: all(map(exists, values)), reason)


def _model_rules(view: View, model: Model, _text: Text) -> Iterator[_Rule]:
    config, sites, sections = model.config, site_names(model.config), syntax_sections(model)

    def has_layer(part: Layer | Head) -> bool:
        return part.site in sites and part.layer < site_config(config, part.site).n_layers

    def has_head(head: Head) -> bool:
        return has_layer(head) and head.head < site_config(config, head.site).n_heads

    def wrote(ids: tuple[int, ...]) -> bool:
        if not ids:
            return True
        known = config.architecture == "decoder" and not view.chat and max(ids) < config.vocab_size
        return known and view.text.endswith(model.tokenizer.spell(ids))

    yield _Rule("site", sites.__contains__, "this model doesn't have it")
    yield _Rule("chat", lambda on: not on or model.inputs.can_chat, "this model has no chat template")
    if config.task and model.labels:
        yield _Rule("watch", ("", *model.labels).__contains__, "this model has no such class")
    yield _Rule("written", wrote, "the text doesn't end in those tokens")
    yield _Rule("syntax", sections.__contains__, "this model has no parser for it")
    yield _Rule("treebank_head", lambda head: head.site == "self" and has_head(head), "this model doesn't have it")
    yield _each("tree_heads", lambda head: head.site == "self" and has_head(head))
    yield _each("ablate", has_head)
    yield _each("ablate_attention", has_layer)
    yield _each("ablate_mlp", has_layer)
    yield _each("block", lambda link: link.site in sites)


def _stack_rules(view: View, model: Model, _text: Text) -> Iterator[_Rule]:
    stack = site_config(model.config, view.site)
    yield _below("layer", stack.n_layers, 0)
    yield _below("head", stack.n_heads, 0)
    yield _each("overlay", lambda head: head.layer < stack.n_layers and head.head < stack.n_heads)


def _layer_rules(view: View, model: Model, _text: Text) -> Iterator[_Rule]:
    steps = [step.name for step in block_steps(model, view.stack, view.layer)]
    yield _each("dimensions", lambda dimension: dimension < curve_count(model.config, view))
    yield _Rule("step", steps.__contains__, f"the steps here are {', '.join(steps)}")


def _text_rules(view: View, model: Model, text: Text) -> Iterator[_Rule]:
    lengths = {stack: len(encoding) for stack, encoding in text.encodings.items()}

    def has_link(link: Link) -> bool:
        ends = (link.query, SITES[link.site].stack), (link.key, SITES[link.site].key_stack)
        return all(token < lengths.get(stack, model.token_limit) for token, stack in ends)

    output: StackName = "decoder" if model.config.decoder else "blocks"
    for name, stack in ("token", view.stack), ("key", SITES[view.site].key_stack), ("position", output):
        if stack in lengths:
            yield _below(name, lengths[stack])
    yield _each("block", has_link, "this text doesn't have those tokens")
    if text.sentence_lengths:
        yield _below("sentence", len(text.sentence_lengths))


def _phrase_rules(view: View, model: Model, text: Text) -> Iterator[_Rule]:
    parser = find_parser(model)
    if parser and text.sentence_lengths:
        labels = {label for chain in parser.network.config.labels for label in chain.split("+")}
        words = text.sentence_lengths[view.sentence or 0]

        def has_phrase(phrase: Bracket) -> bool:
            return phrase.label in labels and phrase.start < phrase.end <= words

        yield _Rule("phrase", has_phrase, "this sentence doesn't have it")


def open_run(view: View, model: Model, bench: Bench) -> tuple[Run, View, list[Change]]:
    """The run that a view asks for, the view as it fits that run, and what had to change."""
    if not view.head_chosen:
        layer, head = _opening_head(model, bench, view.site if view.site in site_names(model.config) else "self")
        view = view.change(layer=layer, head=head)
    changes: list[Change] = []
    # Reading the text needs a view that fits the model, and writing a target needs one that fits the text.
    for learn in _nothing, _source, _everything:
        try:
            view, more = fit(view, model, learn(Run.of_view(view, model, bench)))
        except HeadscopeError:
            break  # the page says what is wrong with the text
        changes += more
        if learn is _source and not model.config.decoder:
            break
    return Run.of_view(view, model, bench), view, changes


def _nothing(_run: Run) -> Text:
    return Text({})


def _source(run: Run) -> Text:
    return Text({"blocks": run.source}, tuple(map(len, run.sentences)))


def _everything(run: Run) -> Text:
    return Text(run.encodings)


def _opening_head(model: Model, bench: Bench, site: str) -> tuple[int, int]:
    if model.name in CATALOGUE and (head := CATALOGUE[model.name].opens_on):
        return head

    def measure() -> tuple[int, int]:
        run = Run(model, bench, FIRST_SENTENCE, target="" if site == "self" else None)
        return clearest_head(run.maps(View(site=site)))[:2]

    try:
        return bench.remember((model.name, "opening head", site), measure)
    except HeadscopeError:  # the token limit is below even that sentence
        return 0, 0
