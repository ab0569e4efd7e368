// Makes the save buttons under every Plotly chart work.

import { EXPORT_FONT, rasterise, savePicture, vectorCells } from "../../viz/web/save.js";

/** Plotly draws a heatmap as a bitmap even in SVG, so each becomes vector cells. */
async function vectorise(svg) {
  for (const image of svg.querySelectorAll("image")) {
    const canvas = await rasterise(image.href.baseVal);
    const box = Object.fromEntries(["x", "y", "width", "height"].map((name) => [name, Number(image.getAttribute(name))]));
    image.replaceWith(vectorCells(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height), box));
  }
}

async function saveChart(button) {
  const plot = button.closest("[class*=st-key-hs-chart]").querySelector(".js-plotly-plot");
  // The app's own font isn't installed where the file will be opened.
  const layout = JSON.parse(JSON.stringify(plot.layout, (name, value) => (name === "family" ? EXPORT_FONT : value)));
  const options = { format: "svg", width: plot.clientWidth, height: plot.clientHeight, imageDataOnly: true };
  const markup = await window.Plotly.toImage({ data: plot.data, layout }, options);
  const svg = new DOMParser().parseFromString(markup, "image/svg+xml").documentElement;
  if (button.dataset.save === "svg") await vectorise(svg);
  await savePicture(svg, plot.querySelector(".gtitle")?.textContent ?? "chart", button.dataset.save, button);
}

export default function () {
  if (window.headscopeSaves) return;
  window.headscopeSaves = true;
  document.addEventListener("click", (event) => event.target.matches("button[data-save]") && saveChart(event.target));
}
