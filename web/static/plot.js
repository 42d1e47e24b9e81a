// Draws the server's figures, in the page's theme. Each figure's zoom is in the address.
import { html, useContext, useEffect, useRef, useState } from "./lib.js";
import { Action, saveAs } from "./acting.js";
import { Outage } from "./api.js";
import { setView, useLocation } from "./location.js";
import { useRead } from "./reading.js";
import { App } from "./session.js";

const CONFIG = { responsive: true, displaylogo: false, showSendToCloud: false, doubleClick: "autosize", showTips: false, modeBarButtons: [["zoom2d", "pan2d", "autoScale2d"]] };
const INK = { light: "#2b3138", dark: "#c9d0d8" };
const SWIPING = matchMedia("(pointer: coarse), (max-width: 640px)");

let plotly;

// It is large, so it loads only once a page with a figure shows.
export const loadPlotly = () =>
  (plotly ??= new Promise((loaded, failed) => {
    const script = Object.assign(document.createElement("script"), { src: "static/vendor/plotly/plotly-cartesian.min.js" });
    script.onload = () => loaded(true);
    script.onerror = () => ((plotly = null), script.remove(), failed(new Outage("critlab does not answer.")));
    document.head.append(script);
  }));

// One figure to a turn of the event loop, so that the first shows before the last is drawn.
let drawing = Promise.resolve();
const inTurn = (draw) => (drawing = drawing.then(() => new Promise(setTimeout)).then(draw).catch(reportError));

const axisOf = (short) => `${short[0]}axis${short.slice(1)}`;

// A zoom is written as x_0_5000*y2_-3_3: each axis with its ends.
const readZoom = (text) =>
  Object.fromEntries(
    (text?.split("*") ?? [])
      .map((each) => each.split("_"))
      .map(([axis, ...ends]) => [axis, ends.map(Number)])
      .filter(([axis, ends]) => /^[xy]\d*$/.test(axis) && ends.length === 2 && ends.every(Number.isFinite)),
  );

function changedZoom(text, changes, shown) {
  const zoom = readZoom(text);
  for (const [key, value] of changes) {
    const [, letter, number, what] = key.match(/^([xy])axis(\d*)\.(autorange|range\[[01]\])$/) ?? [];
    if (what === "autorange") delete zoom[letter + number];
    else if (what) (zoom[letter + number] ??= [...shown[axisOf(letter + number)].range])[Number(what[6])] = value;
  }
  return Object.entries(zoom).map(([axis, ends]) => [axis, ...ends].join("_")).join("*");
}

// A log axis cannot show what is not above zero. Where that is every point, the axis is drawn as a linear one.
function checkLogAxes({ data, layout }) {
  const axes = [...new Set(data.map(({ yaxis = "y" }) => yaxis))].filter((axis) => layout[axisOf(axis)]?.type === "log");
  const lines = (axis) => data.filter(({ yaxis = "y", fill }) => yaxis === axis && !fill);
  const some = (axis, test) => lines(axis).some(({ y }) => y?.some((value) => value != null && test(value)));
  const cut = axes.filter((axis) => some(axis, (value) => value <= 0));
  const linear = cut.filter((axis) => !some(axis, (value) => value > 0));
  const names = (list) => list.map((axis) => lines(axis)[0].meta?.panel).join(", ");
  const partly = cut.filter((axis) => !linear.includes(axis));
  const notes = [
    linear.length > 0 && `No value is above zero on ${names(linear)}, so the scale there stays linear.`,
    partly.length > 0 && `On ${names(partly)}, the values at or below zero are not drawn.`,
  ].filter(Boolean);
  return { linear, note: notes.length > 0 && `A log scale shows only values above zero. ${notes.join(" ")}` };
}

// Figures that `shares` one name zoom together along x.
export function Plot({ figure, onPoint, name, shares }) {
  const [node, latest] = [useRef(), useRef()];
  const { theme } = useContext(App);
  const { data: ready } = useRead("plotly", () => loadPlotly);
  const { view } = useLocation();
  const [zoom, shared] = [view[`zoom.${name}`], shares && view[`zoom.${shares}`]];
  const { linear, note } = checkLogAxes(figure);
  latest.current = { figure, zoom, shared };
  async function draw() {
    const element = node.current;
    if (!element || latest.current.figure !== figure) return;
    if (element._dragging) return void setTimeout(() => inTurn(draw), 200); // new data would end the user's drag
    const data = figure.data.map((trace) => ({ ...trace }));
    const dragmode = element.layout?.dragmode ?? (SWIPING.matches ? false : "zoom");
    const layout = { ...structuredClone(figure.layout), showlegend: false, uirevision: undefined, dragmode };
    layout.font = { ...layout.font, color: INK[theme] };
    layout.modebar = { bgcolor: "transparent", color: "gray", activecolor: INK[theme] };
    for (const axis of linear) Object.assign(layout[axisOf(axis)], { type: "linear", exponentformat: "B" });
    for (const [axis, range] of Object.entries(readZoom(latest.current.zoom))) Object.assign(layout[axisOf(axis)] ?? {}, { range, autorange: false });
    const { x: range } = readZoom(latest.current.shared);
    for (const axis of range ? Object.keys(layout).filter((key) => key.startsWith("xaxis")) : []) Object.assign(layout[axis], { range, autorange: false });
    const first = !element.data;
    await Plotly.react(element, data, layout, CONFIG);
    if (!first) return;
    if (onPoint) element.on("plotly_click", ({ points }) => onPoint(points[0]));
    element.on("plotly_relayout", (changes) => keepZoom(Object.entries(changes), element.layout));
  }
  function keepZoom(changes, shown) {
    const isShared = ([key]) => shares && key.startsWith("xaxis");
    const asFirst = changes.filter(isShared).map(([key, value]) => [key.replace(/^xaxis\d*/, "xaxis"), value]);
    setView({
      [`zoom.${name}`]: changedZoom(latest.current.zoom, changes.filter((each) => !isShared(each)), shown),
      ...(shares && { [`zoom.${shares}`]: changedZoom(latest.current.shared, asFirst, shown) }),
    });
  }
  useEffect(() => void (ready && inTurn(draw)), [ready, figure, theme, zoom, shared]);
  useEffect(() => {
    const element = node.current;
    return () => element.data && Plotly.purge(element);
  }, []);
  return html`${note && html`<p class="warning">${note}</p>`}
    <div key="plot" class="plot" ref=${node} data-name=${name} role="figure" aria-label=${name} style=${{ height: `${figure.layout.height}px` }} />`;
}

// As it is on the page, zoom included, but dark on white and with a legend.
async function save(name, file, format) {
  await loadPlotly();
  await drawing;
  const shown = document.querySelector(`.plot[data-name="${name}"]`);
  if (!shown?.data) throw new Error("The figure is not drawn yet.");
  const layout = { ...structuredClone(shown.layout), showlegend: true, paper_bgcolor: "white" };
  layout.font.color = INK.light;
  // After a resize the layout has no height of its own.
  const size = { width: Math.max(shown.clientWidth, 900), height: parseFloat(shown.style.height), scale: format === "png" ? 2 : 1 };
  saveAs(await Plotly.toImage({ data: shown.data, layout }, { format, ...size }), `${file} ${name}.${format}`);
}

// Also of the figures whose names begin with this one.
export function ResetZoom({ name }) {
  const zooms = Object.keys(useLocation().view).filter((key) => key.startsWith(`zoom.${name}`));
  return zooms.length > 0 && html`<button class="quiet" onClick=${() => setView(Object.fromEntries(zooms.map((key) => [key, null])))}>Reset zoom</button>`;
}

// For a figure that the server does not draw for print.
export const SaveFigure = ({ name, file }) =>
  html`<span class="row">
    <${ResetZoom} name=${name} />
    ${["svg", "png"].map(
      (format) => html`<${Action} key=${format} class="quiet" aria-label="Save ${name} as ${format}" label=${format.toUpperCase()} doing="Saving…"
        work=${() => save(name, file, format)} />`,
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
