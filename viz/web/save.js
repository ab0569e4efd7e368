// Saving pictures as SVG and PNG, in the browser.

import { FULL_WIDTH, filled, make } from "./dom.js";

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const NARROWEST_FILE = 420;
const MOST_PNG_PIXELS = 16000;
const PRINT_COLOURS = { ink: "#1c2430", paper: "#ffffff" };
const IN_THEME = "data-hs-save-in-theme"; // on the root, since each component has its own copy of this module
export const EXPORT_FONT = "Arial, Helvetica, PingFang SC, Microsoft YaHei, Noto Sans CJK SC, sans-serif"; // as in viz/svg.py
// A line may end after a space, or beside a full-width character. There it may not part a mark from its words.
const LINE_BREAK = new RegExp(`(?<=\\s)(?=\\S)|(?:(?<=${FULL_WIDTH})|(?=${FULL_WIDTH}))(?<![\\p{Ps}\\p{Pi}])(?![\\s\\p{Pe}\\p{Pf}\\p{Po}])`, "u");

export function shape(tag, attributes = {}, ...children) {
  const element = document.createElementNS(SVG_NAMESPACE, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

export function caption(text, x, y, attributes = {}) {
  return shape("text", { x, y, fill: "currentColor", "font-size": 13, ...attributes }, text);
}

export function picture(width, height, children) {
  return shape("svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": EXPORT_FONT }, ...children);
}

export function textWidth(text, size) {
  const context = document.createElement("canvas").getContext("2d");
  context.font = `bold ${size}px ${EXPORT_FONT}`;
  return context.measureText(text).width;
}

/** RGBA pixels as vector cells that fill a box: one path for each colour, with runs in a row joined. */
export function vectorCells({ data, width, height }, box) {
  const pixels = new Uint32Array(data.buffer);
  const paths = new Map();
  for (let y = 0; y < height; y++) {
    for (let x = 0, end = 1; x < width; x = end++) {
      const pixel = pixels[y * width + x];
      while (end < width && pixels[y * width + end] === pixel) end++;
      if (pixel >>> 24) paths.set(pixel, `${paths.get(pixel) ?? ""}M${x} ${y}h${end - x}v1h${x - end}z`);
    }
  }
  const transform = `translate(${box.x} ${box.y}) scale(${box.width / width} ${box.height / height})`;
  const group = shape("g", { transform, "shape-rendering": "crispEdges" });
  for (const [pixel, d] of paths) {
    const fill = `rgb(${pixel & 255},${(pixel >> 8) & 255},${(pixel >> 16) & 255})`;
    group.append(shape("path", { d, fill, "fill-opacity": ((pixel >>> 24) / 255).toFixed(3) }));
  }
  return group;
}

export async function rasterise(url, width, height) {
  const image = Object.assign(new Image(), { src: url });
  await image.decode();
  const canvas = make("canvas", { width: width ?? image.naturalWidth, height: height ?? image.naturalHeight });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas;
}

function paperOf(element) {
  for (let at = element; at; at = at.parentElement ?? at.getRootNode().host) {
    const colour = getComputedStyle(at).backgroundColor;
    if (colour.startsWith("rgb(")) return colour;
  }
  return Number(getComputedStyle(element).color.match(/\d+/)[0]) > 128 ? "#121212" : "#ffffff";
}

/** Pictures are saved dark on white, unless this asks for the page's own colours. */
export function saveInTheme(wanted) {
  document.documentElement.toggleAttribute(IN_THEME, Boolean(wanted));
}

function saveColours(beside) {
  return document.documentElement.hasAttribute(IN_THEME) ? { ink: getComputedStyle(beside).color, paper: paperOf(beside) } : PRINT_COLOURS;
}

function wrapped(text, width, size) {
  const lines = [""];
  for (const word of text.split(LINE_BREAK).flatMap((run) => run.match(/\S{1,30}\s*/gu) ?? [])) {
    if (lines.at(-1) && textWidth(lines.at(-1) + word, size) > width) lines.push("");
    lines[lines.length - 1] += word;
  }
  return lines;
}

/** A figure under its title and its numbers, and over the notes that say what it shows. */
function framed({ svg, title, facts = [], notes }) {
  const [own, height] = ["width", "height"].map((side) => parseFloat(svg.getAttribute(side)));
  const width = Math.max(own + 20, NARROWEST_FILE);
  const write = (texts, top, size, style) =>
    texts.flatMap((text) => wrapped(text, width - 20, size)).map((line, at) => caption(line, 10, top + 1.35 * size * (at + 1), { "font-size": size, ...style }));
  const above = write([title, ...facts], 0, 15, { "font-weight": "bold" });
  const top = 21 * above.length + 8;
  const below = write(notes, top + height, 11, { opacity: 0.8 });
  svg.setAttribute("x", 10);
  svg.setAttribute("y", top);
  return picture(width, top + height + 15 * below.length + 10, [...above, svg, ...below]);
}

async function savePicture(svg, name, format, { ink, paper }) {
  svg.setAttribute("color", ink);
  svg.prepend(shape("rect", { width: "100%", height: "100%", fill: paper }));
  // eslint-disable-next-line no-control-regex -- XML has no way to write these
  const markup = new XMLSerializer().serializeToString(svg).replace(/[\0-\x08\v\f\x0e-\x1f]/g, "");
  let blob = new Blob([markup], { type: "image/svg+xml" });
  if (format === "png") {
    const [width, height] = ["width", "height"].map((side) => parseFloat(svg.getAttribute(side)));
    const scale = Math.min(3, MOST_PNG_PIXELS / Math.max(width, height));
    const source = URL.createObjectURL(blob);
    const canvas = await rasterise(source, Math.round(width * scale), Math.round(height * scale));
    URL.revokeObjectURL(source);
    blob = await new Promise((resolve) => canvas.toBlob(resolve));
  }
  const href = URL.createObjectURL(blob);
  const stem = name.toLowerCase().match(/[\p{L}\p{N}.]+/gu)?.join("-") ?? "figure";
  make("a", { href, download: `${stem.slice(0, 80)}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** PNG and SVG buttons. `build(format, ink)` gives what `framed` takes, or a promise of it. */
export function saveButtons(build) {
  const button = (format) => {
    const click = async ({ target }) => {
      const colours = saveColours(target);
      const figure = await build(format, colours.ink);
      await savePicture(framed(figure), figure.title, format, colours);
    };
    return make("button", { click }, format.toUpperCase());
  };
  return make("span", { class: "save" }, button("png"), button("svg"));
}

/** Tell a screen reader what each of those buttons saves. */
export function nameSaveButtons(buttons, label, title = "") {
  for (const button of buttons.children) button.ariaLabel = filled(label, { title, format: button.textContent });
  return buttons;
}
