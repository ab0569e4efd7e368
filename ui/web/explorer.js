// Mounts the explorer in Streamlit, and reports the selection to the server.

import { unpack } from "../../viz/web/data.js";
import { Explorer } from "../../viz/web/explorer.js";

/** @import { Focus, Mount } from "../../viz/web/types.js" */

const SETTLE_MS = 90; // a held arrow key reports only where it stops

function create(parent) {
  /** @type {Record<string, any>} */
  const mounted = { serial: 0 };
  mounted.explorer = new Explorer(parent, (selection) => {
    const serial = (mounted.serial = Date.now());
    clearTimeout(mounted.timer);
    mounted.timer = setTimeout(() => mounted.report("selection", { ...selection, serial }), SETTLE_MS);
  });
  mounted.addDetail = ({ detail: { digest, arrays } }) => {
    if (digest === mounted.digest) mounted.explorer.addDetail(arrays);
  };
  // Arrow keys work without a first click, while the grid is in view and nothing else has the keyboard.
  mounted.press = (event) => {
    const { explorer } = mounted;
    const idle = event.target.matches(explorer.focus.idle) && !document.querySelector(explorer.focus.menu);
    if (idle && explorer.grid.canvas.getBoundingClientRect().top > 0) explorer.press(event);
  };
  return mounted;
}

/** @param {Mount<Uint8Array>} mount */
export default function ({ parentElement, data, setTriggerValue }) {
  const mounted = (parentElement.headscope ??= create(parentElement));
  /** @type {Focus & { byteLength: number }} */
  const focus = unpack(data);
  const isKnown = focus.digest === mounted.digest && focus.language === mounted.language;
  const bulk = isKnown ? mounted.explorer.bulk : unpack(data.subarray(focus.byteLength));
  Object.assign(mounted, { digest: focus.digest, language: focus.language, report: setTriggerValue });
  mounted.explorer.show(bulk, focus, focus.serial < mounted.serial);
  window.addEventListener("headscope-detail", mounted.addDetail);
  window.dispatchEvent(new Event("headscope-wants-detail"));
  window.addEventListener("keydown", mounted.press, true); // before Esc has closed a menu
  return () => {
    if (parentElement.isConnected) return; // Streamlit also cleans up after a call that a newer one overtook
    window.removeEventListener("headscope-detail", mounted.addDetail);
    window.removeEventListener("keydown", mounted.press, true);
  };
}
