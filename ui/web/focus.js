// Keeping the keyboard's place when Streamlit takes away the button that was pressed.

import { whenThere } from "./waiting.js";

const TAB_STOPS = "a[href], button, input, textarea, select, [tabindex]";

export function tabStops(place) {
  return [...place.querySelectorAll(TAB_STOPS)].filter((each) => each.tabIndex >= 0 && !each.disabled && each.offsetParent);
}

/** The focus goes to what has taken the button's place, or else to the nearest control after it. */
export async function outliveButton({ target, detail }) {
  if (detail || target !== document.activeElement || !target.closest("[class*=st-key-hs]")) return;
  const { pathname } = location;
  const places = [];
  for (let part = target; part.parentElement; part = part.parentElement) places.push([part.parentElement, [...part.parentElement.children].indexOf(part)]);
  await whenThere(() => document.activeElement !== target);
  if (document.activeElement !== document.body || target.isConnected || location.pathname !== pathname) return;
  const next = () => {
    for (const [parent, at] of places.filter(([parent]) => parent.isConnected)) {
      const [stop] = [...parent.children].slice(at).flatMap(tabStops);
      if (stop) return stop;
    }
  };
  const stop = await whenThere(next);
  if (document.activeElement === document.body) stop?.focus({ preventScroll: true });
}
