// The keyboard in Streamlit's popovers. Each is drawn at the very end of the page, and leaves the focus on its button.

import { tabStops } from "./focus.js";
import { whenThere } from "./waiting.js";

let popoverParts;
let popoverWatcher;

/** A selector for the nearest element with a key, which finds it again after Streamlit has rebuilt it. */
function keySelector(element) {
  const key = element.closest("[class*=st-key-]")?.className.match(/st-key-\S+/)[0];
  return key && `.${CSS.escape(key)}`;
}

/** Tab goes round within the popover. */
function keepTabInside(event) {
  if (event.key !== "Tab" || !event.currentTarget.contains(event.target)) return;
  const stops = tabStops(event.currentTarget);
  const edges = event.shiftKey ? [stops[0], event.currentTarget] : [stops.at(-1)];
  if (stops.length && !edges.includes(event.target)) return;
  event.preventDefault();
  stops.at(event.shiftKey ? -1 : 0)?.focus();
}

/** A choice may rebuild the control that has the focus, or the whole popover. */
function holdFocus(popover, buttonPlace) {
  let controlPlace;
  popover.addEventListener("focusin", ({ target }) => (controlPlace = keySelector(target)));
  popoverWatcher?.disconnect();
  popoverWatcher = new MutationObserver(() => {
    if (!popover.isConnected) popoverWatcher.disconnect();
    if (document.activeElement !== document.body) return;
    const place = popover.isConnected ? popover.querySelector(controlPlace) : document.querySelector(buttonPlace);
    ((place && tabStops(place)[0]) ?? popover).focus({ preventScroll: true });
  });
  popoverWatcher.observe(popover.parentElement, { childList: true, subtree: true });
}

/** The popover itself takes the focus: its controls come only with the rerun, and a text box would raise a phone's keyboard. */
async function enterPopover({ target }) {
  const button = target.closest?.(popoverParts.menu_button);
  if (!button || button.ariaExpanded === "true") return;
  const others = [...document.querySelectorAll(popoverParts.open_menu)];
  const popover = await whenThere(() => [...document.querySelectorAll(popoverParts.open_menu)].find((each) => !others.includes(each)));
  if (!popover) return;
  popover.tabIndex = -1;
  popover.addEventListener("keydown", keepTabInside);
  holdFocus(popover, keySelector(button));
  popover.focus({ preventScroll: true });
}

export function guidePopovers(selectors) {
  popoverParts = selectors;
  window.addEventListener("click", enterPopover, true);
}
