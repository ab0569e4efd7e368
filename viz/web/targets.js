// Picking a head in a chart, by pointer or keyboard. Plotly's own clicks need a hover first, and miss a short bar.

import { clamp, filled, make } from "./dom.js";
import { headName, requestHead } from "./heads.js";

/** @import { HeadPlaces, Labels } from "./types.js" */

const POINT_RADIUS = 11;
const POINT_REACH = 24; // a finger's width
const CURSOR_STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class HeadTargets {
  /** @type {HeadPlaces | undefined} */
  places;

  constructor(plot) {
    this.plot = plot;
    this.current = 0;
    this.status = make("span", { role: "status" });
    this.cursor = make("div", { class: "hs-cursor" });
    plot.addEventListener("pointerdown", (event) => (this.byTouch = event.pointerType === "touch"), true);
    plot.addEventListener("click", (event) => this.click(event));
    plot.addEventListener("keydown", (event) => this.press(event));
    plot.addEventListener("pointermove", () => plot.classList.toggle("hs-picked", false));
    plot.addEventListener("focus", () => this.showCursor());
  }

  /** Call this after each drawing. @param {HeadPlaces | undefined} places @param {Labels} labels */
  show(places, labels) {
    const { plot } = this;
    if (!places && !this.places) return;
    const current = this.places?.chosen === places?.chosen ? this.current : places?.chosen;
    this.places = places;
    this.labels = labels;
    plot.classList.toggle("hs-heads", Boolean(places));
    plot.role = places ? "application" : "group";
    plot.ariaDescription = places ? labels.chartKeys : null;
    if (!places) return plot.removeAttribute("tabindex");
    this.current = clamp(current ?? 0, 0, places.heads.length - 1);
    plot.tabIndex = 0;
    for (const button of plot.querySelectorAll(".modebar-btn")) button.tabIndex = -1; // zooming needs a pointer anyway
    if (!this.cursor.isConnected) plot.append(this.cursor, make("div", { class: "hs-cursor-label" }, this.status));
    if (document.activeElement === plot) this.showCursor();
  }

  /** Plotly has no public way to ask for its decoded numbers, or for where its axes lie. */
  get drawn() {
    const { xaxis, yaxis } = this.plot._fullLayout;
    const pixels = (axis) => (value) => axis._offset + axis.l2p(value);
    return { trace: this.plot._fullData[0], across: pixels(xaxis), down: pixels(yaxis) };
  }

  /** A head's middle and its reach each way, in the plot's pixels, and its numbers. */
  target(at) {
    const { trace, across, down } = this.drawn;
    if (this.places.shape === "points") {
      const values = [trace.x[at], trace.y[at]];
      return { x: across(values[0]), y: down(values[1]), dx: POINT_RADIUS, dy: POINT_RADIUS, values };
    }
    const dy = Math.abs(down(0.5) - down(0));
    if (this.places.shape === "rows") {
      const half = this.plot.layout.width / 2;
      return { x: half, y: down(at), dx: half, dy, values: [trace.x[at]] };
    }
    const row = Math.floor(at / trace.x.length);
    const column = at % trace.x.length;
    return { x: across(column), y: down(row), dx: across(0.5) - across(0), dy, values: [trace.z[row][column]] };
  }

  targetAt(x, y) {
    const distances = this.places.heads.map((_, at) => {
      const target = this.target(at);
      if (this.places.shape === "points") return Math.hypot(x - target.x, y - target.y) / POINT_REACH;
      return Math.max(Math.abs(x - target.x) / target.dx, Math.abs(y - target.y) / target.dy);
    });
    return distances.indexOf(Math.min(...distances.filter((distance) => distance <= 1)));
  }

  click(event) {
    // Plotly makes up a click whenever a finger lifts, even after a scroll.
    if (!this.places || (this.byTouch && !event.isTrusted) || event.target.closest(".modebar")) return;
    const { left, top } = this.plot.getBoundingClientRect();
    const at = this.targetAt(event.clientX - left, event.clientY - top);
    if (at >= 0) this.pick(at, { x: event.clientX, y: event.clientY });
  }

  pick(at, point) {
    this.current = at;
    this.plot.classList.add("hs-picked");
    const head = this.places.heads[at];
    requestHead(this.plot, { head, name: headName(head, this.labels), point });
  }

  press(event) {
    if (!this.places || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") {
      const { left, right, bottom } = this.cursor.getBoundingClientRect();
      this.pick(this.current, { x: (left + right) / 2, y: bottom });
    } else if (event.key in CURSOR_STEPS) this.current = this.neighbour(CURSOR_STEPS[event.key]);
    else if (event.key === "Home") this.current = 0;
    else if (event.key === "End") this.current = this.places.heads.length - 1;
    else return;
    event.preventDefault();
    this.showCursor();
    this.cursor.scrollIntoView({ block: "nearest" });
  }

  /** Points are taken in their order along the arrow's axis, so that each can be reached. */
  neighbour([across, down]) {
    const { shape, heads } = this.places;
    const { trace } = this.drawn;
    const last = heads.length - 1;
    if (shape === "rows") return clamp(this.current + across + down, 0, last);
    if (shape === "points") {
      const values = across ? trace.x : trace.y;
      const order = heads.map((_, at) => at).sort((a, b) => (values[a] || 0) - (values[b] || 0));
      return order[clamp(order.indexOf(this.current) + across - down, 0, last)];
    }
    const width = trace.x.length;
    const row = clamp(Math.floor(this.current / width) + down, 0, heads.length / width - 1);
    return row * width + clamp((this.current % width) + across, 0, width - 1);
  }

  showCursor() {
    if (!this.places) return;
    const { labels } = this;
    const { x, y, dx, dy, values } = this.target(this.current);
    this.cursor.style.cssText = `left: ${x - dx}px; top: ${y - dy}px; width: ${2 * dx}px; height: ${2 * dy}px`;
    const value = values.map((each) => (Number.isFinite(each) ? Number(each.toPrecision(4)) : labels.noValue)).join(", ");
    const label = this.places.off.includes(this.current) ? labels.offValue : labels.headValue;
    this.status.textContent = filled(label, { head: headName(this.places.heads[this.current], labels), value });
  }
}
