// Token-to-token lines. Tokens are real buttons; the canvas between them covers only what is in view.

import { withAlpha } from "./colour.js";
import { formatValue, tickLabel } from "./data.js";
import { clamp, make, prepareCanvas } from "./dom.js";
import { caption, picture, shape, textWidth } from "./save.js";

const LINES_HEIGHT = 520;
const FAINTEST = 0.01;
const MOST_LINES = 700; // on screen at once; the strongest win
const LEVELS = 32;

export class Lines {
  constructor({ onHover, onPin }) {
    this.columns = ["query", "key"].map((side) => {
      const target = (event) => event.target.closest(".token");
      const hover = (event) => target(event) && onHover({ side, at: Number(target(event).dataset.at) });
      return make("div", {
        class: `column ${side}`,
        mouseover: hover,
        focusin: (event) => event.target.matches(":focus-visible") && hover(event),
        mouseleave: () => onHover(null),
        focusout: () => onHover(null),
        click: (event) => target(event) && onPin(side, Number(target(event).dataset.at)),
        keydown: (event) => {
          const next = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
          if (!next) return;
          event.preventDefault();
          event.target[next]?.focus();
        },
      });
    });
    this.canvas = make("canvas", { "aria-hidden": true });
    this.between = make("div", { class: "between" }, this.canvas);
    const [queries, keys] = this.columns;
    this.scroller = make("div", { class: "scroller", scroll: () => this.paint() }, queries, this.between, keys);
    this.heading = make("div", { class: "sides" });
    this.element = make("div", { class: "lines" }, this.heading, this.scroller);
  }

  show(bulk) {
    this.bulk = bulk;
    const count = Math.max(bulk.queries.length, bulk.keys.length);
    this.row = clamp(Math.floor(LINES_HEIGHT / count), 19, 38);
    this.height = Math.min(count * this.row, LINES_HEIGHT + 40);
    this.scroller.style.cssText = `--row: ${this.row}px; --type: ${clamp(this.row * 0.6, 13, 17)}px; height: ${this.height}px`;
    const letters = Math.max(...[...bulk.queries, ...bulk.keys].map((tick) => tick.label.length + 2 * tick.part));
    this.scroller.style.setProperty("--letters", letters + 2);
    this.between.style.height = `${count * this.row}px`;
    this.sides = bulk.cross ? ["target: looking", "source: looked at"] : ["query: looking", "key: looked at"];
    this.heading.replaceChildren(...this.sides.map((side) => make("span", {}, side)));
    [bulk.queries, bulk.keys].forEach((ticks, side) => {
      const paired = ticks.some((tick) => tick.part);
      const buttons = ticks.map((tick, at) => {
        const attributes = { class: tick.special ? "token special" : "token", "data-at": at, tabindex: at ? -1 : 0 };
        if (paired) attributes["data-part"] = "AB"[tick.part];
        const name = make("span", { class: "name", title: tick.label, dir: "auto" }, tickLabel(tick));
        return make("button", attributes, name, make("span", { class: "value" }));
      });
      this.columns[side].replaceChildren(...buttons);
    });
  }

  /** `heads` are the matrices with their colours; `followed` is the token under the pointer, or the pinned one. */
  draw(heads, followed, pins) {
    Object.assign(this, { heads, followed });
    this.columns.forEach((column, side) => {
      const name = side ? "key" : "query";
      [...column.children].forEach((button, at) => {
        const value = followed && followed.side !== name && heads.length ? this.valueWith(heads[0], at) : null;
        const text = value === null ? "" : formatValue(value);
        if (button.lastChild.textContent !== text) button.lastChild.textContent = text;
        button.style.background = value === null ? "" : withAlpha(heads[0].colour, 0.55 * heads[0].strength(value));
        button.classList.toggle("followed", followed?.side === name && followed.at === at);
        if (button.ariaPressed !== String(pins[name] === at)) button.ariaPressed = pins[name] === at;
      });
    });
    this.paint();
  }

  valueWith(head, other) {
    const { side, at } = this.followed;
    return side === "query" ? head.at(at, other) : head.at(other, at);
  }

  reveal(at) {
    const offset = at * this.row - this.scroller.scrollTop;
    if (offset < 0 || offset > this.height - this.row) this.scroller.scrollTop = at * this.row - this.height / 2;
  }

  /** The lines with an end in rows `first` to `last`, as strokes of one colour and strength each. */
  strokes(first, last, most) {
    const { queries, keys } = this.bulk;
    const range = (side, count) => (this.followed?.side === side ? [this.followed.at, this.followed.at + 1] : [0, count]);
    const [rows, columns] = [range("query", queries.length), range("key", keys.length)];
    return this.heads.flatMap((head, order) => {
      const shift = (order - (this.heads.length - 1) / 2) * 2.5; // overlaid heads run side by side
      const levels = Array.from({ length: LEVELS }, () => []);
      for (let query = rows[0]; query < rows[1]; query++) {
        const seen = this.followed || (query >= first && query <= last);
        const [from, to] = seen ? columns : [first, Math.min(last + 1, keys.length)];
        for (let key = from; key < to; key++) {
          const strength = head.strength(head.at(query, key));
          if (strength < FAINTEST) continue;
          const ends = [(query + 0.5) * this.row + shift, (key + 0.5) * this.row + shift];
          levels[Math.min(Math.floor(Math.sqrt(strength) * LEVELS), LEVELS - 1)].push(ends);
        }
      }
      let room = Math.ceil(most / this.heads.length);
      return levels.reverse().map((all, rank) => {
        const strength = ((LEVELS - rank - 0.5) / LEVELS) ** 2;
        const ends = all.length <= room ? all : [];
        room -= rank < LEVELS / 4 ? 0 : all.length;
        return { ends, colour: head.colour, opacity: strength ** 0.75, width: 1 + 2.5 * strength };
      });
    });
  }

  paint() {
    if (!this.heads) return;
    const [width, top] = [this.between.clientWidth, this.scroller.scrollTop];
    const context = prepareCanvas(this.canvas, width, this.height);
    const [first, last] = [Math.floor(top / this.row), Math.floor((top + this.height) / this.row)];
    for (const stroke of this.strokes(first, last, MOST_LINES)) {
      Object.assign(context, { strokeStyle: stroke.colour, globalAlpha: stroke.opacity, lineWidth: stroke.width });
      for (const [from, to] of stroke.ends) {
        // Separate short paths rasterise much faster than one that crosses itself.
        context.beginPath();
        context.moveTo(0, from - top);
        context.lineTo(width, to - top);
        context.stroke();
      }
    }
  }

  toSvg(title) {
    const { queries, keys, quantity } = this.bulk;
    const widest = (ticks) => Math.max(100, ...ticks.map((tick) => textWidth(tickLabel(tick), 14))) + 22;
    const [left, span, top] = [widest(queries) + 50, 240, 72];
    const count = Math.max(queries.length, keys.length);
    const width = left + span + widest(keys) + 50;
    const parts = [caption(title, 10, 20, { "font-size": 15, "font-weight": "bold" })];
    parts.push(caption(`Stronger lines mean a higher ${quantity}.`, 10, 40));
    parts.push(caption(this.sides[0], left - 8, top - 8, { "text-anchor": "end", opacity: 0.7 }));
    parts.push(caption(this.sides[1], left + span + 8, top - 8, { opacity: 0.7 }));
    for (const { ends, colour, opacity, width: thickness } of this.strokes(0, count, 40 * MOST_LINES)) {
      const d = ends.map(([from, to]) => `M${left} ${top + from}L${left + span} ${top + to}`).join("");
      if (d) parts.push(shape("path", { d, stroke: colour, opacity: opacity.toFixed(3), "stroke-width": thickness }));
    }
    for (const [ticks, side, x, edge] of [[queries, "query", left - 8, 8], [keys, "key", left + span + 8, width - 56]]) {
      ticks.forEach((tick, at) => {
        const y = top + (at + 0.5) * this.row + 5;
        const bold = this.followed?.side === side && this.followed.at === at;
        const style = { "font-size": 14, "text-anchor": side === "query" ? "end" : "start" };
        parts.push(caption(tickLabel(tick), x, y, { ...style, "font-weight": bold ? "bold" : "normal" }));
        if (this.followed && this.followed.side !== side && this.heads.length) {
          parts.push(caption(formatValue(this.valueWith(this.heads[0], at)), edge, y));
        }
      });
    }
    const foot = top + count * this.row + 22;
    this.heads.forEach(({ name, colour }, at) => {
      parts.push(shape("rect", { x: 10 + 80 * at, y: foot - 10, width: 12, height: 12, fill: colour }));
      parts.push(caption(name, 27 + 80 * at, foot));
    });
    return picture(width, foot + 12, parts);
  }
}
