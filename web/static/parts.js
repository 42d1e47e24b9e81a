// Small components that several pages use.
import { html, useContext, useEffect } from "./lib.js";
import { STATUSES, number } from "./format.js";
import { setView, useLocation } from "./location.js";
import { App } from "./session.js";
import { useKept } from "./store.js";

export function Title({ children, text }) {
  useEffect(() => void (document.title = `${text} · critlab`), [text]);
  return html`<div class="title"><h1>${text}</h1>${children}</div>`;
}

export const Problem = ({ error }) => error && html`<p class="problem" role="alert">${error.message}</p>`;

export const Pending = ({ error }) =>
  error ? html`<${Problem} error=${error} />` : html`<p class="empty" role="status">Loading…</p>`;

export const Card = ({ title, tools, id, children }) =>
  html`<section class="card" id=${id}>
    ${title && html`<header><h2>${title}</h2>${tools}</header>`}${children}
  </section>`;

// It is still open after Back or a reload, so the page is as tall as its scroll position expects.
export function Details({ name, children, ...attributes }) {
  const [open, setOpen] = useKept(`open ${name} ${useLocation().entry}`);
  return html`<details open=${Boolean(open)} onToggle=${({ currentTarget }) => setOpen(currentTarget.open || null)} ...${attributes}>${children}</details>`;
}

export const Status = ({ status }) => html`<span class="status ${status}">${status}</span>`;

export const Counts = ({ counts }) =>
  html`<span class="row">
    ${STATUSES.filter((status) => counts[status]).map(
      (status) => html`<span class="status ${status}">${counts[status]} ${status}</span>`,
    )}
  </span>`;

export const Progress = ({ run }) =>
  html`<span class="progress">
    ${run.total_steps && html`<progress max=${run.total_steps} value=${run.step} aria-label="Progress" />`}
    ${number(run.step)}
  </span>`;

const DASHES = { dash: "5 3", dot: "2 2", dashdot: "5 2 2 2", longdash: "9 3", longdashdot: "9 2 2 2" };

export function Method({ name, text, style }) {
  const known = useContext(App).methods.find(({ method }) => method === name);
  const { colour, dash } = style ?? known ?? { colour: "gray" };
  return html`<span class="method">
    <svg width="18" height="4" aria-hidden="true">
      <path d="M0 2h18" stroke=${colour} stroke-width="3" stroke-dasharray=${DASHES[dash]} />
    </svg>${text ?? name}
  </span>`;
}

// Each option is a value, or a pair of value and text.
export const Options = ({ options }) =>
  options.map((each) => [each].flat()).map(([key, text]) => html`<option key=${key} value=${key}>${text ?? key}</option>`);

export const Select = ({ label, value, options, onChange }) =>
  html`<label>
    <span>${label}</span>
    <select aria-label=${label} value=${value} onChange=${(event) => onChange(event.target.value)}>
      <${Options} options=${options} />
    </select>
  </label>`;

// A choice that is kept in the address. The first option is the default.
export const ViewSelect = ({ view, name, options, label }) =>
  html`<${Select} label=${label} options=${options} value=${view[name] ?? [options[0]].flat()[0]}
    onChange=${(value) => setView({ [name]: value, page: null })} />`;

export const Search = ({ view, hint }) =>
  html`<label class="grow">
    <span>Search</span>
    <input type="search" placeholder=${hint} maxlength="200" value=${view.search ?? ""}
      onInput=${(event) => setView({ search: event.target.value, page: null })} />
  </label>`;

export const Facts = ({ facts }) =>
  html`<dl>${Object.entries(facts).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
