// Small helpers. Text only ever goes in as text nodes, so nothing typed can become markup.

export const FULL_WIDTH = "[\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60]"; // Chinese, Japanese and Korean, as a pattern

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Record<string, any>} attributes a function among them is a listener
 */
export function make(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

/** Join two parts of a label. Chinese wants no space between its own words, and one beside a Latin word or a number. */
function spaced(left, right) {
  const joint = `${left.replace(/ $/, "").slice(-1)}|${right.replace(/^ /, "").slice(0, 1)}`;
  const between = /\p{sc=Han}\|\p{sc=Han}/u.test(joint) ? "" : /\p{sc=Han}\|\w|\w\|\p{sc=Han}/u.test(joint) ? " " : null;
  return between === null ? left + right : left.replace(/ $/, "") + between + right.replace(/^ /, "");
}

/** A label with its {named} slots filled in, as language/spacing.py does it. */
export function filled(label, slots) {
  return label.split(/\{(\w+)\}/).map((part, at) => (at % 2 ? String(slots[part]) : part)).reduce(spaced);
}

/** The room that a text takes, in Latin letters. */
export function letterCount(text) {
  return text.length + (text.match(new RegExp(FULL_WIDTH, "g"))?.length ?? 0);
}

/** Size a canvas for the screen's pixels, and return a cleared context that counts in CSS pixels. */
export function prepareCanvas(canvas, width, height) {
  const ratio = window.devicePixelRatio || 1;
  const [across, down] = [Math.round(width * ratio), Math.round(height * ratio)];
  if (canvas.width !== across || canvas.height !== down) {
    Object.assign(canvas, { width: across, height: down });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  }
  const context = canvas.getContext("2d");
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

/** Set a background only if it differs, since most of a long text's tokens keep theirs. */
export function tint(element, colour) {
  if (element.tint !== colour) element.style.backgroundColor = element.tint = colour;
}

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}
