// Small components that several pages use.
import { html, useContext, useEffect } from "./lib.js";
import { STATUSES, number } from "./format.js";
import { setView } from "./location.js";
import { App } from "./session.js";

export { App, Writer } from "./session.js";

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

export function Method({ name, style }) {
  const known = useContext(App).methods.find(({ method }) => method === name);
  const { colour, dash } = style ?? known ?? { colour: "gray" };
  return html`<span class="method">
    <svg width="18" height="4" aria-hidden="true">
      <path d="M0 2h18" stroke=${colour} stroke-width="3" stroke-dasharray=${DASHES[dash]} />
    </svg>${name}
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

// Columns are {name, cell, by, numeric}; one with `by` sorts on a click.
export function Table({ columns, rows, view = {} }) {
  const descending = view.sort?.startsWith("-");
  const sorter = columns.find(({ name, by }) => by && name === view.sort?.replace(/^-/, ""));
  function order(one, other) {
    const [a, b] = [sorter.by(one), sorter.by(other)];
    if (a == null || b == null) return (a == null) - (b == null);
    return (typeof a === "number" ? a - b : a.localeCompare(b)) * (descending ? -1 : 1);
  }
  function heading(column) {
    const [{ name, head, by, numeric }, sorted] = [column, column === sorter];
    const flip = () => setView({ sort: sorted && !descending ? `-${name}` : name });
    return html`<th class=${numeric && "number"} aria-sort=${sorted ? (descending ? "descending" : "ascending") : null}>
      ${by ? html`<button onClick=${flip}>${name}</button>` : (head ?? name)}
    </th>`;
  }
  const cells = (row) =>
    columns.map(({ cell, by, numeric }) => html`<td class=${numeric && "number"}>${(cell ?? by)(row)}</td>`);
  return html`<div class="scroll">
    <table>
      <thead><tr>${columns.map(heading)}</tr></thead>
      <tbody>${(sorter ? rows.toSorted(order) : rows).map((row) => html`<tr key=${row.id}>${cells(row)}</tr>`)}</tbody>
    </table>
  </div>`;
}

export const Facts = ({ facts }) =>
  html`<dl>${Object.entries(facts).map(([name, value]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
