// A lesson's slides with no server. The address ends in the slide's number, so a reload keeps the place.

import { make } from "./dom.js";
import { Panel } from "./panel.js";
import { mountExplorer } from "./standalone.js";

/** @import { Deck, SlidePanel } from "./types.js" */

const SLIDE_KEYS = { ArrowRight: 1, PageDown: 1, " ": 1, ArrowLeft: -1, PageUp: -1, Home: -Infinity, End: Infinity };

/** @param {Deck} deck */
export function showSlides({ title, buttons, slides, explorerStyle }) {
  let shown;
  let panels = [];
  const heading = make("strong");
  const [back, next] = buttons.map((label, at) => make("button", { click: () => move(at ? 1 : -1) }, label));
  const words = make("div", { "aria-live": "polite" });
  const stage = make("main");
  document.body.append(make("header", { class: "hs-card" }, make("nav", {}, heading, back, next), words), stage);

  function move(by) {
    location.hash = String(Math.min(Math.max(shown + by, 0), slides.length - 1) + 1);
  }

  /** @param {SlidePanel} slidePanel */
  function drawPanel({ size, explorer, equation, json }) {
    const place = stage.appendChild(make("section", { class: explorer ? "explorer-host" : size }));
    if (explorer) return void mountExplorer(place, explorerStyle, explorer);
    if (equation) place.append(new DOMParser().parseFromString(equation, "text/html").querySelector("math"));
    const panel = new Panel(place);
    panel.show(json, getComputedStyle(place).color, () => {});
    return panel;
  }

  function draw() {
    shown = Math.min(Math.max(parseInt(location.hash.slice(1)) || 1, 1), slides.length) - 1;
    const slide = slides[shown];
    heading.textContent = `${title} · ${shown + 1}/${slides.length}`;
    [back.disabled, next.disabled] = [shown === 0, shown === slides.length - 1];
    const line = (style, parts) => make("p", { class: style }, parts.join(" "));
    words.replaceChildren(line("hs-say", [slide.say]), line("hs-caption", slide.about), line("hs-changed", slide.changed));
    panels.forEach((panel) => panel?.close());
    stage.replaceChildren();
    stage.classList.toggle("stacked", slide.panels.some((each) => each.size === "strip" || each.json?.includes('"worksheet"')));
    panels = slide.panels.map(drawPanel);
  }

  function press(event) {
    const onButton = event.key === " " && event.composedPath()[0].matches?.("button");
    if (!(event.key in SLIDE_KEYS) || onButton || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    move(SLIDE_KEYS[event.key]);
  }

  window.addEventListener("keydown", press, true);
  window.addEventListener("hashchange", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  draw();
}
