"""The words of the scripts in web/, which hold none of their own. A slot that is given as "{name}" is theirs to fill."""

from typing import Any

from ..language import msg, msg_in, translated
from ..model.sites import named_at

Labels = dict[str, str]


def worded(value: Any) -> Any:
    """Translate every message in something that is about to become JSON."""
    if isinstance(value, dict):
        return {name: worded(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(worded, value))
    return translated(value) if isinstance(value, str) else value


def name_and_value(name: str, value: str) -> str:
    return msg("{name}: {value}", name=name, value=value)


_SITES: Labels = {"crossName": named_at("cross", "{number}"), "decoderName": named_at("decoder", "{number}")}

PANEL: Labels = _SITES | {
    "save": msg("Save {title} as {format}", title="{title}", format="{format}"),
    "copy": msg("Copy as {notation}", notation="{notation}"),
    "fact": name_and_value("{name}", "{value}"),
}

CHART: Labels = {
    "zoom": msg("Zoom"),
    "pan": msg("Pan"),
    "resetAxes": msg("Reset axes"),
}

HEAD_CHART: Labels = {
    "chartKeys": msg("The arrow keys move among its heads, and Enter chooses one."),
    "headValue": msg("Head {head}: {value}", head="{head}", value="{value}"),
    "offValue": msg("Head {head}, switched off: {value}", head="{head}", value="{value}"),
    "noValue": msg("no value"),
}

WORKSHEET: Labels = {
    "hint": msg("Point at a result to see its arithmetic."),
    "range": msg("You can change this to any number from −{limit} to {limit}.", limit="{limit}"),
    "refused": msg(
        "That cell takes a number from −{limit} to {limit}, so it has gone back to {value}.",
        limit="{limit}",
        value="{value}",
    ),
}

DOCUMENT: Labels = {
    "documentKeys": msg("{title}. The arrow keys move through the text, and Enter chooses a part.", title="{title}"),
    "strip": msg("The whole text, from top to bottom. Click to go there."),
    "partValue": msg("“{part}”: {value}", part="{part}", value="{value}"),
}

_TOOLBARS: Labels = {
    "headTitle": msg("Head {head}", head="{head}"),
    "severalHeads": msg("Head {head} and {count} more", head="{head}", count="{count}"),
    "rolloutTitle": msg("Rollout to layer {layer}", layer="{layer}"),
    "overlay": msg("Overlay"),
    "overlayTip": msg("Then click more heads. Shift-click does the same."),
    "layerMean": msg("Layer mean"),
    "numbersShown": msg("{head} (numbers shown)", head="{head}"),
    "removeHead": msg("Remove head {head}", head="{head}"),
    "addHeads": msg("Click heads in the grid to add them."),
    "saveGrid": msg("Save the grid of heads as {format}", format="{format}"),
    "saveLines": msg("Save the lines as {format}", format="{format}"),
    "allHeads": msg("All heads"),
    "allLayers": msg("All layers"),
    "headsBy": msg("Heads by {score}", score="{score}"),
    "firstHeadsBy": msg("The first {count} heads by {score}", count="{count}", score="{score}"),
    "scrolls": msg("{title} (scroll for more)", title="{title}"),
}

_GRID: Labels = {
    "gridKeys": msg("All heads. Arrow keys move between them."),
    "headAxis": msg("head"),
    "layerAxis": msg("layer"),
    "layerTile": msg("layer {layer}", layer="{layer}"),
    "layerTitle": msg("Layer {layer}", layer="{layer}"),
    "scoredHead": msg("Head {head}, {score} {value}", head="{head}", score="{score}", value="{value}"),
    "off": msg("switched off"),
    "offTile": msg("{description} (switched off)", description="{description}"),
    "masked": msg("masked"),
    "noAttention": msg("no attention"),
    "greyMasked": msg("{quantity} (grey is masked)", quantity="{quantity}"),
    "lowest": msg("head’s lowest"),
    "highest": msg("head’s highest"),
}

_LINES: Labels = {
    "querySide": msg("query: looking"),
    "writingSide": msg("target: reading → writing"),
    "keySide": msg("key: looked at"),
    "sourceSide": msg("source: looked at"),
    "stronger": msg("Stronger lines mean a higher {quantity}.", quantity="{quantity}"),
    "headLine": msg("head {head}", head="{head}"),
}

_SENTENCE: Labels = {
    "sentenceKeys": msg("The sentence. The arrow keys move between its words, and Enter chooses one."),
    "targetRow": msg_in("a row of the explorer's sentence", "target"),
    "sourceRow": msg_in("a row of the explorer's sentence", "source"),
    "lookingRow": msg_in("a row of the explorer's sentence", "looking"),
    "seenRow": msg_in("a row of the explorer's sentence", "seen"),
    "fetching": msg("Fetching this head…"),
    "strongest": msg(
        "The strongest link between two words: {query} looks at {key}, with {quantity} {value}.",
        query="{query}",
        key="{key}",
        quantity="{quantity}",
        value="{value}",
    ),
    "strongestPastFirst": msg(
        "Apart from links to the first token, the strongest is that {query} looks at {key}, with {quantity} {value}.",
        query="{query}",
        key="{key}",
        quantity="{quantity}",
        value="{value}",
    ),
    "noLink": msg("No two words are linked here. Point at a token to see where it looks."),
    "fromQuery": msg(
        "Shaded by where {query} looks. {query} → {key}: {quantity} {value}",
        query="{query}",
        key="{key}",
        quantity="{quantity}",
        value="{value}",
    ),
    "toKey": msg(
        "Shaded by who looks at {key}. {query} → {key}: {quantity} {value}",
        query="{query}",
        key="{key}",
        quantity="{quantity}",
        value="{value}",
    ),
    "token": msg("“{label}”", label="{label}"),
    "piece": msg("“{label}” (in “{word}”)", label="{label}", word="{word}"),
    "writing": msg("“{label}” (writing “{writes}”)", label="{label}", writes="{writes}"),
}

_LINKING: Labels = {
    "needsPair": msg("Click a word and then another, to find the heads that link them."),
    "needsKey": msg("Now click a word that “{word}” might look at.", word="{word}"),
    "needsQuery": msg("Now click a word that might look at “{word}”.", word="{word}"),
    "needsEither": msg("Now click a second word. The later of the two is the one that looks."),
    "found": msg("These heads link them most:"),
    "finding": msg("Finding the heads that link them…"),
    "maskedPair": msg("This pair is masked, so no head can link these words."),
    "unlinked": msg(
        "No head links these two words. The largest {quantity} is {value}.", quantity="{quantity}", value="{value}"
    ),
    "rolloutPair": msg("Rollout averages each layer’s heads, so it can’t name one."),
    "chip": msg("Head {head}: {quantity} {value}", head="{head}", quantity="{quantity}", value="{value}"),
    "offChip": msg(
        "Head {head}, switched off: {quantity} {value}", head="{head}", quantity="{quantity}", value="{value}"
    ),
}

_LAYERS: dict[str, Labels] = {
    "self": {
        "layerLine": msg("layer {layer}", layer="{layer}"),
        "meanTitle": msg("Mean of layer {layer}", layer="{layer}"),
    },
    "decoder": {
        "layerLine": msg("layer decoder {layer}", layer="{layer}"),
        "meanTitle": msg("Mean of layer decoder {layer}", layer="{layer}"),
    },
    "cross": {
        "layerLine": msg("layer cross {layer}", layer="{layer}"),
        "meanTitle": msg("Mean of layer cross {layer}", layer="{layer}"),
    },
}


_STRONGEST_PASSAGES = msg(
    "The strongest link between two passages: {query} looks at {key}, with {quantity} {value}.",
    query="{query}",
    key="{key}",
    quantity="{quantity}",
    value="{value}",
)
_BY_PASSAGE: Labels = {
    "strongest": _STRONGEST_PASSAGES,
    "strongestPastFirst": _STRONGEST_PASSAGES,
    "noLink": msg("No two passages are linked here. Point at one to see where it looks."),
    "needsPair": msg("Click a passage and then another, to find the heads that link them."),
    "needsKey": msg("Now click a passage that “{word}” might look at.", word="{word}"),
    "needsQuery": msg("Now click a passage that might look at “{word}”.", word="{word}"),
    "needsEither": msg("Now click a second passage. The later of the two is the one that looks."),
    "maskedPair": msg("This pair is masked, so no head can link these passages."),
    "unlinked": msg(
        "No head links these two passages. The largest {quantity} is {value}.", quantity="{quantity}", value="{value}"
    ),
}


def explorer_labels(site: str, by_passage: bool = False) -> Labels:
    labels = _SITES | _TOOLBARS | _GRID | _LINES | _SENTENCE | _LINKING | _LAYERS[site]
    return labels | _BY_PASSAGE if by_passage else labels
