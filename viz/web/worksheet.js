// Small matrices with every number printed. Pointing at a result lights up the numbers that made it.

import { make } from "./dom.js";

const READOUT_HEIGHT = 44; // two lines, at 16 px
const WORKSHEET_HINT = "Point at a result to see its arithmetic.";

export class Worksheet {
  constructor(parent, onPick) {
    this.onPick = onPick;
    this.unsent = new Map(); // edits that the server hasn't shown back yet; a quick second one must not lose the first
    this.lines = make("div", { class: "hs-lines" });
    this.readout = make("p", { class: "hs-working", "aria-live": "polite" });
    this.sheet = make("div", { class: "hs-worksheet" }, this.lines, this.readout);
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

  show({ worksheet, pickable }) {
    const grids = worksheet.flat().filter((item) => item.cells);
    const shape = JSON.stringify(grids.map((grid) => [grid.title, grid.rows, grid.columns, grid.cells.map((row) => row.map((cell) => cell.id))]));
    this.cells = new Map(grids.flatMap((grid) => grid.cells.flat()).map((cell) => [cell.id, cell]));
    if (shape !== this.shape) {
      const item = (each) => (each.cells ? this.grid(each, pickable) : make("span", { class: "hs-sign" }, each));
      this.lines.replaceChildren(...worksheet.map((line) => make("div", { class: "hs-line" }, ...line.map(item))));
    }
    for (const element of this.lines.querySelectorAll("[data-cell]")) this.fill(element, this.cells.get(element.dataset.cell));
    this.point(this.pointed);
    this.shape = shape;
    this.fit();
  }

  fill(element, { id, text }) {
    const input = element.querySelector("input");
    if (Number(this.unsent.get(id)) === Number(text)) this.unsent.delete(id);
    if (!input) element.textContent = text;
    else if (!this.unsent.has(id) && !input.isBeingTyped) input.value = text;
  }

  grid({ title, rows, columns, cells, limit }, editable) {
    const cell = ({ id }) => {
      const point = () => this.point(id);
      const own = { "data-cell": id, pointerenter: point, focusin: point };
      if (!limit || !editable) return make("td", { ...own, tabindex: 0, class: limit ? "hs-given" : "" });
      const change = ({ target }) => this.edit(id, target);
      const input = ({ target }) => (target.isBeingTyped = true);
      return make("td", { ...own, class: "hs-given" }, make("input", { type: "number", step: "any", min: -limit, max: limit, required: "", "aria-label": id, change, input }));
    };
    const label = (text) => make("th", {}, text);
    const head = columns.length ? [make("tr", {}, ...(rows.length ? ["", ...columns] : columns).map(label))] : [];
    const body = cells.map((row, at) => make("tr", {}, ...(rows.length ? [label(rows[at])] : []), ...row.map(cell)));
    return make("table", {}, make("caption", {}, title), ...head, ...body);
  }

  edit(id, input) {
    input.isBeingTyped = false;
    if (!input.reportValidity()) return;
    input.value = Math.round(100 * input.valueAsNumber) / 100;
    this.unsent.set(id, input.value);
    this.onPick([...this.unsent].map((edit) => edit.join("=")).join(","));
  }

  point(id) {
    const cell = this.cells.get((this.pointed = id));
    for (const element of this.lines.querySelectorAll("[data-cell]")) {
      element.classList.toggle("hs-source", Boolean(cell?.sources.includes(element.dataset.cell)));
      element.classList.toggle("hs-result", element.dataset.cell === id);
    }
    this.readout.textContent = cell?.working || WORKSHEET_HINT;
    this.readout.classList.toggle("hs-hint", !cell?.working);
  }

  close() {
    this.resizes.disconnect();
  }
}
