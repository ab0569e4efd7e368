// Translating Streamlit's own words. Only a text node's value changes, which React leaves alone until its own text does.

import { filled } from "../../viz/web/dom.js";

/** @type {Map<Node, { english: string, worded: string }>} */
const swapped = new Map();
/** @type {{ selector: string, rules: [RegExp, string][] }[]} */
let swaps = [];
let swapIsDue = false;
const wordWatcher = new MutationObserver(() => {
  if (!swapIsDue) requestAnimationFrame(swapWords);
  swapIsDue = true;
});

function asPattern(english) {
  const literal = english.replace(/[$()*+.?[\\\]^|]/g, "\\$&");
  return new RegExp(`^${literal.replace(/\{(\w+)\}/g, "(?<$1>.+)")}$`);
}

function swapWords() {
  swapIsDue = false;
  for (const node of swapped.keys()) if (!node.isConnected) swapped.delete(node);
  for (const { selector, rules } of swaps) {
    for (const part of document.querySelectorAll(selector)) {
      const texts = document.createTreeWalker(part, NodeFilter.SHOW_TEXT);
      while (texts.nextNode()) swapText(texts.currentNode, rules);
    }
  }
}

function swapText(node, rules) {
  const english = node.nodeValue;
  const rule = swapped.get(node)?.worded !== english && rules.find(([pattern]) => pattern.test(english));
  if (!rule) return;
  const [pattern, label] = rule;
  node.nodeValue = filled(label, english.match(pattern).groups ?? {});
  swapped.set(node, { english, worded: node.nodeValue });
}

/** @param {string} language @param {Record<string, Record<string, string>>} words */
export function speak(language, words) {
  if (document.documentElement.lang === language) return;
  document.documentElement.lang = language;
  for (const [node, { english, worded }] of swapped) if (node.nodeValue === worded) node.nodeValue = english;
  swapped.clear();
  swaps = Object.entries(words).map(([selector, labels]) => ({
    selector,
    rules: Object.entries(labels).map(([english, label]) => [asPattern(english), label]),
  }));
  wordWatcher.disconnect();
  if (swaps.length) wordWatcher.observe(document.body, { childList: true, characterData: true, subtree: true });
  swapWords();
}
