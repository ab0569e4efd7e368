// Margins that are wide enough from the start. Plotly can find them itself, but it draws the whole chart again for each
// one that it widens, which doubles its time. So it is left to do that only where these guesses fall short.

import { LINE, emsWide, labelsOf } from "./fitting.js";

/** @import { ChartSpec } from "./types.js" */

const NUMBER = 2.4; // in ems: as wide as "−0.25"
const AXIS_GAPS = 18; // in pixels, round an axis's labels and title
const HEATMAP_TICKS = 9;
const BAR_GAPS = 44; // the colour bar itself, and the room on both sides of it
const LEGEND_GAPS = 24;

function tickLabels(axis) {
  return axis.ticktext ?? labelsOf(axis);
}

function besideThePlot({ data, layout }, size, family) {
  const { legend, showlegend } = layout;
  const bar = data[0].colorbar ?? data[0].marker?.colorbar;
  if (bar) {
    const title = bar.title.text.split("<br>");
    const ticks = Math.max(NUMBER, emsWide(bar.ticktext ?? [], family));
    const ems = bar.title.side === "right" ? ticks + LINE * title.length : Math.max(ticks, emsWide(title, family) - 1);
    return BAR_GAPS + ems * size;
  }
  if (!showlegend || legend?.orientation === "h") return 0;
  const names = emsWide(data.map(({ name = "" }) => name), family) * (legend.font?.size ?? size) + legend.itemwidth;
  return LEGEND_GAPS + Math.max(names, emsWide([legend.title.text], family) * size - 10);
}

/** How far the labels under the plot reach down. Those that don't fit side by side are slanted here and now. */
function labelDepth(axis, room, size, family) {
  const labels = tickLabels(axis);
  const widest = emsWide(labels, family) * size;
  const each = room / Math.max(labels.length, 1);
  if (axis.type === "category" && widest > each) axis.tickangle ??= each > 1.6 * size ? -45 : -90;
  if (axis.tickangle === -45) return 0.71 * (widest + LINE * size);
  return axis.tickangle === -90 ? widest : LINE * size;
}

/** @param {ChartSpec} chart */
export function withMargins(chart, width, { size, family }) {
  const { xaxis, yaxis, margin, legend, showlegend } = chart.layout;
  const rows = tickLabels(yaxis);
  const title = LINE * size + AXIS_GAPS + (chart.data[0].type === "heatmap" ? HEATMAP_TICKS : 0);
  const left = title + (rows.length ? emsWide(rows, family) * (yaxis.tickfont?.size ?? size) : NUMBER * size);
  const beside = besideThePlot(chart, size, family);
  const right = beside && beside + 0.02 * (width - left - beside); // Plotly's gap is a share of the plot
  const bottom = title + labelDepth(xaxis, width - left - right, size, family);
  const overhang = rows.length ? margin.t : LINE * size + 2; // of the highest number
  const top = showlegend && legend?.orientation === "h" ? LINE * size + LEGEND_GAPS : overhang;
  Object.assign(margin, { t: Math.ceil(top), l: Math.ceil(left), r: Math.max(margin.r, Math.ceil(right)), b: Math.ceil(bottom) });
  return chart;
}
