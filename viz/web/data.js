// Reads what viz/payload.py packs.

/** @import { Bulk, Focus, Labels, Tick } from "./types.js" */

const ARRAY_TYPES = { uint8: Uint8Array, uint16: Uint16Array, float32: Float32Array };
const MASKED_CODE = 65535;
const LONGEST_LABEL = 32;

export function unpack(given) {
  const bytes = given.byteOffset % 4 ? new Uint8Array(given) : given;
  const length = new DataView(bytes.buffer, bytes.byteOffset).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(bytes.subarray(4, 4 + length)));
  for (const [name, [type, offset, count]] of Object.entries(header.arrays)) {
    header.arrays[name] = new ARRAY_TYPES[type](bytes.buffer, bytes.byteOffset + 4 + length + offset, count);
  }
  return { ...header, byteLength: 4 + length + header.arrayBytes };
}

/** One cell of the head at `index`, once the detail has come. @param {Bulk} bulk */
export function valueOf({ arrays: { exact, codes, low, high }, queries, keys }, index, query, key) {
  const at = (index * queries.length + query) * keys.length + key;
  if (exact) return exact[at];
  return codes[at] === MASKED_CODE ? -Infinity : low[index] + (codes[at] * (high[index] - low[index])) / (MASKED_CODE - 1);
}

/** @param {Bulk} bulk @param {Focus} focus @returns {Float32Array | null} */
function valuesOf(bulk, focus, layer, head) {
  const sent = focus.arrays[`${layer}.${head}`];
  if (sent) return sent;
  const { exact, codes, low, high } = bulk.arrays;
  const size = bulk.queries.length * bulk.keys.length;
  if (!exact && !codes) return null;
  if (head === "mean") {
    const mean = new Float32Array(size);
    for (let each = 0; each < bulk.heads; each++) {
      valuesOf(bulk, focus, layer, each).forEach((value, at) => (mean[at] += value / bulk.heads));
    }
    return mean;
  }
  const index = layer * bulk.heads + head;
  if (exact) return exact.subarray(index * size, (index + 1) * size);
  const step = (high[index] - low[index]) / (MASKED_CODE - 1);
  const values = new Float32Array(size);
  for (let at = 0; at < size; at++) {
    const code = codes[index * size + at];
    values[at] = code === MASKED_CODE ? -Infinity : low[index] + code * step;
  }
  return values;
}

/**
 * One head, or with head "mean" a layer's. Null until the server has sent it. Masked cells are -Infinity.
 * @param {Bulk} bulk @param {Focus} focus
 */
export function matrixOf(bulk, focus, layer, head) {
  const values = valuesOf(bulk, focus, layer, head);
  if (!values) return null;
  let [low, high] = [Infinity, -Infinity];
  for (const value of bulk.isShare ? [] : values) {
    if (value > high) high = value;
    if (value < low && value > -Infinity) low = value;
  }
  const strengths = {
    scores: (value) => (value === -Infinity ? 0 : ((value - low) / (high - low || 1)) ** 3),
    norms: (value) => Math.max(value, 0) / (high || 1),
  };
  const at = (query, key) => values[query * bulk.keys.length + key];
  return {
    values,
    at,
    between: (token, other) => (token.side === "query" ? at(token.at, other) : at(other, token.at)),
    strength: strengths[bulk.reading] ?? ((value) => Math.min(Math.max(value, 0), 1)),
  };
}

/** @param {number} value @param {Labels} labels */
export function formatValue(value, labels) {
  return value === -Infinity ? labels.masked : value.toFixed(4);
}

/** A passage can be a page long. */
export function briefLabel(label) {
  const letters = [...label];
  return letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : label;
}

/** @param {Tick} tick */
export function tickLabel(tick) {
  const name = tick.continues ? `·${tick.label}` : briefLabel(tick.label) + tick.doubt;
  return tick.writes ? `${name} → ${tick.writes}` : name;
}

/** @param {Tick[]} ticks */
export function tickAt(ticks, token) {
  const at = token === null ? -1 : ticks.findIndex((tick) => tick.start <= token && token < tick.end);
  return at < 0 ? null : at;
}
