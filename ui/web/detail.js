// Receives every head in full and hands it to explorer.js, a separate component that may be mounted before or after.

import { unpack } from "../../viz/web/data.js";

/** @import { Detail, Mount } from "../../viz/web/types.js" */

/** @param {Mount<Uint8Array>} mount */
export default function ({ data }) {
  /** @type {Detail} */
  const detail = unpack(data);
  const offer = () => window.dispatchEvent(new CustomEvent("headscope-detail", { detail }));
  window.addEventListener("headscope-wants-detail", offer);
  offer();
  return () => window.removeEventListener("headscope-wants-detail", offer);
}
