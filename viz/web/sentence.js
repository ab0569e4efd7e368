// Attention as shading on the sentence itself.

import { Arrow } from "./arrow.js";
import { withAlpha } from "./colour.js";
import { briefLabel, formatValue } from "./data.js";
import { filled, make, tint } from "./dom.js";
import { isWord, sharesTicks, strongestLink } from "./pair.js";

/** @import { Bulk, Tick } from "./types.js" */
/** @import { Pair } from "./pair.js" */

export class Sentence {
  /** @type {Bulk} */
  bulk;

  constructor({ onHover, onClick }, beside) {
    const found = ({ target }) => target.dataset.side && { side: target.dataset.side, at: Number(target.dataset.at) };
    const hover = (event) => found(event) && onHover(found(event));
    this.text = make("div", {
      class: "text",
      role: "toolbar",
      mouseover: hover,
      mouseleave: () => onHover(null),
      focusin: (event) => {
        if (found(event)) this.enterAt(event.target);
        if (event.target.matches(":focus-visible")) hover(event);
      },
      focusout: () => this.arranging || onHover(null),
      click: (event) => found(event) && onClick(found(event)),
      keydown: (event) => found(event) && this.press(event, found(event)),
    });
    this.arrow = new Arrow();
    this.readout = make("div", { class: "readout" });
    this.element = make("div", { class: "sentence" }, make("div", { class: "reading" }, this.text, this.readout), beside);
  }

  /** @param {Bulk} bulk */
  show(bulk) {
    this.bulk = bulk;
    const { labels } = bulk;
    this.text.ariaLabel = labels.sentenceKeys;
    const row = (ticks, side, name) => {
      const words = [];
      const spans = ticks.map((tick, at) => {
        const own = { "data-side": side, "data-at": at, class: tick.special ? "special" : "", role: "button", tabindex: -1 };
        const span = make("span", own, tick.label);
        if (!tick.continues || !words.length) words.push(make("bdi"));
        if (tick.role) words.at(-1).append(make("b", { class: "role" }, tick.role));
        words.at(-1).append(span);
        return span;
      });
      const breakable = words.flatMap((word) => [word, make("wbr")]);
      return { spans, element: make("div", name ? { "data-name": name } : {}, ...breakable) };
    };
    const once = sharesTicks(bulk);
    const names = bulk.site === "cross" ? [labels.targetRow, labels.sourceRow] : [labels.lookingRow, labels.seenRow];
    const queries = row(bulk.queries, "query", !once && names[0]);
    const keys = once ? queries : row(bulk.keys, "key", names[1]);
    this.spans = { query: queries.spans, key: keys.spans };
    this.text.classList.toggle("long", bulk.keys.length > 40 || bulk.keys.map((tick) => tick.label).join("").length > 240);
    this.arranging = true; // removing the focused word must not start a drawing with the old head
    this.text.replaceChildren(...new Set([queries.element, keys.element]), this.arrow.element);
    this.arranging = false;
    this.enterAt(queries.spans[0]);
  }

  /** Make this word the sentence's one Tab stop. */
  enterAt(span) {
    if (this.entry) this.entry.tabIndex = -1;
    this.entry = span;
    if (span) span.tabIndex = 0;
  }

  press(event, { side, at }) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const own = this.spans[side];
    const other = this.spans[side === "query" ? "key" : "query"];
    const across = other[Math.min(at, other.length - 1)];
    const moves = { ArrowLeft: own[at - 1], ArrowRight: own[at + 1], Home: own[0], End: own.at(-1) };
    if (other !== own) Object.assign(moves, { ArrowUp: across, ArrowDown: across });
    if (event.key === "Enter" || event.key === " ") event.target.click();
    else if (event.key in moves) moves[event.key]?.focus();
    else return;
    event.preventDefault();
    event.stopPropagation(); // a notebook would move to another cell
  }

  /** A long text scrolls within its box. */
  reveal(at) {
    const [box, word] = [this.text, this.spans.query[at]].map((each) => each.getBoundingClientRect());
    if (word.top < box.top || word.bottom > box.bottom) this.text.scrollTop += word.top - box.top - (box.height - word.height) / 2;
  }

  /** Find what to show while nothing is hovered, once for each head and pins, so that a hover measures nothing. @param {Pair} pins */
  settle(head, pins) {
    const unpinned = pins.query === null && pins.key === null;
    const before = this.strongest;
    this.strongest = head && unpinned ? strongestLink(this.bulk, head.values) : null;
    const { query, key } = this.strongest ?? pins;
    const linked = head && query !== null && key !== null && head.at(query, key) > -Infinity;
    this.arrow.join(linked && this.spans.query[query], this.spans.key[key]);
    if (this.strongest && head.name !== this.headName && query !== before?.query) this.reveal(query);
    this.headName = head?.name;
    for (const span of this.pinned ?? []) markPinned(span, false);
    this.pinned = [this.spans.query[pins.query], this.spans.key[pins.key]].filter(Boolean);
    for (const span of this.pinned) markPinned(span, true);
  }

  /** `given` is the token under the pointer, or else the pinned one. @param {Pair} pins */
  draw(head, given, pins, isHovered) {
    const { queries, keys, quantity, causal, labels } = this.bulk;
    const link = given ? null : this.strongest;
    const followed = link ? { side: "query", at: link.query } : given;
    const toKey = followed?.side === "key";
    const others = toKey ? this.spans.query : this.spans.key;
    this.arrow.hidden = isHovered;
    for (const span of this.marked ?? []) span?.classList.remove("followed", "sought");
    this.marked = [followed && this.spans[followed.side][followed.at], isHovered ? null : this.spans.key[(link ?? pins).key]];
    this.marked.forEach((span, order) => span?.classList.add(order ? "sought" : "followed"));
    for (const spans of Object.values(this.spans)) {
      if (!head || !followed || spans !== others) spans.forEach((span) => tint(span, ""));
    }
    this.readout.classList.toggle("headline", Boolean(link));
    if (!head || !followed) {
      this.readout.textContent = head ? labels.noLink : labels.fetching;
      return;
    }
    const values = others.map((_, other) => head.between(followed, other));
    others.forEach((span, at) => tint(span, withAlpha(head.colour, 0.7 * head.strength(values[at]) ** 0.7)));
    const partner = link?.key ?? pins[toKey ? "query" : "key"] ?? values.indexOf(Math.max(...values));
    const strongest = causal && isWord(keys[0]) ? labels.strongestPastFirst : labels.strongest;
    this.readout.textContent = filled(link ? strongest : toKey ? labels.toKey : labels.fromQuery, {
      query: quoted(queries, toKey ? partner : followed.at, link, labels),
      key: quoted(keys, toKey ? followed.at : partner, link, labels),
      quantity,
      value: link && Math.abs(values[partner]) >= 0.01 ? values[partner].toFixed(2) : formatValue(values[partner], labels),
    });
  }
}

function markPinned(span, pinned) {
  span.classList.toggle("pinned", pinned);
  span.ariaPressed = pinned ? "true" : null;
}

/** A token's name in a sentence; with `inWord`, a piece names its word too. @param {Tick[]} ticks */
function quoted(ticks, at, inWord, labels) {
  const [label, writes] = [briefLabel(ticks[at].label), ticks[at].writes];
  if (writes) return filled(labels.writing, { label, writes });
  let first = at;
  let last = at;
  while (inWord && first && ticks[first].continues) first--;
  while (inWord && ticks[last + 1]?.continues) last++;
  const word = ticks.slice(first, last + 1).map((tick) => tick.label).join("");
  return filled(first === last ? labels.token : labels.piece, { label, word });
}
