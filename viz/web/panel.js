// A panel: its title, its numbers, its figure, its line on how to read it, and its save buttons.

import { make } from "./dom.js";
import { saveButtons } from "./save.js";
import { Chart } from "./chart.js";
import { Drawing } from "./drawing.js";
import { Worksheet } from "./worksheet.js";

function tableOf([columns, ...rows]) {
  const line = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, cell)));
  return make("table", {}, make("thead", {}, line("th", columns)), make("tbody", {}, ...rows.map((cells) => line("td", cells))));
}

export class Panel {
  constructor(parent) {
    this.heading = make("header");
    this.facts = make("dl", { class: "hs-facts" });
    this.copy = make("textarea", { class: "hs-copy", readonly: "", rows: 5 });
    this.body = make("div", { class: "hs-figure" });
    this.caption = make("figcaption", { class: "hs-caption" });
    this.element = make("figure", { class: "hs-panel" }, this.heading, this.copy, this.facts, this.body, this.caption);
    parent.append(this.element);
  }

  show(text, ink, onPick) {
    this.onPick = onPick;
    if (text === this.text && ink === this.ink) return;
    Object.assign(this, { text, ink });
    const panel = JSON.parse(text);
    const Kind = panel.chart ? Chart : panel.svg ? Drawing : panel.worksheet ? Worksheet : null;
    if (!Kind || !(this.figure instanceof Kind)) {
      this.close();
      this.figure = Kind && new Kind(this.body, (value) => this.onPick(value));
    }
    if (Kind) this.figure.show(panel, ink);
    else if (panel.table) this.body.append(make("div", { class: "hs-table", tabindex: 0 }, tableOf(panel.table)));

    const tools = panel.copies.map(([name, source]) => make("button", { click: () => this.offer(name, source), title: `Copy as ${name}` }, name));
    const build = async (format) => ({ ...panel, svg: await this.figure.toSvg(format), notes: [panel.caption, ...panel.about] });
    const save = this.figure?.toSvg ? [make("span", { class: "hs-tools" }, ...tools, saveButtons(panel.title, build))] : [];
    this.heading.replaceChildren(...(panel.title ? [make("strong", { class: "hs-title" }, panel.title), ...save] : []));
    this.facts.replaceChildren(...panel.facts.map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))));
    this.caption.textContent = panel.caption;
    this.copy.hidden = true;
  }

  /** The text is shown too, since a page that isn't served over HTTPS has no clipboard. */
  offer(name, source) {
    const shown = !this.copy.hidden && this.copy.value === source;
    Object.assign(this.copy, { hidden: shown, value: source, ariaLabel: name });
    if (shown) return;
    this.copy.select();
    navigator.clipboard?.writeText(source).catch(() => {});
  }

  close() {
    this.figure?.close();
    this.body.replaceChildren();
  }
}
