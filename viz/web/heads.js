// Heads as things to click. Whatever names one raises an event, which only the app's page listens for.

import { make } from "./dom.js";

/** @import { Action } from "./types.js" */

/**
 * With no action, the head is chosen and its menu opens at `point`.
 * @typedef {{ head: string, action?: string, point?: { x: number, y: number } }} HeadRequest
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

export function headLink(head) {
  return make("button", { type: "button", class: "hs-head", "data-head": head }, head);
}

/** Text and links. A name is left alone within a longer number, after a sign, and after another site's name. */
export function withHeadLinks(text, heads) {
  if (!heads.length) return [text];
  const pieces = text.split(/(?<![\w.+−-])((?:(?:cross|decoder) )?\d+\.\d+)(?![\w%]|\.\d)/);
  return pieces.map((piece, at) => (at % 2 && heads.includes(piece) ? headLink(piece) : piece));
}
