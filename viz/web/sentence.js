// Attention as shading on the sentence itself.

import { withAlpha } from "./colour.js";
import { formatValue } from "./data.js";
import { make, tint } from "./dom.js";

export class Sentence {
  constructor({ onHover, onPin }) {
    const found = (event) => event.target.dataset.side && { ...event.target.dataset, at: Number(event.target.dataset.at) };
    this.text = make("div", {
      class: "text",
      mouseover: (event) => found(event) && onHover(found(event)),
      mouseleave: () => onHover(null),
      click: (event) => found(event) && onPin(found(event).side, found(event).at),
    });
    this.readout = make("div", { class: "readout" });
    this.element = make("div", { class: "sentence" }, this.text, this.readout);
  }

  show(bulk) {
    this.bulk = bulk;
    const row = (ticks, side, name) => {
      const words = [];
      const spans = ticks.map((tick, at) => {
        const span = make("span", { "data-side": side, "data-at": at, class: tick.special ? "special" : "" }, tick.label);
        if (!tick.continues || !words.length) words.push(make("bdi"));
        if (tick.role) words.at(-1).append(make("b", { class: "role" }, tick.role));
        words.at(-1).append(span);
        return span;
      });
      const breakable = words.flatMap((word) => [word, make("wbr")]);
      return { spans, element: make("div", name ? { "data-name": name } : {}, ...breakable) };
    };
    const cross = bulk.site === "cross";
    const apart = bulk.site !== "self"; // a target's rows are what it writes, and so aren't its keys
    const queries = row(bulk.queries, "query", apart && "target");
    const keys = apart ? row(bulk.keys, "key", cross ? "source" : "read") : queries;
    this.spans = { query: queries.spans, key: keys.spans };
    this.text.classList.toggle("long", bulk.keys.length > 40);
    this.text.replaceChildren(...new Set([queries.element, keys.element]));
  }

  /** A long text scrolls within its box. */
  reveal(at) {
    const [box, word] = [this.text, this.spans.query[at]].map((each) => each.getBoundingClientRect());
    if (word.top < box.top || word.bottom > box.bottom) this.text.scrollTop += word.top - box.top - (box.height - word.height) / 2;
  }

  draw(head, followed, pins) {
    for (const span of this.marked ?? []) span?.classList.remove("followed", "pinned");
    this.marked = [this.spans.query[pins.query], followed && this.spans[followed.side][followed.at]];
    this.marked.forEach((span, order) => span?.classList.add(order ? "followed" : "pinned"));
    const { queries, keys, quantity } = this.bulk;
    const toKey = followed?.side === "key";
    const [own, others, ticks] = toKey ? [keys, this.spans.query, queries] : [queries, this.spans.key, keys];
    for (const spans of Object.values(this.spans)) {
      if (!head || spans !== others) spans.forEach((span) => tint(span, ""));
    }
    if (!head) {
      this.readout.textContent = "Fetching this head…";
      return;
    }
    const strengths = others.map((_, other) => {
      if (followed) return head.strength(head.between(followed, other));
      return queries.reduce((sum, _tick, query) => sum + head.strength(head.at(query, other)), 0) / queries.length;
    });
    others.forEach((span, at) => tint(span, withAlpha(head.colour, 0.7 * strengths[at] ** 0.7)));
    if (!followed) {
      this.readout.textContent = `Shaded by the mean ${quantity} received. Hover a token to follow it; click to pin it.`;
      return;
    }
    const values = others.map((_, other) => head.between(followed, other));
    const partner = pins[toKey ? "query" : "key"] ?? values.indexOf(Math.max(...values));
    const names = [own[followed.at], ticks[partner]].map(({ label, writes }) => (writes ? `“${label}” (writing “${writes}”)` : `“${label}”`));
    const [from, to] = toKey ? names.reverse() : names;
    const shading = toKey ? `who looks at ${to}` : `where ${from} looks`;
    this.readout.textContent = `Shaded by ${shading}. ${from} → ${to}: ${quantity} ${formatValue(values[partner])}`;
  }
}
