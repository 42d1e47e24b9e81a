// Draws the server's figures, in the page's theme.
import { html, useContext, useEffect, useRef, useState } from "./lib.js";
import { App } from "./parts.js";

const plotly = new Promise((loaded) =>
  window.Plotly ? loaded() : document.getElementById("plotly").addEventListener("load", loaded),
);
const CONFIG = { responsive: true, displaylogo: false, showSendToCloud: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d"]] };
const INK = { light: "#2b3138", dark: "#c9d0d8" };

// One figure to a turn of the event loop, so that the first shows before the last is drawn.
let drawing = plotly;
const inTurn = (draw) => (drawing = drawing.then(() => new Promise(setTimeout)).then(draw).catch(reportError));

// Zoom survives new data, and is reset when `scope` changes.
export function Plot({ figure, hidden = [], scope = "kept", onPoint, name }) {
  const node = useRef();
  const latest = useRef();
  const { theme } = useContext(App);
  latest.current = figure;
  useEffect(() => {
    inTurn(async () => {
      const element = node.current;
      if (!element || latest.current !== figure) return;
      const data = figure.data.map((trace) => ({ ...trace, visible: !hidden.includes(trace.meta.label) }));
      const layout = { ...structuredClone(figure.layout), showlegend: false, uirevision: scope };
      layout.font.color = INK[theme];
      layout.modebar = { bgcolor: "transparent", color: "gray", activecolor: INK[theme] };
      const first = !element.data;
      await Plotly.react(element, data, layout, CONFIG);
      if (first && onPoint) element.on("plotly_click", ({ points }) => onPoint(points[0]));
    });
  }, [figure, theme, scope, JSON.stringify(hidden)]);
  useEffect(() => {
    const element = node.current;
    return () => element.data && Plotly.purge(element);
  }, []);
  return html`<div class="plot" ref=${node} data-name=${name} role="figure" aria-label=${name}
    style=${{ height: `${figure.layout.height}px` }} />`;
}

// As it is on the page, zoom included, but dark on white and with a legend.
async function save(name, file, format) {
  const shown = document.querySelector(`.plot[data-name="${name}"]`);
  const layout = { ...structuredClone(shown.layout), showlegend: true, paper_bgcolor: "white" };
  layout.font.color = INK.light;
  const size = { width: Math.max(shown.clientWidth, 900), height: layout.height, scale: format === "png" ? 2 : 1 };
  const href = await Plotly.toImage({ data: shown.data, layout }, { format, ...size });
  Object.assign(document.createElement("a"), { href, download: `${file} ${name}.${format}` }).click();
}

export const SaveFigure = ({ name, file }) =>
  html`<span class="row">
    ${["svg", "png"].map(
      (format) => html`<button class="quiet" aria-label="Save ${name} as ${format}"
        onClick=${() => inTurn(() => save(name, file, format))}>${format.toUpperCase()}</button>`,
    )}
  </span>`;

// How many panels fit side by side.
export function useColumns() {
  const fitting = () => Math.max(1, Math.min(3, Math.floor(innerWidth / 400)));
  const [columns, setColumns] = useState(fitting);
  useEffect(() => {
    const update = () => setColumns(fitting());
    addEventListener("resize", update);
    return () => removeEventListener("resize", update);
  }, []);
  return columns;
}
