// The explorer: the grid of heads, the lines and the shaded sentence, kept in step in the browser.

import { HeadActions } from "./actions.js";
import { matrixOf, tickAt } from "./data.js";
import { filled, make } from "./dom.js";
import { Grid } from "./grid.js";
import { headId, headName } from "./heads.js";
import { Lines } from "./lines.js";
import { Linking } from "./linking.js";
import { pinsAfterClick } from "./pair.js";
import { nameSaveButtons, saveButtons } from "./save.js";
import { Sentence } from "./sentence.js";

/** @import { Bulk, DetailArrays, Focus, Labels, Selection } from "./types.js" */

const CHOSEN_FRAME = "#ff5c39"; // stands out on every colour of the thumbnails

export class Explorer {
  /** @type {Bulk} */
  bulk;
  /** @type {Focus} */
  focus;
  /** @type {Selection} */
  selection;

  /** @param {(selection: Selection) => void} onChange is told each new selection. Hovering tells nobody. */
  constructor(parent, onChange = () => {}) {
    this.onChange = onChange;
    this.hovered = null;
    const events = { onHover: (token) => this.hover(token), onPin: (side, at) => this.pin(side, at) };
    this.grid = new Grid((layer, head, adding) => this.pick(layer, head, adding));
    this.lines = new Lines(events);
    this.linking = new Linking((layer, head) => this.select({ layer, head, mean: false, overlay: this.overlayWithout(layer, head) }));
    const wordEvents = { onHover: (token) => this.hoverWord(token), onClick: (token) => this.clickWord(token) };
    this.sentence = new Sentence(wordEvents, this.linking.element);
    this.actions = new HeadActions();
    this.title = make("strong", { class: "title", "aria-live": "polite" });
    this.gridTitle = make("strong");
    this.legend = make("div", { class: "legend" });
    this.help = make("p", { class: "help" });
    this.overlayButton = make("button");
    this.overlayButton.onclick = () => {
      this.adding = !this.overlaying;
      this.select({ overlay: [], mean: false });
    };
    this.meanButton = make("button", { click: () => this.select({ mean: !this.selection.mean }) });
    this.saveGrid = saveButtons(() => this.saved(this.grid, this.gridName));
    this.saveLines = saveButtons(() => this.saved(this.lines, this.title.textContent));
    const bar = (...children) => make("div", { class: "toolbar" }, ...children);
    const left = make("section", { class: "heads" }, bar(this.gridTitle, this.saveGrid), this.grid.element);
    const right = make("section", { class: "chosen" }, bar(this.title, this.actions.element, this.overlayButton, this.meanButton, this.saveLines));
    right.append(this.legend, this.lines.element);
    const board = make("div", { class: "board" }, this.sentence.element, left, right);
    this.element = make("div", { class: "explorer" }, board, this.help);
    this.element.addEventListener("keydown", (event) => this.press(event));
    parent.append(this.element);

    // A canvas keeps its old ink when the theme changes; the colour transition in the CSS reports that change.
    this.element.addEventListener("transitionend", (event) => event.target === this.element && this.render());
    const resizes = new ResizeObserver(() => this.element.isConnected && this.room() !== this.drawnIn && this.render());
    for (const pane of [this.grid.pane, this.lines.scroller]) resizes.observe(pane);
  }

  room() {
    return [this.grid.pane, this.lines.scroller].map((pane) => `${pane.offsetWidth} ${pane.offsetHeight}`).join();
  }

  saved(part, title) {
    return { svg: part.toSvg(), title, notes: this.focus.about };
  }

  /**
   * Show new data. With `keepSelection`, the user has moved on since the server made `focus`.
   * @param {Bulk} bulk @param {Focus} focus
   */
  show(bulk, focus, keepSelection = false) {
    const isNew = bulk !== this.bulk;
    if (isNew) {
      this.hovered = null;
      this.element.style.setProperty("--tokens", String(Math.max(bulk.queries.length, bulk.keys.length)));
      this.nameButtons(bulk.labels);
      this.lines.show(bulk);
      this.sentence.show(bulk);
    }
    Object.assign(this, { bulk, focus });
    if (isNew || !keepSelection) this.selection = { ...focus.selection };
    this.grid.show(bulk, focus);
    this.help.textContent = focus.help;
    this.element.classList.toggle("slide", Boolean(focus.slide));
    this.element.classList.toggle("grid-only", Boolean(focus.gridOnly));
    this.render();
    if (isNew && !focus.gridOnly && this.pins.query !== null) this.reveal(this.pins.query);
  }

  /** @param {Labels} labels */
  nameButtons(labels) {
    this.overlayButton.textContent = labels.overlay;
    this.overlayButton.title = labels.overlayTip;
    this.meanButton.textContent = labels.layerMean;
    nameSaveButtons(this.saveGrid, labels.saveGrid);
    nameSaveButtons(this.saveLines, labels.saveLines);
  }

  /** Every head in full, where that comes after the thumbnails. @param {DetailArrays} arrays */
  addDetail(arrays) {
    Object.assign(this.bulk.arrays, arrays);
    if (this.incomplete || this.linking.waiting) this.render();
  }

  get isRollout() {
    return this.bulk.reading === "rollout";
  }

  get overlaying() {
    return Boolean(this.adding || this.selection.overlay.length) && !this.selection.mean;
  }

  get pins() {
    return { query: tickAt(this.bulk.queries, this.selection.token), key: tickAt(this.bulk.keys, this.selection.key) };
  }

  select(changes) {
    Object.assign(this.selection, changes);
    this.render();
    this.onChange({ ...this.selection });
  }

  overlayWithout(layer, head) {
    return this.selection.overlay.filter((each) => each[0] !== layer || each[1] !== head);
  }

  /** `adding` is null for a key press, which always moves the main head. */
  pick(layer, head, adding) {
    const { overlay, ...main } = this.selection;
    const others = this.overlayWithout(layer, head);
    if (this.isRollout) this.select({ layer });
    else if (adding === null || this.focus.gridOnly || !(adding || this.overlaying)) this.select({ layer, head, overlay: others, mean: adding === null && main.mean });
    else if (others.length < overlay.length) this.select({ overlay: others });
    else if (layer !== main.layer || head !== main.head) {
      this.select({ overlay: [...overlay, [layer, head]].slice(1 - this.bulk.colours.length), mean: false });
    }
  }

  pin(side, at) {
    const ticks = side === "query" ? this.bulk.queries : this.bulk.keys;
    this.select({ [side === "query" ? "token" : "key"]: this.pins[side] === at ? null : ticks[at].start });
    if (side === "query") this.reveal(at);
  }

  clickWord({ side, at }) {
    const { query, key } = pinsAfterClick(this.bulk, this.pins, side, at);
    this.hovered = null; // or the second word, still under the pointer, would be shown as the one that looks
    this.select({ token: this.bulk.queries[query]?.start ?? null, key: this.bulk.keys[key]?.start ?? null });
    if (query !== null) this.lines.reveal(query);
  }

  hoverWord(token) {
    if (token) this.lines.reveal(token.at);
    this.hover(token);
  }

  reveal(query) {
    this.lines.reveal(query);
    this.sentence.reveal(query);
  }

  hover(token) {
    this.hovered = token;
    this.follow();
  }

  press(event) {
    if (this.focus.slide || event.defaultPrevented || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Escape") this.select({ token: null, key: null });
    else if (!this.grid.step(event.key)) return;
    event.preventDefault();
    event.stopPropagation(); // a notebook would move to another cell
  }

  render() {
    if (!this.bulk) return;
    const { labels } = this.bulk;
    const { layer, head, mean, overlay } = this.selection;
    /** @type {[number, number | "mean"][] | null} */
    const single = this.isRollout ? [[layer, 0]] : mean ? [[layer, "mean"]] : null;
    const chosen = (single ?? [[layer, head], ...overlay]).map(([its, one], order) => {
      const id = single ? null : headId(this.bulk, its, one);
      const name = single ? filled(labels.layerLine, { layer: its }) : headName(id, labels);
      return { layer: its, head: one, id, name, colour: this.bulk.colours[order] };
    });
    const title = this.isRollout ? labels.rolloutTitle : mean ? labels.meanTitle : chosen.length > 1 ? labels.severalHeads : labels.headTitle;
    this.title.textContent = filled(title, { layer, head: chosen[0].name, count: chosen.length - 1 });
    this.meanButton.hidden = this.isRollout;
    this.overlayButton.hidden = this.isRollout || Boolean(this.focus.gridOnly);
    this.meanButton.ariaPressed = String(mean);
    this.overlayButton.ariaPressed = String(this.overlaying);
    const isOff = this.focus.off.some((each) => each[0] === layer && each[1] === head);
    this.actions.draw(this.focus, chosen[0], isOff);
    this.linking.draw(this.bulk, this.focus, this.selection, this.pins);
    this.legend.replaceChildren(...(this.overlaying && !this.isRollout ? this.chips(chosen) : []));
    this.grid.draw(chosen.length > 1 ? chosen : [{ ...chosen[0], colour: CHOSEN_FRAME }]);
    const { scores } = this.focus;
    const whole = scores ? labels.headsBy : this.isRollout ? labels.allLayers : labels.allHeads;
    this.gridName = filled(this.grid.cutTo ? labels.firstHeadsBy : whole, { score: scores?.title, count: this.grid.cutTo });
    this.gridTitle.textContent = this.grid.scrolls ? filled(labels.scrolls, { title: this.gridName }) : this.gridName;
    if (!this.focus.gridOnly) this.drawChosen(chosen);
    this.drawnIn = this.room();
    this.element.dataset.tokens = String(this.bulk.queries.length);
  }

  drawChosen(chosen) {
    const matrices = chosen.map((each) => ({ ...each, ...matrixOf(this.bulk, this.focus, each.layer, each.head) }));
    this.heads = matrices.filter((each) => each.values);
    this.incomplete = this.heads.length < chosen.length;
    this.lines.measure();
    this.sentence.settle(this.heads[0], this.pins);
    this.follow();
  }

  chips(chosen) {
    const { labels } = this.bulk;
    const chips = chosen.map(({ layer, head, name, colour }, order) => {
      const swatch = make("i");
      swatch.style.background = colour;
      if (order === 0) return make("span", {}, swatch, filled(labels.numbersShown, { head: name }));
      return make("button", { click: () => this.pick(layer, head, true), "aria-label": filled(labels.removeHead, { head: name }) }, swatch, `${name} ×`);
    });
    return chosen.length > 1 ? chips : [...chips, labels.addHeads];
  }

  follow() {
    const { pins } = this;
    const side = ["query", "key"].find((each) => pins[each] !== null);
    const followed = this.hovered ?? (side ? { side, at: pins[side] } : null);
    this.lines.draw(this.heads, followed, pins);
    this.sentence.draw(this.heads[0], followed, pins, Boolean(this.hovered));
  }
}
