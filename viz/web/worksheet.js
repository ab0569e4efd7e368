// Small matrices with every number printed. Pointing at a result lights up the numbers that made it.

import { make } from "./dom.js";

const WORKSHEET_HINT = "Point at a result to see its arithmetic.";

export class Worksheet {
  constructor(parent, onPick) {
    this.onPick = onPick;
    this.unsent = new Map(); // edits that the server hasn't shown back yet; a quick second one must not lose the first
    this.lines = make("div", { class: "hs-lines" });
    this.readout = make("p", { class: "hs-working", "aria-live": "polite" });
    parent.append(make("div", { class: "hs-worksheet" }, this.lines, this.readout));
  }

  show({ worksheet, pickable }) {
    const grids = worksheet.flat().filter((item) => item.cells);
    const shape = JSON.stringify(grids.map((grid) => [grid.title, grid.rows, grid.columns, grid.cells.map((row) => row.map((cell) => cell.id))]));
    this.cells = new Map(grids.flatMap((grid) => grid.cells.flat()).map((cell) => [cell.id, cell]));
    if (shape !== this.shape) {
      const item = (each) => (each.cells ? this.grid(each, pickable) : make("span", { class: "hs-sign" }, each));
      this.lines.replaceChildren(...worksheet.map((line) => make("div", { class: "hs-line" }, ...line.map(item))));
      this.shape = shape;
    }
    for (const element of this.lines.querySelectorAll("[data-cell]")) this.fill(element, this.cells.get(element.dataset.cell));
    this.point(this.pointed);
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

  close() {}
}
