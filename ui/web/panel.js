// A panel as a Streamlit component.

import { Panel } from "../../viz/web/panel.js";

// Streamlit calls this again when the data or the theme changes.
export default function ({ parentElement, data, setTriggerValue }) {
  const panel = (parentElement.headscope ??= new Panel(parentElement));
  const ink = getComputedStyle(parentElement).getPropertyValue("--st-text-color");
  panel.show(new TextDecoder().decode(data), ink, (value) => setTriggerValue("pick", value));
  return () => parentElement.isConnected || panel.close();
}
