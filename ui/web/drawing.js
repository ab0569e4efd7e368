// Shows an SVG that viz/svg.py made, and reports clicks on its parts.

import { make } from "../../viz/web/dom.js";
import { saveButtons } from "../../viz/web/save.js";

const SMALLEST_SCALE = 0.62; // below this, scrolling reads better than shrinking
const LARGEST_SCALE = 1.2;

export default function ({ parentElement, data, setTriggerValue }) {
  const svg = new DOMParser().parseFromString(data.svg, "image/svg+xml").documentElement;
  const original = svg.cloneNode(true);
  const width = Number(svg.getAttribute("width"));
  svg.style.cssText = `min-width: ${width * SMALLEST_SCALE}px; max-width: calc(${width * LARGEST_SCALE}px * var(--hs-zoom, 1))`;

  const pick = (event) => {
    const part = event.target.closest("[data-pick]");
    if (!part || (event.type === "keydown" && !["Enter", " "].includes(event.key))) return;
    event.preventDefault();
    setTriggerValue("pick", part.dataset.pick);
  };
  const old = parentElement.querySelector("figure");
  const focused = parentElement.activeElement?.dataset.pick;
  const scrolled = old?.querySelector(".scroll").scrollLeft ?? 0;
  const scroller = make("div", { class: "scroll", click: pick, keydown: pick }, svg);
  const save = saveButtons(data.title, () => [original.cloneNode(true), data.title]);
  const bar = make("div", { class: "toolbar" }, make("strong", {}, data.title), save);
  old?.remove();
  parentElement.append(make("figure", {}, bar, scroller, make("figcaption", {}, data.reading)));
  scroller.scrollLeft = scrolled;
  [...svg.querySelectorAll("[data-pick]")].find((part) => part.dataset.pick === focused)?.focus({ preventScroll: true });
}
