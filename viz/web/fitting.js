// Fitting a chart's labels to the room that it has. Plotly itself skips row labels that would fit, and lets those in
// cells spill.

const SMALLEST_TYPE = 9;
const SMALLEST_ROW_TYPE = 0.8; // of the chart's own
const [AXES_ACROSS, AXES_DOWN] = [9, 5]; // in ems: what titles, ticks and a colour bar take

const ruler = document.createElement("canvas").getContext("2d");

function unescaped(label) {
  return label.replace(/&#?\w+;/g, "&");
}

function emsWide(labels, family) {
  ruler.font = `100px ${family}`;
  return labels.reduce((widest, label) => Math.max(widest, ruler.measureText(unescaped(label)).width / 100), 0);
}

function cut(label, ems, family) {
  const letters = label.match(/&#?\w+;|./gsu) ?? [];
  if (emsWide([label], family) <= ems) return label;
  while (letters.length && emsWide([`${letters.join("")}…`], family) > ems) letters.pop();
  return letters.length > 1 ? `${letters.join("")}…` : "";
}

function labelsOf(axis) {
  return Object.values(axis.labelalias ?? {});
}

export function fitted(chart, width, height, { size, family, color }) {
  const { xaxis, yaxis, showlegend } = chart.layout;
  const [rows, columns] = [labelsOf(yaxis), labelsOf(xaxis)];
  if (!rows.length) return chart;
  const across = (width - (AXES_ACROSS + emsWide(rows, family)) * size) / Math.max(columns.length, 1);
  const columnEms = emsWide(columns, family);
  const slanted = columnEms * size > across ? columnEms - 1 : 0;
  const down = (height - (AXES_DOWN + slanted + (showlegend ? 1.5 : 0)) * size) / rows.length;
  const rowType = Math.min(size, Math.max(down, SMALLEST_ROW_TYPE * size));
  Object.assign(yaxis, { tickfont: { size: rowType }, dtick: Math.ceil((0.95 * rowType) / Math.max(down, 0.5)) });

  const [cells] = chart.data;
  if (cells.type !== "heatmap" || !cells.text) return chart;
  const room = 0.92 * across;
  const type = Math.min(size, 0.85 * down, Math.max(room / emsWide(cells.text.flat(), family), SMALLEST_ROW_TYPE * size));
  // Plotly picks a label's colour as if no cell let the page show through.
  const textfont = String(cells.colorscale).includes("rgba") ? { size: type, color } : { size: type };
  if (type < SMALLEST_TYPE) delete cells.texttemplate;
  else Object.assign(cells, { textfont, text: cells.text.map((row) => row.map((label) => cut(label, room / type, family))) });
  return chart;
}
