// Token-to-token lines. The canvas between the two columns covers only what is in view.

import { Column } from "./column.js";
import { formatValue, tickLabel } from "./data.js";
import { clamp, filled, letterCount, make, prepareCanvas } from "./dom.js";
import { caption, picture, shape, textWidth } from "./save.js";

/** @import { Bulk } from "./types.js" */

const SHORTEST_ROW = 17;
const FAINTEST = 0.01;
const MOST_LINES = 700; // on screen at once; the strongest win
const LEVELS = 32;
const SPARE_ROWS = 4; // past each edge, for scrolling

export class Lines {
  constructor({ onHover, onPin }) {
    this.columns = ["query", "key"].map((side) => new Column(side, { onHover, onPin, onStep: (at) => this.step(at) }));
    this.canvas = make("canvas", { "aria-hidden": true });
    this.between = make("div", { class: "between" }, this.canvas);
    const [queries, keys] = this.columns.map((column) => column.element);
    const scroll = () => {
      this.measure();
      this.paint();
    };
    this.scroller = make("div", { class: "scroller", scroll }, queries, this.between, keys);
    this.heading = make("div", { class: "sides" });
    this.element = make("div", { class: "lines" }, this.heading, this.scroller);
  }

  /** @param {Bulk} bulk */
  show(bulk) {
    this.bulk = bulk;
    this.count = Math.max(bulk.queries.length, bulk.keys.length);
    const letters = Math.max(...[...bulk.queries, ...bulk.keys].map((tick) => letterCount(tickLabel(tick)) + 2 * tick.part + 0.7 * letterCount(tick.role)));
    this.scroller.style.setProperty("--letters", String(letters + 2));
    const { labels } = bulk;
    const looking = bulk.queries.some((tick) => tick.writes) ? labels.writingSide : labels.querySide;
    this.sides = [looking, bulk.site === "cross" ? labels.sourceSide : labels.keySide];
    this.heading.replaceChildren(...this.sides.map((side) => make("span", {}, side)));
    [bulk.queries, bulk.keys].forEach((ticks, side) => this.columns[side].show(ticks, labels));
  }

  /** Reading sizes makes the browser lay the page out, so a hover uses the ones kept here. */
  measure() {
    const room = this.scroller.clientHeight;
    const type = parseFloat(getComputedStyle(this.scroller).fontSize);
    this.row = Math.floor(clamp(room / this.count, SHORTEST_ROW, 2.4 * type));
    this.height = Math.min(this.count * this.row, room);
    this.scroller.style.setProperty("--row", `${this.row}px`);
    this.between.style.height = `${this.count * this.row}px`;
    this.width = this.between.clientWidth;
    this.top = this.scroller.scrollTop;
  }

  /** `heads` are the matrices with their colours; `followed` is the token under the pointer, or the pinned one. */
  draw(heads, followed, pins) {
    this.heads = heads;
    this.followed = followed;
    this.pins = pins;
    this.paint();
  }

  scrollTo(top) {
    this.scroller.scrollTop = top;
    this.measure();
    this.paint();
  }

  reveal(at) {
    const offset = at * this.row - this.top;
    if (offset < 0 || offset > this.height - this.row) this.scrollTo(at * this.row - this.height / 2);
  }

  step(at) {
    this.scrollTo(clamp(this.top, (at + 1) * this.row - this.height, at * this.row));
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
    const { width, top } = this;
    const [first, last] = [Math.floor(top / this.row), Math.floor((top + this.height) / this.row)];
    for (const column of this.columns) {
      column.keep(Math.max(first - SPARE_ROWS, 0), last + SPARE_ROWS);
      column.draw(this.heads[0], this.followed, this.pins[column.side], Math.ceil(top / this.row));
    }
    const context = prepareCanvas(this.canvas, width, this.height);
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

  toSvg() {
    const { queries, keys, quantity, labels } = this.bulk;
    const widest = (ticks) => Math.max(110, ...ticks.map((tick) => textWidth(tickLabel(tick), 14))) + 22;
    const [left, span, top] = [widest(queries) + 50, 240, 46];
    const { count } = this;
    const width = left + span + widest(keys) + 50;
    const parts = [caption(filled(labels.stronger, { quantity }), 10, 14)];
    parts.push(caption(this.sides[0], left - 8, top - 8, { "text-anchor": "end", opacity: 0.7 }));
    parts.push(caption(this.sides[1], left + span + 8, top - 8, { opacity: 0.7 }));
    for (const { ends, colour, opacity, width: thickness } of this.strokes(0, count, 40 * MOST_LINES)) {
      const d = ends.map(([from, to]) => `M${left} ${top + from}L${left + span} ${top + to}`).join("");
      if (d) parts.push(shape("path", { d, stroke: colour, opacity: opacity.toFixed(3), "stroke-width": thickness }));
    }
    const sides = [
      { ticks: queries, side: "query", x: left - 8, edge: 8 },
      { ticks: keys, side: "key", x: left + span + 8, edge: width - 56 },
    ];
    for (const { ticks, side, x, edge } of sides) {
      ticks.forEach((tick, at) => {
        const y = top + (at + 0.5) * this.row + 5;
        const bold = this.followed?.side === side && this.followed.at === at;
        const style = { "font-size": 14, "text-anchor": side === "query" ? "end" : "start" };
        parts.push(caption(tickLabel(tick), x, y, { ...style, "font-weight": bold ? "bold" : "normal" }));
        if (this.followed && this.followed.side !== side && this.heads.length) {
          parts.push(caption(formatValue(this.heads[0].between(this.followed, at), labels), edge, y));
        }
      });
    }
    const foot = top + count * this.row + 22;
    const names = this.heads.map(({ id, name }) => (id ? filled(labels.headLine, { head: name }) : name));
    const apart = Math.max(130, ...names.map((name) => textWidth(name, 13) + 30));
    this.heads.forEach(({ colour }, at) => {
      parts.push(shape("rect", { x: 10 + apart * at, y: foot - 10, width: 12, height: 12, fill: colour }));
      parts.push(caption(names[at], 27 + apart * at, foot));
    });
    return picture(Math.max(width, apart * this.heads.length + 20), foot + 12, parts);
  }
}
