// Viridis, which the Plotly heatmaps use too.

const VIRIDIS = [
  [68, 1, 84], [72, 40, 120], [62, 73, 137], [49, 104, 142], [38, 130, 142],
  [31, 158, 137], [53, 183, 121], [110, 206, 88], [181, 222, 43], [253, 231, 37],
];
export const MASKED_SHADE = 255;
const FAINTEST_TINT = 0.015; // fainter can't be seen, but takes as long to paint

/** RGBA for each shade from 0 to 254, then a grey for masked cells. */
export const SHADES = Array.from({ length: 256 }, (_, shade) => {
  if (shade === MASKED_SHADE) return [138, 143, 152, 105];
  const place = (shade / 254) * (VIRIDIS.length - 1);
  const low = Math.min(Math.floor(place), VIRIDIS.length - 2);
  const mixed = VIRIDIS[low].map((value, channel) => value + (VIRIDIS[low + 1][channel] - value) * (place - low));
  return [...mixed.map(Math.round), 255];
});

export function shadeColour(shade) {
  const [red, green, blue] = SHADES[Math.round(shade)];
  return `rgb(${red},${green},${blue})`;
}

export function withAlpha(hex, alpha) {
  if (alpha < FAINTEST_TINT) return "";
  return hex + Math.round(255 * alpha).toString(16).padStart(2, "0");
}
