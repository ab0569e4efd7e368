// Beside the sentence: how to choose a pair of words, and then the heads that link it.

import { partName } from "./data.js";
import { filled, make } from "./dom.js";
import { OFF_SIGN } from "./heads.js";
import { linkingHeads } from "./pair.js";

/** @import { Bulk, Focus, Selection } from "./types.js" */
/** @import { Pair } from "./pair.js" */

const LINKING_LABELS = {
  start: "Click a word and then another, to find the heads that link them.",
  needsKey: "Now click a word that “{word}” might look at.",
  needsQuery: "Now click a word that might look at “{word}”.",
  needsEither: "Now click a second word. The later of the two is the one that looks.",
  found: "These heads link them most:",
  finding: "Finding the heads that link them…",
  masked: "This pair is masked, so no head can link these words.",
  none: "No head links these two words. The largest {quantity} is {value}.",
  rollout: "Rollout averages each layer’s heads, so it can’t name one.",
  chip: "Head {head}: {quantity} {value}",
  chipOff: "Head {head}, switched off: {quantity} {value}",
};
const MOST_CHIPS = 4; // viz/payload.py sends as many
const WEAKEST_LINKS = { weights: 0.05, norms: 0.005, scores: -Infinity };

export class Linking {
  constructor(onPick) {
    this.onPick = onPick;
    this.message = make("span", { role: "status" });
    this.chips = make("span", { class: "chips" });
    this.element = make("div", { class: "linking" }, this.message, this.chips);
  }

  /** @param {Bulk} bulk @param {Focus} focus @param {Selection} selection @param {Pair} pins */
  draw(bulk, focus, selection, pins) {
    const { message, heads = [] } = linkingAnswer(bulk, focus, pins);
    this.waiting = message === LINKING_LABELS.finding;
    if (this.message.textContent !== message) this.message.textContent = message;
    // The buttons are reused, so that one keeps the focus when its head is chosen.
    while (this.chips.children.length > heads.length) this.chips.lastChild.remove();
    heads.forEach(([layer, head, value], at) => {
      const chip = this.chips.querySelectorAll("button")[at] ?? this.chips.appendChild(make("button"));
      const isOff = focus.off.some((each) => each[0] === layer && each[1] === head);
      const slots = { head: partName(bulk, layer, head), quantity: bulk.quantity, value: value.toFixed(2) };
      const name = `${isOff ? OFF_SIGN : ""}${layer}.${head}`;
      if (chip.textContent !== `${name} (${slots.value})`) chip.replaceChildren(make("b", {}, name), ` (${slots.value})`);
      chip.title = chip.ariaLabel = filled(isOff ? LINKING_LABELS.chipOff : LINKING_LABELS.chip, slots);
      chip.ariaPressed = String(!selection.mean && selection.layer === layer && selection.head === head);
      chip.onclick = () => this.onPick(layer, head);
    });
  }
}

/** @param {Bulk} bulk @param {Focus} focus @param {Pair} pins */
function linkingAnswer(bulk, focus, { query, key }) {
  if (bulk.reading === "rollout") return { message: LINKING_LABELS.rollout };
  if (query === null && key === null) return { message: LINKING_LABELS.start };
  if (query === null || key === null) {
    const { label } = key === null ? bulk.queries[query] : bulk.keys[key];
    const oneWay = key === null ? LINKING_LABELS.needsKey : LINKING_LABELS.needsQuery;
    return { message: bulk.causal && bulk.site !== "cross" ? LINKING_LABELS.needsEither : filled(oneWay, { word: label }) };
  }
  const ranked = linkingHeads(bulk, focus, { query, key });
  if (!ranked) return { message: LINKING_LABELS.finding };
  if (!ranked.length) return { message: LINKING_LABELS.masked };
  const heads = ranked.slice(0, MOST_CHIPS).filter(([, , value]) => value >= WEAKEST_LINKS[bulk.reading]);
  if (heads.length) return { message: LINKING_LABELS.found, heads };
  return { message: filled(LINKING_LABELS.none, { quantity: bulk.quantity, value: ranked[0][2].toFixed(3) }) };
}
