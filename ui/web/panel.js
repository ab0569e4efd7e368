// A panel as a Streamlit component.

import { Panel } from "../../viz/web/panel.js";

/** @import { Mount } from "../../viz/web/types.js" */

/** Streamlit calls this again when the data or the theme changes. @param {Mount<Uint8Array>} mount */
export default function ({ parentElement, data, setTriggerValue }) {
  const panel = (parentElement.headscope ??= new Panel(parentElement, { linksHeads: true }));
  const ink = getComputedStyle(parentElement).getPropertyValue("--st-text-color");
  panel.show(new TextDecoder().decode(data), ink, (value) => setTriggerValue("pick", value));
  return () => parentElement.isConnected || panel.close();
}
