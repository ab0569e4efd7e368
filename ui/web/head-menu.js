// The page's one menu for a head. It lies outside Streamlit's elements, so that it outlives the rerun that a choice causes.

import { clamp, make } from "../../viz/web/dom.js";
import { actionsFor } from "../../viz/web/heads.js";

/** @import { HeadMenuData } from "../../viz/web/types.js" */

const MENU_GAP = 8; // from the click, and from the window's edges
const MENU_THEME = ["--st-background-color", "--st-text-color", "--st-font"];

export class HeadMenu {
  /** `onAction` is told the head and the action's id. */
  constructor(onAction) {
    this.onAction = onAction;
    this.element = make("div", { class: "hs-head-menu", role: "menu", keydown: (event) => this.press(event) });
    this.dismiss = (event) => this.element.contains(event.target) || this.close();
  }

  /**
   * `refocus` gives the focus back to what opened it, and `themed` is an element that has Streamlit's colours.
   * @param {HeadMenuData} data
   */
  open(data, head, point, refocus, themed) {
    this.close();
    const site = head.includes(" ") ? head.split(" ")[0] : "self";
    const actions = actionsFor(data.actions[site] ?? [], data.switchOn, data.off.includes(head));
    if (!actions.length) return;
    const { element } = this;
    this.refocus = refocus;
    this.items = actions.map(([action, label]) => {
      const click = () => {
        this.leave();
        this.onAction(head, action);
      };
      return make("button", { role: "menuitem", tabindex: -1, click }, label);
    });
    element.ariaLabel = data.title;
    element.replaceChildren(make("strong", { "aria-hidden": true }, element.ariaLabel), ...this.items);
    const theme = getComputedStyle(themed);
    for (const name of MENU_THEME) element.style.setProperty(name, theme.getPropertyValue(name));
    document.body.append(element);
    element.style.left = `${beside(point.x, element.offsetWidth, document.documentElement.clientWidth)}px`;
    element.style.top = `${beside(point.y, element.offsetHeight, window.innerHeight)}px`;
    this.items[0].focus({ preventScroll: true });
    for (const type of ["pointerdown", "wheel"]) window.addEventListener(type, this.dismiss, { capture: true, passive: true });
  }

  press(event) {
    const at = this.items.indexOf(event.target);
    const next = { ArrowDown: (at + 1) % this.items.length, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next !== undefined) this.items.at(next).focus();
    else if (event.key === "Escape" || event.key === "Tab") this.leave();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  leave() {
    this.close();
    this.refocus();
  }

  close() {
    this.element.remove();
    for (const type of ["pointerdown", "wheel"]) window.removeEventListener(type, this.dismiss, true);
  }
}

/** Where the menu starts along one axis: after the click if it fits there, and else before it. */
function beside(click, size, room) {
  const start = click + size + 2 * MENU_GAP <= room ? click + MENU_GAP : click - size - MENU_GAP;
  return clamp(start, MENU_GAP, room - size - MENU_GAP);
}
