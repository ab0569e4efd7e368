// One side's tokens, as real buttons. Only the rows in view exist, so a long text costs no more than a short one.

import { withAlpha } from "./colour.js";
import { formatValue, tickLabel } from "./data.js";
import { letterCount, make, tint } from "./dom.js";

/** @import { Labels, Tick } from "./types.js" */

const SHORT_LABEL = 6;

export class Column {
  /** `onStep` is asked to bring a row into view before the keyboard moves to it. */
  constructor(side, { onHover, onPin, onStep }) {
    this.side = side;
    this.rows = new Map();
    const place = (event) => Number(event.target.closest(".token")?.dataset.at ?? NaN);
    const hover = (event) => place(event) >= 0 && onHover({ side, at: place(event) });
    this.element = make("div", {
      class: `column ${side}`,
      mouseover: hover,
      focusin: (event) => event.target.matches(":focus-visible") && hover(event),
      mouseleave: () => onHover(null),
      focusout: () => this.arranging || onHover(null),
      click: (event) => place(event) >= 0 && onPin(side, place(event)),
      keydown: (event) => {
        const at = place(event);
        const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: this.ticks.length - 1 }[event.key];
        if (next === undefined) return;
        event.preventDefault();
        if (!this.ticks[next]) return;
        onStep(next);
        this.rows.get(next).focus({ preventScroll: true });
        this.rows.get(next).scrollIntoView({ block: "nearest" });
      },
    });
  }

  /** @param {Tick[]} ticks @param {Labels} labels */
  show(ticks, labels) {
    this.labels = labels;
    this.ticks = ticks;
    this.paired = ticks.some((tick) => tick.part);
    this.keep(0, -1);
  }

  /** Have exactly the rows from `first` to `last`. Those that stay are not moved, so they keep the focus. */
  keep(first, last) {
    this.arranging = true; // removing the focused row must not start another drawing inside this one
    for (const [at, row] of this.rows) {
      if (at >= first && at <= last) continue;
      row.remove();
      this.rows.delete(at);
    }
    this.arranging = false;
    this.element.style.paddingTop = `calc(${first} * var(--row))`;
    for (let at = Math.min(last, this.ticks.length - 1); at >= first; at--) {
      if (!this.rows.has(at)) this.rows.set(at, this.element.insertBefore(this.row(at), this.rows.get(at + 1) ?? null));
    }
  }

  row(at) {
    const tick = this.ticks[at];
    const attributes = { class: tick.special ? "token special" : "token", "data-at": at, tabindex: -1 };
    if (this.paired) attributes["data-part"] = "AB"[tick.part];
    if (tick.role) attributes["data-part"] = tick.role;
    const name = make("span", { class: letterCount(tickLabel(tick)) > SHORT_LABEL ? "name long" : "name", title: tickLabel(tick), dir: "auto" }, tickLabel(tick));
    return make("button", attributes, name, make("span", { class: "value" }, ""));
  }

  /** Number and tint each row by `head`, if the followed token is on the other side. Tab stops at row `entry`. */
  draw(head, followed, pinned, entry) {
    const numbered = head && followed && followed.side !== this.side;
    for (const [at, row] of this.rows) {
      const value = numbered ? head.between(followed, at) : null;
      const [number, text] = [row.lastChild.firstChild, numbered ? formatValue(value, this.labels) : ""];
      if (number.data !== text) number.data = text;
      tint(row, numbered ? withAlpha(head.colour, 0.55 * head.strength(value)) : "");
      row.classList.toggle("followed", followed?.side === this.side && followed.at === at);
      if (row.ariaPressed !== String(pinned === at)) row.ariaPressed = pinned === at;
      const tabIndex = at === Math.min(entry, this.ticks.length - 1) ? 0 : -1;
      if (row.tabIndex !== tabIndex) row.tabIndex = tabIndex;
    }
  }
}
