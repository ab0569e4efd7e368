// Heads as things to click. Whatever names one raises an event, which only the app's page listens for.

import { filled, make } from "./dom.js";

/** @import { Action, Bulk, Labels } from "./types.js" */

/**
 * With no action, the head is chosen and its menu opens at `point`, under its `name`.
 * @typedef {{ head: string, name?: string, action?: string, point?: { x: number, y: number } }} HeadRequest
 */

export const HEAD_EVENT = "headscope-head";
export const OFF_SIGN = "✕";

/** @param {Element} source @param {HeadRequest} detail */
export function requestHead(source, detail) {
  source.dispatchEvent(new CustomEvent(HEAD_EVENT, { detail, bubbles: true, composed: true }));
}

/** @param {Action[]} actions @param {Action} switchOn @param {boolean} isOff */
export function actionsFor(actions, switchOn, isOff) {
  return actions.map((action) => (isOff && action[0] === "off" ? switchOn : action));
}

/** A head as links and the server write it, in every language. @param {Bulk} bulk */
export function headId({ site }, layer, head) {
  return site === "self" ? `${layer}.${head}` : `${site} ${layer}.${head}`;
}

/** A head as the reader sees it. @param {string} id @param {Labels} labels */
export function headName(id, labels) {
  const [site, number] = id.split(" ");
  return number ? filled(site === "cross" ? labels.crossName : labels.decoderName, { number }) : id;
}

/** @param {string} head @param {Labels} labels */
export function headLink(head, labels) {
  return make("button", { type: "button", class: "hs-head", "data-head": head }, headName(head, labels));
}

/**
 * Text and links. A name is left alone within a longer number, after a sign, and after another site's name.
 * @param {string} text @param {string[]} heads @param {Labels} labels
 */
export function withHeadLinks(text, heads, labels) {
  if (!heads.length) return [text];
  const pattern = (name) => name.split("{number}").map((words) => words.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")).join("\\d+\\.\\d+");
  const names = [labels.crossName, labels.decoderName, "{number}"].map(pattern).join("|");
  const ids = new Map(heads.map((head) => [headName(head, labels), head]));
  const pieces = text.split(new RegExp(`(?<![\\w.+−-])(${names})(?![\\w%]|\\.\\d)`));
  return pieces.map((piece, at) => (at % 2 && ids.has(piece) ? headLink(ids.get(piece), labels) : piece));
}
