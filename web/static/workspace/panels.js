// The workspace's sections. A row of panels is read and drawn only while it is on the screen, or near it.
import { html, useLayoutEffect, useRef, useState } from "../lib.js";
import { number } from "../format.js";
import { go, setView } from "../location.js";
import { Pending } from "../parts.js";
import { Plot } from "../plot.js";
import { useLive } from "../reading.js";
import { flipped, namesIn } from "../study/controls.js";
import { Warnings } from "../study/forest.js";

export const ZOOM = "workspace";

const PLOT_PIXELS = 230; // of each row of tasks, as the server lays them out
const HEADING_PIXELS = 28;

const listeners = new WeakMap();
const screen = new IntersectionObserver((entries) => {
  for (const entry of entries) listeners.get(entry.target)?.(entry);
}, { rootMargin: "120px" });

// Off the screen it is an empty box, as tall as it last was, so that nothing moves.
export function OnScreen({ height, render }) {
  const node = useRef();
  const [{ isShown, last }, setState] = useState({ isShown: false });
  useLayoutEffect(() => {
    const element = node.current;
    listeners.set(element, ({ isIntersecting }) => {
      if (isIntersecting) setState({ isShown: true });
      else if (element.firstChild && !element.contains(document.activeElement)) setState({ isShown: false, last: element.offsetHeight });
    });
    screen.observe(element);
    return () => screen.unobserve(element);
  }, []);
  return html`<div ref=${node} style=${{ minHeight: `${last ?? height}px` }}>${isShown && render()}</div>`;
}

function follow({ data: { meta } }) {
  if (meta.run) go(`runs/${meta.run}`);
  else setView({ seeds_of: meta.label });
}

function Panel({ metric, grid }) {
  const { data, error, stale } = useLive(grid.addressOf(metric), grid.every);
  const pins = namesIn(grid.view.pins);
  const verb = pins.includes(metric) ? "Unpin" : "Pin";
  function pin() {
    const section = document.activeElement.closest("section");
    setView({ pins: flipped(pins, metric).join("\n") });
    // The button goes with its panel, so the focus stays with the section.
    setTimeout(() => (section?.isConnected ? section.querySelector("h2 button") : document.querySelector("#workspace input")).focus({ preventScroll: true }));
  }
  return html`<div class="panel ${stale && data ? "stale" : ""}">
    <header><h3 title=${metric}>${metric}</h3><button type="button" class="quiet" aria-label="${verb} ${metric}" onClick=${pin}>${verb}</button></header>
    ${data && !error ? html`<${Plot} name="${ZOOM} ${metric}" shares=${ZOOM} figure=${data.figure} onPoint=${follow} /><${Warnings} texts=${data.notes} />` : html`<${Pending} error=${error} />`}
  </div>`;
}

export function Section({ title, metrics, grid }) {
  const closed = namesIn(grid.view.closed);
  const isOpen = !closed.includes(title);
  const rows = Array.from({ length: isOpen ? Math.ceil(metrics.length / grid.across) : 0 }, (_, row) => metrics.slice(row * grid.across, (row + 1) * grid.across));
  const row = (names) => html`<div class="panels" style=${{ "--across": grid.across }}>${names.map((metric) => html`<${Panel} key=${metric} metric=${metric} grid=${grid} />`)}</div>`;
  return html`<section class="card section">
    <h2>
      <button type="button" aria-expanded=${String(isOpen)} onClick=${() => setView({ closed: flipped(closed, title).join("\n") })}>
        ${title} <span class="muted">${number(metrics.length)}</span>
      </button>
    </h2>
    ${rows.map((names, index) => html`<${OnScreen} key="${index} ${grid.rows}" height=${grid.rows * PLOT_PIXELS + HEADING_PIXELS} render=${() => row(names)} />`)}
  </section>`;
}
