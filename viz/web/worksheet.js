// Small matrices with every number printed. Pointing at a result lights up the numbers that made it.

import { filled, make } from "./dom.js";

/** @import { PanelData, SheetCell, SheetGrid } from "./types.js" */

const READOUT_HEIGHT = 44; // two lines, at 16 px
const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const STEPS = { ArrowUp: 1, ArrowDown: -1 };

/** Read what a Chinese input method types too. A browser's own box for numbers would drop the 。 of １。５. */
function typedNumber(typed) {
  const plain = typed.trim().replace(/[！-～]/g, (wide) => wide.normalize("NFKC")).replace("。", ".").replace("−", "-");
  return DECIMAL.test(plain) ? Number(plain) : NaN;
}

export class Worksheet {
  constructor(parent, onPick) {
    this.onPick = onPick;
    this.unsent = new Map(); // edits that the server hasn't shown back yet; a quick second one must not lose the first
    this.lines = make("div", { class: "hs-lines" });
    this.readout = make("p", { class: "hs-working", "aria-live": "polite" });
    this.refusal = make("p", { class: "hs-refused", "aria-live": "assertive" });
    this.sheet = make("div", { class: "hs-worksheet" }, this.lines, this.readout, this.refusal);
    parent.append(this.sheet);
    this.resizes = new ResizeObserver(() => this.fit());
    this.resizes.observe(parent);
  }

  /** On a slide it has a box of its own, and its type grows to fill that. */
  fit() {
    const { sheet, lines } = this;
    const boxed = getComputedStyle(sheet).position === "absolute";
    sheet.classList.toggle("hs-boxed", boxed);
    sheet.style.fontSize = boxed ? "16px" : "";
    if (!boxed) return;
    const scale = Math.min(sheet.clientWidth / lines.offsetWidth, sheet.clientHeight / (lines.offsetHeight + READOUT_HEIGHT), 2.4);
    sheet.style.fontSize = `${15.5 * scale}px`;
  }

  /** @param {PanelData} panel */
  show({ worksheet, pickable, labels }) {
    this.labels = labels;
    const grids = worksheet.flat().filter((item) => typeof item !== "string");
    const outline = (item) => (item.cells ? [item.title, item.rows, item.columns, item.cells.map((row) => row.map((cell) => cell.id))] : item);
    const shape = JSON.stringify(worksheet.flat().map(outline));
    this.cells = new Map(grids.flatMap((grid) => grid.cells.flat()).map((cell) => [cell.id, cell]));
    this.limits = new Map(grids.flatMap(({ cells, limit }) => cells.flat().map(({ id }) => [id, pickable ? limit : 0])));
    if (shape !== this.shape) {
      this.refusal.textContent = "";
      const item = (each) => (each.cells ? this.grid(each, pickable) : make("span", { class: "hs-sign" }, each));
      this.lines.replaceChildren(...worksheet.map((line) => make("div", { class: "hs-line" }, ...line.map(item))));
    }
    for (const element of this.lines.querySelectorAll("td")) this.fill(element, this.cells.get(element.dataset.cell));
    this.point(this.pointed);
    this.shape = shape;
    this.fit();
  }

  /** @param {SheetCell} cell */
  fill(element, cell) {
    const { id, text } = cell;
    const input = element.querySelector("input");
    if (Number(this.unsent.get(id)) === Number(text)) this.unsent.delete(id);
    if (!input) element.textContent = text;
    else if (!this.unsent.has(id) && !input.isBeingTyped) input.value = text;
  }

  /** @param {SheetGrid} grid */
  grid({ title, rows, columns, cells, limit }, editable) {
    const cell = ({ id }) => {
      const point = () => this.point(id);
      const own = { "data-cell": id, pointerenter: point, focusin: point };
      if (!limit || !editable) return make("td", { ...own, tabindex: 0, class: limit ? "hs-given" : "" });
      const change = ({ target }) => this.edit(id, target);
      const input = ({ target }) => (target.isBeingTyped = true);
      const blur = ({ target }) => (target.isBeingTyped = false);
      const keydown = (event) => this.step(id, event);
      return make("td", { ...own, class: "hs-given" }, make("input", { type: "text", autocomplete: "off", "aria-label": id, change, input, blur, keydown }));
    };
    const label = (text) => make("th", {}, text);
    const head = columns.length ? [make("tr", {}, ...(rows.length ? ["", ...columns] : columns).map(label))] : [];
    const body = cells.map((row, at) => make("tr", {}, ...(rows.length ? [label(rows[at])] : []), ...row.map(cell)));
    return make("table", {}, make("caption", {}, title), ...head, ...body);
  }

  step(id, event) {
    const stepped = typedNumber(event.target.value) + STEPS[event.key];
    if (event.isComposing || !(Math.abs(stepped) <= this.limits.get(id))) return;
    event.preventDefault();
    event.target.value = stepped;
    this.edit(id, event.target);
  }

  edit(id, input) {
    input.isBeingTyped = false;
    const value = this.unsent.get(id) ?? this.cells.get(id).text;
    const typed = typedNumber(input.value);
    const valid = Math.abs(typed) <= this.limits.get(id);
    this.refusal.textContent = valid ? "" : filled(this.labels.refused, { limit: this.limits.get(id), value });
    if (!valid) {
      input.value = value;
      return;
    }
    input.value = Math.round(100 * typed) / 100;
    this.unsent.set(id, input.value);
    this.onPick([...this.unsent].map((edit) => edit.join("=")).join(","));
  }

  point(id) {
    const cell = this.cells.get((this.pointed = id));
    for (const element of this.lines.querySelectorAll("td")) {
      element.classList.toggle("hs-source", Boolean(cell?.sources.includes(element.dataset.cell)));
      element.classList.toggle("hs-result", element.dataset.cell === id);
    }
    const limit = this.limits.get(id);
    this.readout.textContent = cell?.working || (limit ? filled(this.labels.range, { limit }) : this.labels.hint);
    this.readout.classList.toggle("hs-hint", !cell?.working);
  }

  close() {
    this.resizes.disconnect();
  }
}
