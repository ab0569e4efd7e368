// A Plotly figure. st.plotly_chart builds a chart anew whenever its data changes, and at once; this one updates in
// place, in its turn.

import { make } from "./dom.js";
import { EXPORT_FONT, rasterise, vectorCells } from "./save.js";
import { fitted, inked, standUp } from "./fitting.js";
import { withMargins } from "./margins.js";
import { enqueue } from "./queue.js";
import { HeadTargets } from "./targets.js";

/** @import { Labels, PanelData } from "./types.js" */

const PLOTLY_OPTIONS = { displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]], showTips: false };
const CLEAR = "rgba(0,0,0,0)";

let plotlyLoaded;

/** @type {Window & { Plotly?: any }} */
const plotlyHost = window;

function loadPlotly(src) {
  if (!src) return null; // an offline file has it already
  plotlyLoaded ??= new Promise((load, error) => document.head.append(make("script", { src, load, error })));
  return plotlyLoaded.catch(() => {
    plotlyLoaded = null;
    throw new Error(`Can't load ${src}`);
  });
}

/** Plotly looks up its toolbar's tips by their English. @param {Labels} labels */
function plotlyOptions(labels) {
  const dictionary = { Zoom: labels.zoom, Pan: labels.pan, "Reset axes": labels.resetAxes };
  return { ...PLOTLY_OPTIONS, locale: "page", locales: { page: { dictionary } } };
}

function template(font) {
  const axis = { gridcolor: "rgba(138,143,152,0.25)", zerolinecolor: "rgba(138,143,152,0.6)", ticklabelstandoff: 3, title: { font } };
  return {
    data: { heatmap: [{ colorbar: { title: { font } } }] },
    layout: {
      font,
      legend: { title: { font } },
      paper_bgcolor: CLEAR,
      plot_bgcolor: CLEAR,
      modebar: { bgcolor: CLEAR, color: "#8a8f98", activecolor: font.color },
      xaxis: { ...axis, showgrid: false, zeroline: false },
      yaxis: axis,
    },
  };
}

/** Plotly draws a heatmap as a bitmap even in SVG, so each becomes vector cells. */
async function vectorise(svg) {
  for (const image of svg.querySelectorAll("image")) {
    const canvas = await rasterise(image.href.baseVal);
    const box = Object.fromEntries(["x", "y", "width", "height"].map((name) => [name, Number(image.getAttribute(name))]));
    image.replaceWith(vectorCells(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height), box));
  }
}

export class Chart {
  /** @type {HeadTargets | undefined} */
  targets;

  constructor(parent, onPick) {
    this.onPick = onPick;
    /** @type {any} Plotly adds its own methods and data. */
    this.plot = make("div", { class: "hs-plot", role: "group" });
    parent.append(this.plot);
    this.resizes = new ResizeObserver(() => this.drawn && this.size() !== this.drawn && this.drawSoon());
    this.resizes.observe(this.plot);
  }

  size() {
    return `${this.plot.clientWidth} ${this.plot.clientHeight}`;
  }

  /** @param {PanelData} panel */
  show(panel, ink, linksHeads) {
    this.panel = panel;
    this.ink = ink;
    this.drawn = null;
    this.places = linksHeads ? panel.chart.data[0]?.meta : undefined;
    if (this.places) this.targets ??= new HeadTargets(this.plot);
    this.plot.style.setProperty("--height", `${panel.chart.layout.height}px`);
    this.plot.ariaLabel = panel.title;
    this.drawSoon();
  }

  drawSoon() {
    enqueue(this.plot, () => this.draw());
  }

  async draw() {
    await loadPlotly(this.panel.plotly);
    if (this.drawn === this.size()) return;
    this.drawn = this.size();
    const { clientWidth: width, clientHeight: height } = this.plot;
    if (!width || !height) return;
    const style = getComputedStyle(this.plot);
    this.font = { color: this.ink, family: style.fontFamily, size: parseFloat(style.fontSize) };
    // Plotly writes into what it is given.
    const { data, layout } = withMargins(fitted(structuredClone(this.panel.chart), width, height, this.font), width, this.font);
    const { places, panel } = this; // newer ones may come while it draws
    await plotlyHost.Plotly.react(this.plot, inked(data, this.ink), { ...layout, width, height, template: template(this.font) }, plotlyOptions(panel.labels));
    for (const event of ["plotly_click", "plotly_afterplot"]) this.plot.removeAllListeners(event);
    standUp(this.plot);
    this.plot.on("plotly_afterplot", () => standUp(this.plot));
    this.plot.classList.toggle("hs-pickable", Boolean(panel.pickable));
    this.targets?.show(places, panel.labels);
    if (panel.pickable && !places) this.plot.on("plotly_click", ({ points }) => this.onPick(points[0].customdata ?? String(points[0].pointIndex))); // a cell's is "row,column"
  }

  async toSvg(format, ink) {
    await this.draw();
    // The app's own font isn't installed where the file will be opened.
    const layout = { ...this.plot.layout, template: template({ ...this.font, color: ink, family: EXPORT_FONT }) };
    const markup = await plotlyHost.Plotly.toImage({ data: inked(this.plot.data, ink), layout }, { format: "svg", width: null, height: null, imageDataOnly: true });
    const svg = new DOMParser().parseFromString(markup, "image/svg+xml").documentElement;
    standUp(svg);
    if (format === "svg") await vectorise(svg);
    return svg;
  }

  close() {
    this.resizes.disconnect();
    plotlyHost.Plotly?.purge(this.plot);
  }
}
