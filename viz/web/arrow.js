// An arrow over the sentence, from the word that looks to the word that it looks at.

import { shape } from "./save.js";

const ARROW_HEAD = 0.3; // in ems, as is the next
const ARROW_RISE = 0.5;

export class Arrow {
  constructor() {
    this.path = shape("path");
    this.element = shape("svg", { class: "arrow", "aria-hidden": true }, this.path);
  }

  join(from, to) {
    this.ends = { from, to };
    this.draw();
    if (document.fonts.status === "loading") document.fonts.ready.then(() => this.draw()); // the words will move
  }

  /** It is left out unless both words are on the first line, since it would cross other words. */
  draw() {
    const { from, to } = this.ends;
    const type = from && parseFloat(getComputedStyle(from.parentElement).fontSize);
    if (!from || from === to || Math.max(from.offsetTop, to.offsetTop) > 1.5 * type) return this.path.removeAttribute("d");
    const [start, end] = [from, to].map((word) => word.offsetLeft + word.offsetWidth / 2);
    const foot = Math.min(from.offsetTop, to.offsetTop) - 1;
    const top = foot - ARROW_RISE * type;
    const bend = Math.sign(end - start) * Math.min(ARROW_RISE * type, Math.abs(end - start) / 2);
    const head = ARROW_HEAD * type;
    const line = `M${start} ${foot}Q${start} ${top} ${start + bend} ${top}H${end - bend}Q${end} ${top} ${end} ${foot}`;
    this.path.setAttribute("d", `${line}m${-0.8 * head} ${-head}l${0.8 * head} ${head}l${0.8 * head} ${-head}`);
  }

  set hidden(hidden) {
    this.element.classList.toggle("away", hidden);
  }
}
