// Fitting a chart's labels to the room that it has. Plotly itself skips row labels that would fit, and lets those in
// cells spill.

import { FULL_WIDTH } from "./dom.js";

/** @import { ChartSpec } from "./types.js" */

const SMALLEST_TYPE = 9;
const SMALLEST_ROW_TYPE = 0.8; // of the chart's own
const [AXES_ACROSS, AXES_DOWN] = [9, 5]; // in ems: what titles, ticks and a colour bar take
const LEGEND_SAMPLE = 5; // in ems too, as is the next
const TICK_GAP = 1.2;
export const LINE = 1.3; // in ems
const INKED_LABEL = /^(<span[^>]*>)?(.*?)(<\/span>)?$/s;
const CHINESE_WORD = /\p{sc=Han}{2}/u;
const ONE_CHARACTER = new RegExp(`^·?${FULL_WIDTH}$`);
const CHARACTER_MIDDLE = [0.5, 0.38]; // in ems, right of its start and over its baseline

const ruler = document.createElement("canvas").getContext("2d");

function unescaped(label) {
  return label.replace(/&#?\w+;/g, "&");
}

export function emsWide(labels, family) {
  ruler.font = `100px ${family}`;
  return labels.reduce((widest, label) => Math.max(widest, ruler.measureText(unescaped(label)).width / 100), 0);
}

function cut(label, ems, family) {
  const letters = label.match(/&#?\w+;|./gsu) ?? [];
  if (emsWide([label], family) <= ems) return label;
  while (letters.length && emsWide([`${letters.join("")}…`], family) > ems) letters.pop();
  return letters.length > 1 ? `${letters.join("")}…` : "";
}

export function labelsOf(axis) {
  return Object.values(axis.labelalias ?? {});
}

/** A legend that is taller than its chart would scroll, and a saved picture would lose its end. So it shrinks, or goes on top. */
function fitLegend({ data, layout }, height, size) {
  const { legend, showlegend } = layout;
  if (!showlegend || !legend) return;
  legend.maxheight = 1;
  if (legend.orientation === "h") return;
  const lines = data.filter((trace) => trace.showlegend !== false).length + 1; // the title takes one
  const room = (height - AXES_DOWN * size) / lines - 3; // Plotly gives a line 1.3 ems, at least 16 px, and 3 px more
  if (room < 16) Object.assign(legend, { orientation: "h", y: 1.01, yanchor: "bottom", x: 0, font: { size: SMALLEST_ROW_TYPE * size } });
  else legend.font = { size: Math.min(size, room / 1.3) };
}

/** Plotly slants labels only once they overlap, and by then those of several words, or of several Chinese characters, have run together. */
function spaceTicks({ data, layout }, width, size, family) {
  const { xaxis, legend, showlegend } = layout;
  const labels = labelsOf(xaxis);
  if (!labels.some((label) => label.includes(" ")) && labels.filter((label) => CHINESE_WORD.test(label)).length < 2) return;
  const beside = showlegend && legend && legend.orientation !== "h" ? emsWide(data.map(({ name = "" }) => name), family) + LEGEND_SAMPLE : 0;
  const across = (width / size - AXES_ACROSS / 2 - beside) / labels.length;
  if (emsWide(labels, family) + TICK_GAP > across) xaxis.tickangle = across > 1.6 ? -45 : -90;
}

/** Plotly draws every tick that is named, however close. Where even upright ones would overprint, some are left out. */
function thinNamedTicks(xaxis, width, size) {
  const { tickvals, ticktext } = xaxis;
  if (!ticktext || tickvals.length < 3) return;
  const apart = (LINE * size * (tickvals.at(-1) - tickvals[0])) / (width - (AXES_ACROSS * size) / 1.5);
  const kept = [];
  tickvals.forEach((value, at) => (!at || value - tickvals[kept.at(-1)] >= apart) && kept.push(at));
  if (kept.length < tickvals.length) Object.assign(xaxis, { tickvals: kept.map((at) => tickvals[at]), ticktext: kept.map((at) => ticktext[at]), tickangle: -90 });
}

/** Plotly turns all of an axis's labels alike. Where they are single Chinese characters, each is stood up again in its place. */
export function standUp(svg) {
  for (const selector of [".xtick text", ".ytitle"]) {
    const texts = [...svg.querySelectorAll(selector)];
    const areWords = texts.some((text) => CHINESE_WORD.test(text.textContent));
    for (const text of texts) {
      const turned = !areWords && ONE_CHARACTER.test(text.textContent) && text.getAttribute("transform")?.match(/rotate\(-(\d+)/);
      for (const name of ["rotate", "dy"]) text.removeAttribute(name);
      if (!turned) continue;
      const [angle, [across, up]] = [(turned[1] * Math.PI) / 180, CHARACTER_MIDDLE];
      const shift = (up * Math.cos(angle) - across * Math.sin(angle) - up) * parseFloat(text.style.fontSize);
      const dot = text.textContent.length > 1 ? "0 " : "";
      text.setAttribute("rotate", dot + turned[1]);
      text.setAttribute("dy", dot + shift.toFixed(1));
    }
  }
}

/** Labels that name no ink lie on cells that let the page show through, and take pure black or white by its `ink`. */
export function inked(data, ink) {
  ruler.fillStyle = ink;
  const color = parseInt(String(ruler.fillStyle).slice(1, 3), 16) > 128 ? "#fff" : "#000";
  return data.map((trace) => (trace.type === "heatmap" && trace.text ? { ...trace, textfont: { ...trace.textfont, color } } : trace));
}

/** @param {ChartSpec} chart */
export function fitted(chart, width, height, { size, family }) {
  fitLegend(chart, height, size);
  spaceTicks(chart, width, size, family);
  thinNamedTicks(chart.layout.xaxis, width, size);
  const { xaxis, yaxis, showlegend } = chart.layout;
  const [rows, columns] = [labelsOf(yaxis), labelsOf(xaxis)];
  if (!rows.length) return chart;
  const across = (width - (AXES_ACROSS + emsWide(rows, family)) * size) / Math.max(columns.length, 1);
  const columnEms = emsWide(columns, family);
  const slanted = columnEms * size > across ? columnEms - 1 : 0;
  const down = (height - (AXES_DOWN + slanted + (showlegend ? 1.5 : 0)) * size) / rows.length;
  const rowType = Math.min(size, Math.max(down, SMALLEST_ROW_TYPE * size));
  Object.assign(yaxis, { tickfont: { size: rowType }, dtick: Math.ceil((0.95 * rowType) / Math.max(down, 0.5)) });
  const areCharacters = 2 * columns.filter((label) => ONE_CHARACTER.test(label)).length > columns.length;
  if (areCharacters && across >= SMALLEST_ROW_TYPE * size) Object.assign(xaxis, { tickfont: { size: Math.min(size, across) }, dtick: 1 });

  const [cells] = chart.data;
  if (cells.type !== "heatmap" || !cells.text) return chart;
  const room = 0.92 * across;
  const type = Math.min(size, 0.85 * down, Math.max(room / emsWide(cells.hovertext.flat(), family), SMALLEST_ROW_TYPE * size));
  const shortened = (label) => label.replace(INKED_LABEL, (_, open = "", words, close = "") => open + cut(words, room / type, family) + close);
  if (type < SMALLEST_TYPE) delete cells.texttemplate;
  else Object.assign(cells, { textfont: { size: type }, text: cells.text.map((row) => row.map(shortened)) });
  return chart;
}
