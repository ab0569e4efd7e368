// A Plotly figure, its line on how to read it, and its save buttons.
// st.plotly_chart builds a chart anew whenever its data changes, and at once; this one updates in place, in its turn.

import { make } from "../../viz/web/dom.js";
import { EXPORT_FONT, rasterise, saveButtons, vectorCells } from "../../viz/web/save.js";
import { guessMargins } from "./margins.js";
import { enqueue } from "./queue.js";

const PLOTLY_OPTIONS = { displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]], showTips: false };
const CLEAR = "rgba(0,0,0,0)";

let plotlyLoaded;

function loadPlotly(src) {
  plotlyLoaded ??= new Promise((load, error) => document.head.append(make("script", { src, load, error })));
  return plotlyLoaded.catch(() => {
    plotlyLoaded = null;
    throw new Error(`Can't load ${src}`);
  });
}

function template(color, family) {
  const axis = { gridcolor: "rgba(138,143,152,0.25)", zerolinecolor: "rgba(138,143,152,0.6)", ticklabelstandoff: 3 };
  return {
    layout: {
      font: { color, family, size: 13 },
      title: { font: { size: 16, weight: 600 } },
      paper_bgcolor: CLEAR,
      plot_bgcolor: CLEAR,
      modebar: { bgcolor: CLEAR, color: "#8a8f98", activecolor: color },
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

class Chart {
  constructor(parent) {
    this.plot = make("div", { role: "group" });
    this.caption = make("figcaption", { class: "hs-caption" });
    const save = saveButtons("chart", (format) => this.toSvg(format));
    this.element = make("figure", { class: "hs-chart" }, this.plot, make("div", { class: "hs-under" }, this.caption, save));
    parent.append(this.element);
    this.resizes = new ResizeObserver(() => this.plot.clientWidth !== this.width && this.drawSoon());
    this.resizes.observe(this.plot);
  }

  show(text, ink, font) {
    if (text === this.text && ink === this.ink) return;
    Object.assign(this, { text, ink, font, given: JSON.parse(text) });
    const { height, meta, title } = this.given.figure.layout;
    this.plot.style.height = `${height}px`;
    this.plot.ariaLabel = this.title = new DOMParser().parseFromString(title.text, "text/html").body.textContent;
    this.caption.textContent = meta.reading;
    this.drawSoon();
  }

  drawSoon() {
    this.fresh = false;
    enqueue(this.element, () => this.draw());
  }

  async draw() {
    await loadPlotly(this.given.plotly);
    this.width = this.plot.clientWidth;
    if (this.fresh || !this.width) return;
    this.fresh = true;
    const { data, layout } = JSON.parse(this.text).figure; // Plotly writes into what it is given
    const margin = guessMargins({ data, layout }, this.width, this.font);
    const themed = { ...layout, margin, width: this.width, template: template(this.ink, this.font) };
    await window.Plotly.react(this.plot, data, themed, PLOTLY_OPTIONS);
  }

  async toSvg(format) {
    await this.draw();
    // The app's own font isn't installed where the file will be opened.
    const figure = { data: this.plot.data, layout: { ...this.plot.layout, template: template(this.ink, EXPORT_FONT) } };
    const markup = await window.Plotly.toImage(figure, { format: "svg", width: null, height: null, imageDataOnly: true });
    const svg = new DOMParser().parseFromString(markup, "image/svg+xml").documentElement;
    if (format === "svg") await vectorise(svg);
    return [svg, this.title];
  }

  close() {
    this.resizes.disconnect();
    window.Plotly?.purge(this.plot);
  }
}

// Streamlit calls this again when the data or the theme changes.
export default function ({ parentElement, data }) {
  const chart = (parentElement.headscope ??= new Chart(parentElement));
  const theme = getComputedStyle(parentElement);
  chart.show(new TextDecoder().decode(data), ...["--st-text-color", "--st-font"].map((name) => theme.getPropertyValue(name)));
  return () => parentElement.isConnected || chart.close();
}
