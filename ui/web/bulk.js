// Receives every head's data and leaves it for focus.js, which is a separate component.

import { unpack } from "../../viz/web/data.js";

const DIGEST_BYTES = 32;

export default function ({ data }) {
  const digest = new TextDecoder().decode(data.subarray(0, DIGEST_BYTES)).trim();
  if (window.headscopeBulk?.digest === digest) return;
  window.headscopeBulk = { ...unpack(data.subarray(DIGEST_BYTES)), digest };
  window.dispatchEvent(new Event("headscope-bulk"));
}
