// Mounts the explorer in Streamlit, and reports the selection to the server.

import { unpack } from "../../viz/web/data.js";
import { Explorer } from "../../viz/web/explorer.js";

const SETTLE_MS = 90; // a held arrow key reports only where it stops

function create(parent) {
  const mounted = { serial: 0 };
  mounted.explorer = new Explorer(parent, (selection) => {
    const serial = (mounted.serial = Date.now());
    clearTimeout(mounted.timer);
    mounted.timer = setTimeout(() => mounted.report("selection", { ...selection, serial }), SETTLE_MS);
  });
  mounted.update = () => {
    const { explorer, focus, serial } = mounted;
    if (window.headscopeBulk?.digest === focus.digest) explorer.show(window.headscopeBulk, focus, focus.serial < serial);
  };
  // Arrow keys work without a first click, while the grid is in view and nothing else has the keyboard.
  mounted.press = (event) => {
    const { explorer } = mounted;
    const idle = event.target.matches("body, [data-testid=stMain], [data-testid=stApp]");
    if (idle && explorer.bulk && explorer.grid.canvas.getBoundingClientRect().top > 0) explorer.press(event);
  };
  return mounted;
}

export default function ({ parentElement, data, setTriggerValue }) {
  const mounted = (parentElement.headscope ??= create(parentElement));
  Object.assign(mounted, { focus: unpack(data), report: setTriggerValue });
  window.addEventListener("headscope-bulk", mounted.update);
  window.addEventListener("keydown", mounted.press);
  mounted.update();
  return () => {
    window.removeEventListener("headscope-bulk", mounted.update);
    window.removeEventListener("keydown", mounted.press);
  };
}
