// Receives every head in full, and leaves it for live.js, which is a separate component.

import { unpack } from "../../viz/web/data.js";

export default function ({ data }) {
  window.headscopeDetail = unpack(data);
  window.dispatchEvent(new Event("headscope-detail"));
}
