// Beside the sentence: how to choose a pair of words, and then the heads that link it.

import { briefLabel } from "./data.js";
import { filled, make } from "./dom.js";
import { OFF_SIGN, headId, headName } from "./heads.js";
import { linkingHeads } from "./pair.js";

/** @import { Bulk, Focus, Selection } from "./types.js" */
/** @import { Pair } from "./pair.js" */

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
    const { labels } = bulk;
    const { message, heads = [] } = linkingAnswer(bulk, focus, pins);
    this.waiting = message === labels.finding;
    if (this.message.textContent !== message) this.message.textContent = message;
    // The buttons are reused, so that one keeps the focus when its head is chosen.
    while (this.chips.children.length > heads.length) this.chips.lastChild.remove();
    heads.forEach(([layer, head, value], at) => {
      const chip = this.chips.querySelectorAll("button")[at] ?? this.chips.appendChild(make("button"));
      const isOff = focus.off.some((each) => each[0] === layer && each[1] === head);
      const slots = { head: headName(headId(bulk, layer, head), labels), quantity: bulk.quantity, value: value.toFixed(2) };
      const name = `${isOff ? OFF_SIGN : ""}${layer}.${head}`;
      if (chip.textContent !== `${name} (${slots.value})`) chip.replaceChildren(make("b", {}, name), ` (${slots.value})`);
      chip.title = chip.ariaLabel = filled(isOff ? labels.offChip : labels.chip, slots);
      chip.ariaPressed = String(!selection.mean && selection.layer === layer && selection.head === head);
      chip.onclick = () => this.onPick(layer, head);
    });
  }
}

/** @param {Bulk} bulk @param {Focus} focus @param {Pair} pins */
function linkingAnswer(bulk, focus, { query, key }) {
  const { labels } = bulk;
  if (bulk.reading === "rollout") return { message: labels.rolloutPair };
  if (query === null && key === null) return { message: labels.needsPair };
  if (query === null || key === null) {
    const { label } = key === null ? bulk.queries[query] : bulk.keys[key];
    const oneWay = key === null ? labels.needsKey : labels.needsQuery;
    return { message: bulk.causal && bulk.site !== "cross" ? labels.needsEither : filled(oneWay, { word: briefLabel(label) }) };
  }
  const ranked = linkingHeads(bulk, focus, { query, key });
  if (!ranked) return { message: labels.finding };
  if (!ranked.length) return { message: labels.maskedPair };
  const heads = ranked.slice(0, MOST_CHIPS).filter(([, , value]) => value >= WEAKEST_LINKS[bulk.reading]);
  if (heads.length) return { message: labels.found, heads };
  return { message: filled(labels.unlinked, { quantity: bulk.quantity, value: ranked[0][2].toFixed(3) }) };
}
