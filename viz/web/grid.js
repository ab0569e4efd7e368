// Every head as a thumbnail, on one canvas.

import { SHADES, shadeColour } from "./colour.js";
import { clamp, filled, make, prepareCanvas } from "./dom.js";
import { drawOffBadge, offBadge } from "./badge.js";
import { headId, headName } from "./heads.js";
import { caption, picture, shape, textWidth, vectorCells } from "./save.js";

/** @import { Bulk, Focus } from "./types.js" */

const GRID_GAP = 4;
const [SMALLEST_TILE, SCROLLED_TILE] = [14, 36]; // where the smallest don't fit, the grid scrolls and has room for larger
const [LARGEST_TILE, NARROWEST_LABELLED] = [10, 2.7]; // in ems
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

export class Grid {
  constructor(onPick) {
    this.onPick = onPick;
    this.canvas = make("canvas", {
      tabindex: 0,
      role: "application",
      click: (event) => {
        const tile = this.tileAt(event);
        if (tile) onPick(tile.layer, tile.head, event.shiftKey);
      },
      mousemove: (event) => {
        const tile = this.tileAt(event);
        this.canvas.title = tile ? this.describe(tile) : "";
      },
    });
    this.legend = make("div", { class: "scale" });
    this.marks = make("div", { class: "frames" });
    this.pane = make("div", { class: "tiles" }, this.canvas, this.marks);
    this.element = make("div", { class: "grid" }, this.pane, this.legend);
  }

  /** @param {Bulk} bulk @param {Focus} focus */
  show(bulk, { scores, slide, off }) {
    if (bulk !== this.bulk) this.atlas = atlasOf(bulk);
    const shown = JSON.stringify([scores, slide, off]);
    if (bulk === this.bulk && shown === this.shown) return;
    this.bulk = bulk;
    this.canvas.ariaLabel = bulk.labels.gridKeys;
    this.scores = scores;
    this.slide = slide;
    this.shown = shown;
    this.look = null;
    this.off = new Set(bulk.reading === "rollout" ? [] : off.map(([layer, head]) => layer * bulk.heads + head));
    const { title, ticks } = this.scale();
    const stops = [0, 1, 2, 3, 4, 5, 6, 7, 8].map((stop) => shadeColour((254 * stop) / 8));
    const bar = make("div", { class: "bar" });
    bar.style.background = `linear-gradient(to right, ${stops})`;
    const marks = make("div", { class: "marks" }, ...ticks.map((tick) => make("span", {}, tick)));
    this.legend.replaceChildren(make("span", {}, title), make("div", {}, bar, marks));
    if (this.off.size) this.legend.append(make("span", { class: "off-key" }, picture(16, 16, [offBadge({ x: 8, y: 8, radius: 7 })]), bulk.labels.off));
  }

  get coloured() {
    return Boolean(this.scores && !this.scores.sort);
  }

  get scrolls() {
    return this.placed.height > this.pane.clientHeight || this.placed.width > this.pane.clientWidth;
  }

  /** How many heads it shows, if not all. */
  get cutTo() {
    const { layers, heads, noAttention } = this.bulk;
    const count = this.placed.tiles.length;
    return count < (layers - noAttention.length) * heads ? count : null;
  }

  scoreRange() {
    const scored = this.scores.values.filter((value) => value !== null);
    return [Math.min(0, ...scored), Math.max(...scored)];
  }

  scale() {
    const { quantity, isShare, reading, hasMasks, labels } = this.bulk;
    const titled = (name, anyMasked) => (anyMasked ? filled(labels.greyMasked, { quantity: name }) : name);
    if (this.coloured) {
      return { title: titled(this.scores.title, this.scores.values.includes(null)), ticks: this.scoreRange().map((end) => end.toFixed(2)) };
    }
    const title = titled(quantity, hasMasks);
    if (isShare) return { title, ticks: ["0", "0.06", "0.25", "0.56", "1"] };
    return { title, ticks: [reading === "scores" ? labels.lowest : "0", labels.highest] };
  }

  describe({ layer, head, index }) {
    const { reading, labels } = this.bulk;
    const description = filled(reading === "rollout" ? labels.layerTitle : this.scores ? labels.scoredHead : labels.headTitle, {
      layer,
      head: headName(headId(this.bulk, layer, head), labels),
      score: this.scores?.title,
      value: this.scores?.values[index]?.toFixed(4) ?? labels.masked,
    });
    return this.off.has(index) ? filled(labels.offTile, { description }) : description;
  }

  /** Place the tiles and the labels. The canvas and the SVG both draw from this. */
  layout() {
    const { layers, heads, noAttention, labels: words } = this.bulk;
    const sorted = Boolean(this.scores?.sort);
    const flowing = sorted || heads === 1;
    const type = parseFloat(getComputedStyle(this.canvas).fontSize);
    const [left, top, under] = (flowing ? [0.3, 0.3, sorted ? 2.2 : 1.2] : [3, 2.6, 0]).map((ems) => Math.round(ems * type));
    // In a table, a layer without attention keeps its place as a line of text.
    const bareLine = flowing ? 0 : Math.round(1.2 * type);
    const bareAbove = (layer) => bareLine * noAttention.filter((each) => each < layer).length;
    const order = Array.from({ length: layers * heads }, (_, index) => index).filter((index) => !noAttention.includes(Math.floor(index / heads)));
    const room = { across: this.pane.clientWidth - left, down: this.pane.clientHeight - top - bareAbove(layers), under, type };
    const { columns, size } = flowing ? flow(order.length, room) : table(order.length / heads, heads, room);
    const allRows = Math.ceil(order.length / columns);
    // Nobody scrolls a slide, so there a long ranking ends with the screen.
    const rows = sorted && this.slide ? clamp(Math.floor(room.down / (size + GRID_GAP + under)), 1, allRows) : allRows;
    const score = (index) => this.scores.values[index] ?? -Number.MAX_VALUE;
    if (sorted) order.sort((a, b) => score(b) - score(a));
    const labels = [];
    const tiles = order.slice(0, rows * columns).map((index, slot) => {
      const [layer, head] = [Math.floor(index / heads), index % heads];
      const x = left + (slot % columns) * (size + GRID_GAP);
      const y = top + Math.floor(slot / columns) * (size + GRID_GAP + under) + bareAbove(layer);
      if (flowing) labels.push([heads === 1 ? filled(words.layerTile, { layer }) : `${layer}.${head}`, x + size / 2, y + size + type]);
      if (sorted) labels.push([this.scores.values[index]?.toFixed(2) ?? "–", x + size / 2, y + size + 2 * type]);
      if (!flowing && slot < columns && (size > 1.1 * type || head % 2 === 0)) labels.push([`${head}`, x + size / 2, top - type / 2]);
      if (!flowing && head === 0) labels.push([`${layer}`, left - type, y + (size + 0.7 * type) / 2]);
      return { index, layer, head, x, y };
    });
    const width = left + columns * (size + GRID_GAP);
    const height = top + rows * (size + GRID_GAP + under) + bareAbove(layers);
    (flowing ? [] : noAttention).forEach((layer, before) => {
      const y = top + (layer - before) * (size + GRID_GAP) + bareAbove(layer) + 0.75 * type;
      labels.push([`${layer}`, left - type, y], [words.noAttention, (left + width) / 2, y]);
    });
    const turned = words.layerAxis.length > 1; // a lone Chinese character stays on its feet
    if (!flowing) labels.push([words.headAxis, (left + width) / 2, 0.9 * type], [words.layerAxis, (turned ? 0.9 : 0.6) * type, (top + height) / 2, turned]);
    return { tiles, labels, size, columns, width, height, type };
  }

  /** A scored tile's fill, its number, and ink that can be read on that fill. */
  scoreLook(index) {
    const [low, high] = this.scoreRange();
    const value = this.scores.values[index];
    if (value === null) return ["#888", "–", "#000"];
    const shade = (254 * (value - low)) / (high - low || 1);
    return [shadeColour(shade), value.toFixed(high < 10 ? 2 : 0), shade > 130 ? "#000" : "#fff"];
  }

  *frames() {
    const { tiles, size } = this.placed;
    for (const { layer, head, colour } of this.chosen) {
      for (const tile of tiles.filter((each) => each.layer === layer && (head === "mean" || each.head === head))) {
        yield { x: tile.x - 1.5, y: tile.y - 1.5, side: size + 3, colour };
      }
    }
  }

  /** In the top right corner of each head that is off, clear of its number and of a diagonal. */
  badges() {
    const { tiles, size } = this.placed;
    const radius = clamp(size / 5, 6, 12);
    return tiles.filter(({ index }) => this.off.has(index)).map(({ x, y }) => ({ x: x + size - radius, y: y + radius, radius }));
  }

  /** The frames are elements over the canvas, so that choosing a head doesn't draw every tile again. */
  draw(chosen) {
    this.chosen = chosen;
    const look = [this.pane.clientWidth, this.pane.clientHeight, getComputedStyle(this.canvas).color, window.devicePixelRatio].join();
    const isNew = look !== this.look;
    if (isNew) this.drawTiles();
    if (isNew && this.scrolls && !this.scores) this.reveal([...this.frames()][0]);
    this.look = look;
    const frames = [...this.frames()].map(({ x, y, side, colour }) => {
      const frame = make("i");
      frame.style.cssText = `left: ${x - 2}px; top: ${y - 2}px; width: ${side + 4}px; height: ${side + 4}px; color: ${colour}`;
      return frame;
    });
    this.marks.replaceChildren(...frames);
  }

  drawTiles() {
    this.placed = this.layout();
    const { tiles, labels, size, width, height, type } = this.placed;
    const context = prepareCanvas(this.canvas, width, height);
    const [rows, columns] = this.bulk.thumbnail;
    const { color, fontFamily } = getComputedStyle(this.canvas);
    // Smoothing blurs when enlarging, and its absence drops cells when shrinking.
    context.imageSmoothingEnabled = Math.max(rows, columns) > size * window.devicePixelRatio;
    Object.assign(context, { textAlign: "center", font: `${size < 36 ? 11 : 13}px ${fontFamily}` });
    for (const { index, layer, head, x, y } of tiles) {
      if (!this.coloured) {
        context.drawImage(this.atlas, head * columns, layer * rows, columns, rows, x, y, size, size);
        continue;
      }
      const [fill, number, ink] = this.scoreLook(index);
      context.fillStyle = fill;
      context.fillRect(x, y, size, size);
      context.fillStyle = ink;
      if (size >= 24) context.fillText(number, x + size / 2, y + size / 2 + 4);
    }
    for (const badge of this.badges()) drawOffBadge(context, badge);
    Object.assign(context, { fillStyle: color, font: `${type}px ${fontFamily}` });
    for (const [text, x, y, upright] of labels) {
      context.save();
      context.translate(x, y);
      context.rotate(upright ? -Math.PI / 2 : 0);
      context.fillText(text, 0, 0);
      context.restore();
    }
  }

  toSvg() {
    const { tiles, labels, size, width, height, type } = this.placed;
    const [rows, columns] = this.bulk.thumbnail;
    const middle = { "text-anchor": "middle" };
    const parts = tiles.flatMap(({ index, layer, head, x, y }) => {
      const box = { x, y, width: size, height: size };
      if (!this.coloured) {
        return vectorCells(this.atlas.getContext("2d").getImageData(head * columns, layer * rows, columns, rows), box);
      }
      const [fill, number, ink] = this.scoreLook(index);
      const written = caption(number, x + size / 2, y + size / 2 + 4, { ...middle, fill: ink, "font-size": 11 });
      return [shape("rect", { ...box, fill }), ...(size >= 24 ? [written] : [])];
    });
    for (const [text, x, y, upright] of labels) {
      parts.push(caption(text, x, y, { ...middle, "font-size": type, transform: `rotate(${upright ? -90 : 0} ${x} ${y})` }));
    }
    for (const { x, y, side, colour } of this.frames()) {
      parts.push(shape("rect", { x, y, width: side, height: side, fill: "none", stroke: colour, "stroke-width": 4 }));
    }
    parts.push(...this.badges().map(offBadge));
    if (this.off.size) parts.push(offBadge({ x: 14, y: height + 40, radius: 7 }), caption(this.bulk.labels.off, 27, height + 44));
    const { title, ticks } = this.scale();
    const bar = { x: Math.max(textWidth(title, 13), 100) + 50, y: height + 12, width: 200, height: 10 };
    const ramp = new ImageData(new Uint8ClampedArray(SHADES.slice(0, 255).flat()), 255);
    parts.push(caption(title, 6, height + 22), vectorCells(ramp, bar));
    ticks.forEach((tick, at) => parts.push(caption(tick, bar.x + (200 * at) / (ticks.length - 1), height + 38, middle)));
    return picture(Math.max(width + 6, bar.x + 250), height + 52, parts);
  }

  tileAt({ offsetX, offsetY }) {
    const { tiles, size } = this.placed;
    const within = (offset, start) => offset >= start - GRID_GAP / 2 && offset < start + size + GRID_GAP / 2;
    return tiles.find(({ x, y }) => within(offsetX, x) && within(offsetY, y));
  }

  /** Move the selection for an arrow key. Returns whether the key was one. */
  step(key) {
    if (!(key in ARROWS)) return false;
    const { tiles, columns } = this.placed;
    const [{ layer, head }] = this.chosen;
    const slot = tiles.findIndex((tile) => tile.layer === layer && (head === "mean" || tile.head === head));
    const row = clamp(Math.floor(slot / columns) + ARROWS[key][0], 0, Math.ceil(tiles.length / columns) - 1);
    const next = tiles[row * columns + clamp((slot % columns) + ARROWS[key][1], 0, columns - 1)] ?? tiles[slot];
    this.onPick(next.layer, next.head, null);
    this.reveal(next);
    return true;
  }

  reveal({ x, y }) {
    const { pane } = this;
    pane.scrollTop = clamp(pane.scrollTop, y + this.placed.size + 32 - pane.clientHeight, y - 40);
    pane.scrollLeft = clamp(pane.scrollLeft, x + this.placed.size + 32 - pane.clientWidth, x - 40);
  }
}

/** A row for each layer, and a column for each head. */
function table(rows, columns, { across, down, type }) {
  const fitting = down / rows - GRID_GAP;
  const size = Math.min(across / columns - GRID_GAP, fitting < SMALLEST_TILE ? SCROLLED_TILE : fitting, LARGEST_TILE * type);
  return { columns, size: Math.max(Math.floor(size), SMALLEST_TILE) };
}

/** Labelled tiles in reading order: the largest that all fit, or else the smallest that have room for a label. */
function flow(count, { across, down, under, type }) {
  const most = Math.max(Math.floor(across / (NARROWEST_LABELLED * type + GRID_GAP)), 1);
  const sizeOf = (columns) => Math.floor(Math.min(across / columns - GRID_GAP, LARGEST_TILE * type));
  let columns = 1;
  while (columns < most && Math.ceil(count / columns) * (sizeOf(columns) + GRID_GAP + under) > down) columns++;
  return { columns, size: sizeOf(columns) };
}

/** @param {Bulk} bulk */
function atlasOf({ layers, heads, thumbnail: [rows, columns], arrays: { thumbnails } }) {
  const width = heads * columns;
  const image = new ImageData(width, layers * rows);
  const pixels = new Uint32Array(image.data.buffer);
  const palette = new Uint32Array(new Uint8Array(SHADES.flat()).buffer);
  for (let index = 0, read = 0; index < layers * heads; index++) {
    const corner = Math.floor(index / heads) * rows * width + (index % heads) * columns;
    for (let y = 0; y < rows; y++) {
      for (let x = 0; x < columns; x++) pixels[corner + y * width + x] = palette[thumbnails[read++]];
    }
  }
  const canvas = make("canvas", { width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
