// The controls of the view. Each is a parameter of the address, and of the API.
import { html } from "../lib.js";
import { url } from "../api.js";
import { setView } from "../location.js";
import { Method, Select, ViewSelect } from "../parts.js";
import { useLive } from "../reading.js";

export const smoothingOf = ({ smoothing, window, weight }) => ({ smoothing, window, weight });

export function optionsOf(view) {
  const { runs, include, env, hide, metric, x, band, seeds, log, score, goal, threshold, baseline, normalisation } = view;
  return { runs, include, env, hide, metric, x, band, seeds, log, score, goal, threshold, baseline, normalisation, ...smoothingOf(view) };
}

// Names hold no line break, so that can part them.
export const namesIn = (text) => text?.split("\n").filter(Boolean) ?? [];
export const flipped = (names, name) => (names.includes(name) ? names.filter((each) => each !== name) : [...names, name]);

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

export const LineControls = ({ view }) =>
  html`<${ViewSelect} view=${view} name="x" label="Against" options=${[["steps", "Steps"], ["updates", "Updates"], ["time", "Wall time"]]} />
    <${ViewSelect} view=${view} name="band" label="Band"
      options=${[["std", "Standard deviation"], ["se", "Standard error"], ["ci", "95% interval"], ["minmax", "Min to max"], ["none", "None"]]} />
    <${Smoothing} view=${view} />
    <${Toggle} view=${view} name="seeds" label="Single seeds" />
    <${Toggle} view=${view} name="log" label="Log scale" />`;

export const CurveControls = ({ view, page }) =>
  html`<div class="controls">
    <${Select} label="Metric" options=${[...new Set([...page.metrics, page.metric])]} value=${page.metric} onChange=${(metric) => setView({ metric, goal: null, threshold: null, ...(view.threshold && { score: null }) })} />
    <${LineControls} view=${view} />
  </div>`;

// Which methods and tasks the whole page shows, and its exports.
export function Legend({ view, page }) {
  const hidden = namesIn(view.hide);
  const asked = page.envs.filter((env) => namesIn(view.env).some((name) => name.toLowerCase() === env.toLowerCase()));
  const tasks = asked.length ? asked : page.envs;
  // The first press picks that task alone, and later ones add or drop one.
  function pick(env) {
    const now = flipped(asked, env);
    setView({ env: now.length < page.envs.length ? now.join("\n") : null });
  }
  return html`<div class="legend" role="group" aria-label="Methods and tasks to show">
    ${Object.entries(page.styles).map(
      ([label, style]) => html`<button aria-pressed=${String(!hidden.includes(label))} onClick=${() => setView({ hide: flipped(hidden, label).join("\n") })}>
        <${Method} name=${label} style=${style} />
      </button>`,
    )}
    ${page.envs.length > 1 &&
    html`<span class="tasks">
      ${page.envs.map((env) => html`<button aria-pressed=${String(tasks.includes(env))} onClick=${() => pick(env)}>${env}</button>`)}
    </span>`}
  </div>`;
}

// Other studies, whose runs are compared with this one's where they are.
export function Include({ page }) {
  const studies = useLive(url("studies", { limit: 1000 }), 0).data?.items ?? [];
  const others = studies.map(({ name }) => name).filter((name) => name !== page.title && !page.included.includes(name));
  // A label or a task of the study that goes would be left in the view.
  const drop = (name) => setView({ include: flipped(page.included, name).join("\n"), baseline: null, env: null });
  return html`<${Select} label="With" value="" options=${[["", "Another study…"], ...others]}
      onChange=${(name) => setView({ include: [...page.included, name].join("\n") })} />
    ${page.included.map((name) => html`<button aria-label="Stop comparing with ${name}" onClick=${() => drop(name)}>${name} ✕</button>`)}`;
}
