// The controls above the curves. Each is a parameter of the address, and of the API.
import { html } from "../lib.js";
import { setView } from "../location.js";
import { Method, Select, ViewSelect } from "../parts.js";

export const smoothingOf = ({ smoothing, window, weight }) => ({ smoothing, window, weight });

export function optionsOf(view) {
  const { runs, env, metric, x, band, seeds, log, score, baseline, normalisation } = view;
  return { runs, env, metric, x, band, seeds, log, score, baseline, normalisation, ...smoothingOf(view) };
}

// Labels hold no line break, so that can part them.
export const hiddenOf = (view) => view.hide?.split("\n") ?? [];

const AMOUNTS = {
  window: { name: "window", min: 1, max: 100, step: 1, start: 10 },
  ema: { name: "weight", min: 0, max: 0.99, step: 0.01, start: 0.9 },
};

export function Smoothing({ view }) {
  const { name, start, ...range } = AMOUNTS[view.smoothing] ?? {};
  return html`<${ViewSelect} view=${view} name="smoothing" label="Smoothing"
      options=${[["none", "None"], ["window", "Moving window"], ["ema", "Debiased EMA"]]} />
    ${name &&
    html`<label>
      <span>${name} ${view[name] ?? start}</span>
      <input type="range" ...${range} value=${view[name] ?? start} onInput=${({ target }) => setView({ [name]: target.value })} />
    </label>`}`;
}

const Toggle = ({ view, name, label }) =>
  html`<label class="chip">
    <input type="checkbox" checked=${Boolean(view[name])} onChange=${({ target }) => setView({ [name]: target.checked || null })} />
    ${label}
  </label>`;

export const CurveControls = ({ view, page }) =>
  html`<div class="controls">
    <${Select} label="Metric" options=${[...new Set([...page.metrics, page.metric])]} value=${page.metric} onChange=${(metric) => setView({ metric })} />
    ${page.envs.length > 1 && html`<${ViewSelect} view=${view} name="env" label="Task" options=${[["", "All"], ...page.envs]} />`}
    <${ViewSelect} view=${view} name="x" label="Against" options=${[["steps", "Steps"], ["updates", "Updates"], ["time", "Wall time"]]} />
    <${ViewSelect} view=${view} name="band" label="Band"
      options=${[["std", "Standard deviation"], ["se", "Standard error"], ["ci", "95% interval"], ["minmax", "Min to max"], ["none", "None"]]} />
    <${Smoothing} view=${view} />
    <${Toggle} view=${view} name="seeds" label="Single seeds" />
    <${Toggle} view=${view} name="log" label="Log scale" />
  </div>`;

export function Legend({ view, styles }) {
  const hidden = hiddenOf(view);
  function flip(label) {
    const now = hidden.includes(label) ? hidden.filter((each) => each !== label) : [...hidden, label];
    setView({ hide: now.join("\n") });
  }
  return html`<div class="legend" role="group" aria-label="Groups to draw">
    ${Object.entries(styles).map(
      ([label, style]) => html`<button aria-pressed=${String(!hidden.includes(label))} onClick=${() => flip(label)}>
        <${Method} name=${label} style=${style} />
      </button>`,
    )}
  </div>`;
}
