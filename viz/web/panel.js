// A panel: its title, its numbers, its figure, its line on how to read it, and its save buttons.

import { filled, make } from "./dom.js";
import { headLink, headName, withHeadLinks } from "./heads.js";
import { nameSaveButtons, saveButtons } from "./save.js";
import { Chart } from "./chart.js";
import { ShadedDocument } from "./document.js";
import { Drawing } from "./drawing.js";
import { Worksheet } from "./worksheet.js";

/** @import { PanelData } from "./types.js" */

/** @param {PanelData} panel */
function tableOf({ table: [columns, ...rows], labels }, linksHeads) {
  const content = (cell) => (typeof cell === "string" ? cell : (linksHeads ? headLink : headName)(cell.head, labels));
  const line = (tag, cells) => make("tr", {}, ...cells.map((cell) => make(tag, {}, content(cell))));
  return make("table", {}, make("thead", {}, line("th", columns)), make("tbody", {}, ...rows.map((cells) => line("td", cells))));
}

export class Panel {
  /** With `linksHeads`, each head that it names can be clicked. */
  constructor(parent, { linksHeads = false } = {}) {
    this.linksHeads = linksHeads;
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
    this.text = text;
    this.ink = ink;
    /** @type {PanelData} */
    const panel = JSON.parse(text);
    const { labels } = panel;
    const linked = (words) => withHeadLinks(words, (this.linksHeads && panel.heads) || [], labels);
    const focusedHead = this.element.querySelector(".hs-head:focus")?.getAttribute("data-head");
    const Kind = panel.chart ? Chart : panel.svg ? Drawing : panel.worksheet ? Worksheet : panel.document ? ShadedDocument : null;
    if (!Kind || !(this.figure instanceof Kind)) {
      this.close();
      /** @type {any} */
      this.figure = Kind && new Kind(this.body, (value) => this.onPick(value));
    }
    if (Kind) this.figure.show(panel, ink, this.linksHeads);
    else if (panel.table) this.body.append(make("div", { class: "hs-table", tabindex: 0 }, tableOf(panel, this.linksHeads)));

    const tools = panel.copies.map(([name, source]) => make("button", { click: () => this.offer(name, source), title: filled(labels.copy, { notation: name }) }, name));
    const facts = panel.facts.map(([name, value]) => filled(labels.fact, { name, value }));
    const build = async (format, savedInk) => ({ title: panel.title, facts, svg: await this.figure.toSvg(format, savedInk), notes: [panel.caption, ...panel.about] });
    const save = this.figure?.toSvg ? [make("span", { class: "hs-tools" }, ...tools, nameSaveButtons(saveButtons(build), labels.save, panel.title))] : [];
    this.heading.replaceChildren(...(panel.title ? [make("strong", { class: "hs-title" }, ...linked(panel.title)), ...save] : []));
    this.facts.replaceChildren(...panel.facts.map(([name, value]) => make("div", {}, make("dt", {}, ...linked(name)), make("dd", {}, value))));
    this.caption.replaceChildren(...linked(panel.caption));
    this.copy.hidden = true;
    if (focusedHead) [...this.element.querySelectorAll("button")].find((link) => link.dataset.head === focusedHead)?.focus({ preventScroll: true });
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
