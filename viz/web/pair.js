// A pair of tokens: choosing one by two clicks, a head's strongest one, and the heads that link one.

import { valueOf } from "./data.js";

/** @import { Bulk, Focus, LinkingHead, Tick } from "./types.js" */
/** @typedef {{ query: number | null, key: number | null }} Pair a row and a column */

/** Whether a token's row is also its column, so that the sentence is written once. @param {Bulk} bulk */
export function sharesTicks({ site, queries, keys }) {
  return site !== "cross" && queries.length === keys.length && queries.every((tick, at) => tick.start === keys[at].start);
}

/**
 * The pins after a click in the sentence. A second click on a lone pin lets it go, and a third click starts anew.
 * @param {Bulk} bulk @param {Pair} pins @returns {Pair}
 */
export function pinsAfterClick(bulk, pins, side, at) {
  const none = { query: null, key: null };
  if ((pins.query === null) === (pins.key === null)) return { ...none, [side]: at };
  if (!sharesTicks(bulk)) return { ...pins, [side]: pins[side] === at ? null : at };
  if (at === (pins.query ?? pins.key)) return none;
  const query = pins.query ?? at;
  const key = pins.key ?? at;
  return bulk.causal && key > query ? { query: key, key: query } : { query, key };
}

/** @param {Tick} tick */
export function isWord(tick) {
  return !tick.special && /[\p{L}\p{N}]/u.test(tick.label);
}

/** Where each token's word starts. @param {Tick[]} ticks */
function wordStarts(ticks) {
  let start = 0;
  return ticks.map((tick) => (start = tick.continues ? start : tick.start));
}

/**
 * As `strongest_link` in analysis/heads.py, for a head that the server hasn't been asked about. Null with no two words.
 * @param {Bulk} bulk @returns {Pair | null}
 */
export function strongestLink({ queries, keys, causal, site }, values) {
  const columns = keys.map((_, key) => key).filter((key) => isWord(keys[key]) && !(causal && key === 0));
  const [queryWords, keyWords] = [queries, keys].map(wordStarts);
  let link = null;
  let strongest = -Infinity;
  queries.forEach((tick, query) => {
    for (const key of isWord(tick) ? columns : []) {
      const value = values[query * keys.length + key];
      const isOneWord = site !== "cross" && (key === query || keyWords[key] === queryWords[query]);
      if (value <= strongest || isOneWord) continue;
      strongest = value;
      link = { query, key };
    }
  });
  return link;
}

/**
 * The heads that can see across a pair, strongest first. Null until the server has sent enough to tell.
 * @param {Bulk} bulk @param {Focus} focus @param {Pair} pair @returns {LinkingHead[] | null}
 */
export function linkingHeads(bulk, { linking }, { query, key }) {
  if (linking?.query === query && linking.key === key) return linking.heads;
  if (!bulk.arrays.exact && !bulk.arrays.codes) return null;
  /** @type {LinkingHead[]} */
  const heads = Array.from({ length: bulk.layers * bulk.heads }, (_, index) => [
    Math.floor(index / bulk.heads),
    index % bulk.heads,
    valueOf(bulk, index, query, key),
  ]);
  return heads.filter(([, , value]) => value > -Infinity).sort((a, b) => b[2] - a[2]);
}
