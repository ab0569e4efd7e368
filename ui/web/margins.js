// Plotly draws a chart, measures its labels, and draws it all again if they need more margin than it was given.
// Guessing the margins first saves the second drawing. A guess that is too small is still corrected.

const [Y_TITLE, X_TITLE] = [52, 49]; // with their standoff and padding
const LEGEND_ROW = 28;
const COLOUR_BAR = 92;
const LEGEND_SYMBOL = 66;
const NUMBER = "0.00";

const ruler = document.createElement("canvas").getContext("2d");

export function guessMargins({ data, layout }, width, family) {
  const lengths = (labels, size = 13) => {
    ruler.font = `${size}px ${family}`;
    return labels.map((label) => ruler.measureText(label.replace(/&#?\w+;/g, "&")).width);
  };
  const widest = (labels, size) => Math.max(...lengths(labels, size));
  const labelsOf = (axis) => axis.ticktext ?? (axis.labelalias && Object.values(axis.labelalias));
  const { xaxis, yaxis, margin } = layout;

  const l = Y_TITLE + widest(labelsOf(yaxis) ?? [NUMBER], yaxis.tickfont.size);
  const legendUnder = layout.showlegend && layout.legend.orientation === "h";
  let { r } = margin;
  if (data[0].colorbar) r = COLOUR_BAR + 0.02 * width;
  else if (layout.showlegend && !legendUnder) {
    r = LEGEND_SYMBOL + 0.02 * width + widest(data.map((trace) => trace.name ?? ""));
  }

  const { size } = xaxis.tickfont;
  const across = lengths(labelsOf(xaxis) ?? [], size);
  const room = (width - l - r) / across.length;
  const crowded = across.some((length, at) => length + across[at + 1] > 2 * room);
  const angle = (Math.PI / 180) * Math.abs(xaxis.tickangle ?? (!crowded ? 0 : room > 1.8 * size ? 45 : 90));
  const depth = Math.sin(angle) * Math.max(0, ...across) + Math.cos(angle) * 1.4 * size;
  return { ...margin, l: Math.ceil(l), r: Math.ceil(r), b: Math.ceil(X_TITLE + depth + (legendUnder ? LEGEND_ROW : 0)) };
}
