// Small helpers. Text only ever goes in as text nodes, so nothing typed can become markup.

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

/** A label with its {named} slots filled in. */
export function filled(label, slots) {
  return label.replace(/\{(\w+)\}/g, (_, name) => slots[name]);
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
