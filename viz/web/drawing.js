// Shows an SVG that viz/svg.py made, and reports clicks on its parts.

import { make } from "./dom.js";

/** @import { PanelData } from "./types.js" */

export class Drawing {
  constructor(parent, onPick) {
    const pick = (event) => {
      const part = event.target.closest("[data-pick]");
      if (!part || (event.type === "keydown" && !["Enter", " "].includes(event.key))) return;
      event.preventDefault();
      onPick(part.dataset.pick);
    };
    this.scroller = make("div", { class: "hs-drawing", click: pick, keydown: pick });
    parent.append(this.scroller);
  }

  /** @param {PanelData} panel */
  show(panel) {
    this.original = new DOMParser().parseFromString(panel.svg, "image/svg+xml").documentElement;
    const svg = document.importNode(this.original, true);
    const focused = this.scroller.querySelector(":focus")?.getAttribute("data-pick");
    svg.style.setProperty("--width", `${svg.getAttribute("width")}px`);
    this.scroller.replaceChildren(svg);
    const parts = /** @type {SVGElement[]} */ ([...svg.querySelectorAll("[data-pick]")]);
    parts.find((part) => part.dataset.pick === focused)?.focus({ preventScroll: true });
    const chosen = svg.querySelector("[data-chosen]")?.getBoundingClientRect();
    const frame = this.scroller.getBoundingClientRect();
    if (chosen) this.scroller.scrollLeft += (chosen.left + chosen.right - frame.left - frame.right) / 2;
  }

  toSvg() {
    return this.original.cloneNode(true);
  }

  close() {}
}
