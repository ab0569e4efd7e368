// A long text whose parts are shaded by a number each: viz/document.py.

import { withAlpha } from "./colour.js";
import { briefLabel } from "./data.js";
import { FULL_WIDTH, clamp, filled, make, prepareCanvas, tint } from "./dom.js";
import { EXPORT_FONT, caption, picture, shape } from "./save.js";

/** @import { DocumentSpec, PanelData } from "./types.js" */

const PART_COLOURS = { more: "#1a85c8", less: "#d55e00", frame: "#ff5c39" };
const DEEPEST_PART = 0.7; // the text must stay readable in both themes
const PART_KEYS = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, Home: -Infinity, End: Infinity };
const SAVED_PAGE = { width: 760, line: 21, size: 14 };
const SAVED_WORD = new RegExp(`\\n|[^\\S\\n]+|${FULL_WIDTH}|(?:(?!${FULL_WIDTH})\\S){1,40}`, "gu");

const shortNumber = (value) => String(Number(value.toPrecision(3)));

export class ShadedDocument {
  constructor(parent, onPick) {
    this.onPick = onPick;
    this.spans = [];
    const partAt = ({ target }) => target.partIndex ?? null;
    this.text = make("div", { class: "hs-document-text" });
    this.scroller = make("div", {
      class: "hs-document-page", tabindex: 0, role: "group",
      click: (event) => getSelection().isCollapsed && this.pick(partAt(event)),
      pointerover: (event) => this.describe(partAt(event)),
      pointerleave: () => this.describe(null),
      keydown: (event) => this.press(event),
      scroll: () => this.placeWindow(),
    }, this.text);
    this.canvas = make("canvas");
    this.window = make("div");
    const jump = (event) => event.buttons === 1 && this.jump(event);
    this.strip = make("div", { class: "hs-document-strip", pointerdown: jump, pointermove: jump }, this.canvas, this.window);
    this.legend = make("span", { class: "hs-document-legend" });
    this.readout = make("span", { class: "hs-document-readout", role: "status" });
    const box = make("div", { class: "hs-document-box" }, this.scroller, this.strip);
    for (const event of ["pointerdown", "wheel", "keydown"]) box.addEventListener(event, () => (this.isUntouched = false), { capture: true, passive: true });
    parent.append(make("div", { class: "hs-document" }, box, make("div", { class: "hs-document-foot" }, this.legend, this.readout)));
    this.resizes = new ResizeObserver(() => this.layOut());
    this.resizes.observe(this.scroller);
  }

  /** @param {PanelData} panel */
  show({ document: spec, labels, pickable, title }) {
    const before = this.spec;
    /** @type {DocumentSpec} */
    this.spec = spec;
    this.labels = labels;
    this.pickable = pickable;
    const same = (field) => before?.[field].length === spec[field].length && spec[field].every((each, at) => each === before[field][at]);
    if (!same("texts") || !same("gaps")) this.write();
    const wasShaded = Boolean(this.most);
    const sizes = spec.values.map((value) => (spec.signed ? Math.abs(value ?? 0) : (value ?? 0)));
    this.most = sizes.reduce((a, b) => Math.max(a, b), 0);
    this.strongest = this.most ? sizes.indexOf(this.most) : (spec.chosen[0] ?? 0);
    if (this.isUntouched && !wasShaded) this.opening = this.strongest;
    const chosen = new Set(spec.chosen);
    this.spans.forEach((span, at) => {
      tint(span, this.colour(spec.values[at]));
      span.classList.toggle("hs-part-chosen", chosen.has(at));
      span.classList.toggle("hs-part-pick", Boolean(pickable && spec.picks[at]));
    });
    const least = spec.signed ? -this.most : 0;
    const ramp = [least, 0, this.most].slice(spec.signed ? 0 : 1).map((value) => this.colour(value) || "transparent");
    const bar = make("i", { style: `background: linear-gradient(to right, ${ramp.join(", ")})` });
    this.legend.replaceChildren(...(this.most ? [shortNumber(least), bar, `${shortNumber(this.most)} ${spec.quantity}`] : []));
    this.scroller.ariaLabel = filled(labels.documentKeys, { title });
    this.strip.title = labels.strip;
    this.describe(null);
    this.layOut();
  }

  write() {
    const { texts, gaps } = this.spec;
    const all = new DocumentFragment();
    this.spans = texts.map((text, at) => {
      const span = Object.assign(make("span", {}, text), { partIndex: at });
      all.append(...(at && gaps[at] ? [gaps[at]] : []), span);
      return span;
    });
    this.text.replaceChildren(all);
    this.cursor = null;
    this.isUntouched = true;
    this.most = 0;
  }

  colour(value) {
    if (!value || !this.most || (value < 0 && !this.spec.signed)) return "";
    return withAlpha(value < 0 ? PART_COLOURS.less : PART_COLOURS.more, (DEEPEST_PART * Math.abs(value)) / this.most);
  }

  /** Draw the strip. Until the reader moves, the part that it opened at stays in view, however the lines break. */
  layOut() {
    const { scroller, spans } = this;
    if (!spans.length || !scroller.clientHeight) return;
    if (this.isUntouched) scroller.scrollTop = spans[this.opening].offsetTop - scroller.clientHeight / 3;
    const [width, height] = [this.strip.clientWidth, this.strip.clientHeight];
    const scale = height / scroller.scrollHeight;
    const context = prepareCanvas(this.canvas, width, height);
    const mark = (at, colour, across) => {
      context.fillStyle = colour;
      context.fillRect(0, Math.min(spans[at].offsetTop * scale, height - 3), across, Math.max(spans[at].offsetHeight * scale, 3));
    };
    spans.forEach((span, at) => span.tint && mark(at, span.tint, width));
    this.spec.chosen.forEach((at) => mark(at, PART_COLOURS.frame, width / 3));
    this.placeWindow();
  }

  placeWindow() {
    const { scrollTop, scrollHeight, clientHeight } = this.scroller;
    Object.assign(this.window.style, { top: `${(100 * scrollTop) / scrollHeight}%`, height: `${(100 * clientHeight) / scrollHeight}%` });
  }

  jump({ clientY }) {
    const { top, height } = this.strip.getBoundingClientRect();
    this.scroller.scrollTop = ((clientY - top) / height) * this.scroller.scrollHeight - this.scroller.clientHeight / 2;
  }

  describe(at) {
    const value = at === null ? null : this.spec.values[at];
    this.readout.textContent = value === null ? "" : filled(this.labels.partValue, { part: briefLabel(this.spec.texts[at]), value: shortNumber(value) });
  }

  pick(at) {
    if (at === null) return;
    this.moveCursor(at);
    if (this.pickable && this.spec.picks[at]) this.onPick(this.spec.picks[at]);
  }

  moveCursor(at) {
    this.spans[this.cursor]?.classList.remove("hs-part-cursor");
    this.spans[(this.cursor = at)].classList.add("hs-part-cursor");
    this.describe(at);
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || !this.spans.length) return;
    if (event.key === "Enter" || event.key === " ") this.pick(this.cursor);
    else if (event.key in PART_KEYS) this.step(event.key);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  /** Up and down go to another line. The first key only shows the cursor. */
  step(key) {
    const { spans, scroller, cursor } = this;
    const by = PART_KEYS[key];
    let at = cursor === null && Number.isFinite(by) ? this.strongest : clamp(cursor + by, 0, spans.length - 1);
    const byLines = cursor !== null && (key === "ArrowUp" || key === "ArrowDown");
    while (byLines && spans[at + by] && spans[at].offsetTop === spans[cursor].offsetTop) at += by;
    this.moveCursor(at);
    const { offsetTop, offsetHeight } = spans[at];
    scroller.scrollTop = clamp(scroller.scrollTop, offsetTop + offsetHeight + 8 - scroller.clientHeight, offsetTop - 8);
  }

  /** The whole text, under its legend. */
  toSvg() {
    const { texts, gaps, values, chosen, quantity, signed } = this.spec;
    const { width, line, size } = SAVED_PAGE;
    const ruler = make("canvas").getContext("2d");
    ruler.font = `${size}px ${EXPORT_FONT}`;
    let [x, y] = [0, 30];
    /** A text's run on each line that it reaches. */
    const flow = (text) => {
      const runs = [];
      for (const word of text.match(SAVED_WORD) ?? []) {
        const room = word === "\n" ? 0 : ruler.measureText(word).width;
        if (word === "\n" || (x + room > width && word.trim())) [x, y] = [0, y + line];
        if (word === "\n") continue;
        if (runs.at(-1)?.y !== y) runs.push({ x, y, width: 0, text: "" });
        runs.at(-1).text += word;
        runs.at(-1).width += room;
        x += room;
      }
      return runs;
    };
    const box = (x, y, width, height, fill, stroke = "none") =>
      shape("rect", { x, y, width, height, stroke, fill: fill.slice(0, 7) || "none", "fill-opacity": (parseInt(fill.slice(7) || "0", 16) / 255).toFixed(3) });
    const parts = texts.flatMap((text, at) => {
      if (at) flow(gaps[at]);
      const [fill, framed, runs] = [this.colour(values[at]), chosen.includes(at), flow(text)];
      return runs.flatMap((run) => [
        ...(fill || framed ? [box(run.x, run.y, run.width, line - 2, fill, framed ? PART_COLOURS.frame : "none")] : []),
        caption(run.text, run.x, run.y + size, { "font-size": size, style: "white-space:pre" }),
      ]);
    });
    const least = signed ? -this.most : 0;
    const left = ruler.measureText(shortNumber(least)).width + 6;
    const steps = Array.from({ length: 9 }, (_, step) => box(left + 16 * step, 4, 16, 12, this.colour(least + ((this.most - least) * step) / 8)));
    const legend = [caption(shortNumber(least), 0, 15), ...steps, caption(`${shortNumber(this.most)} ${quantity}`, left + 150, 15)];
    return picture(width, y + line + 4, [shape("g", {}, ...(this.most ? legend : [])), parts.reduce((group, part) => (group.append(part), group), shape("g"))]);
  }

  close() {
    this.resizes.disconnect();
  }
}
