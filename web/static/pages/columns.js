// Columns that the reader adds to the list of runs: a setting, or a metric's last, highest or lowest value.
import { html } from "../lib.js";
import { url } from "../api.js";
import { number, text } from "../format.js";
import { setView } from "../location.js";
import { useDialog, Dialog } from "../overlays.js";
import { useLive } from "../reading.js";
import { useKept } from "../store.js";
import { flipped, namesIn } from "../study/controls.js";

const MOST = 50;
const OFFERED = 60;
const KINDS = { last: "last", max: "highest", min: "lowest" };
const OWN_COLUMNS = ["env", "seed", "total_steps", "name", "tags", "priority", "method", "algo", "variant"];

const flat = (values, prefix = "") =>
  Object.entries(values).flatMap(([name, value]) => (value?.constructor === Object ? flat(value, `${prefix}${name}.`) : [[prefix + name, value]]));

// By the names that the search takes.
function settingsOf({ spec, external }) {
  const { config, ...own } = spec;
  return new Map(external ? flat(spec) : [...flat(own).filter(([name]) => !OWN_COLUMNS.includes(name)), ...flat(config ?? {})]);
}

function settingNames(runs) {
  const each = runs.map(settingsOf);
  const all = [...new Set(each.flatMap((settings) => [...settings.keys()]))].toSorted();
  return { all, differing: all.filter((name) => new Set(each.map((settings) => JSON.stringify(settings.get(name)))).size > 1) };
}

const Setting = ({ value }) =>
  value == null ? "–" : html`<span title=${text(value)}>${typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(6)) : text(value)}</span>`;

function columnOf(key) {
  const [, kind, name] = key.match(/^(\w+):(.*)$/s) ?? [];
  if (kind === "setting") return { name, sort: key, numeric: true, cell: ({ columns }) => html`<${Setting} value=${columns[key]} />` };
  return Object.hasOwn(KINDS, kind) ? { name: `${name} (${KINDS[kind]})`, sort: key, numeric: true, cell: ({ columns }) => number(columns[key]) } : null;
}

// Gives the added columns, and what the list has to ask for.
export function useAddedColumns(view) {
  const ids = view.differing && view.ticked;
  const ticked = useLive(ids && url("runs", { ids, archived: "any", limit: 1000 }), 0).data?.items ?? [];
  const differing = settingNames(ticked).differing.map((name) => `setting:${name}`);
  const keys = [...new Set([...differing, ...namesIn(view.columns)])].filter(columnOf).slice(0, MOST);
  return { added: keys.map(columnOf), asked: { columns: keys, ...(ids && { ids, archived: "any" }) } };
}

export const OnlyDiffering = ({ view }) =>
  html`<label class="chip">
    <input type="checkbox" checked=${Boolean(view.differing)} onChange=${({ target }) => setView({ differing: target.checked || null, page: null })} />
    Only the ticked, and what differs
  </label>`;

function ColumnsDialog({ view, runs, onClose }) {
  const [filter, setFilter] = useKept("columns filter");
  const chosen = namesIn(view.columns);
  const matching = (names) => names.filter((name) => name.toLowerCase().includes((filter ?? "").trim().toLowerCase()));
  const { all, differing } = settingNames(runs);
  const settings = matching([...new Set([...differing, ...all])]);
  const metrics = matching([...new Set(runs.flatMap((run) => run.metrics))].toSorted());
  const flip = (key) => setView({ columns: flipped(chosen, key).join("\n") });
  const box = (key, label) =>
    html`<label class="chip" key=${key}>
      <input type="checkbox" aria-label=${columnOf(key).name} checked=${chosen.includes(key)} disabled=${chosen.length >= MOST && !chosen.includes(key)} onChange=${() => flip(key)} />${label}
    </label>`;
  const more = (names) => names.length > OFFERED && html`<p class="muted">${number(names.length - OFFERED)} more. Type a part of the name.</p>`;
  return html`<${Dialog} title="Columns" onClose=${onClose}>
    <label><span>Find a setting or a metric of the runs on this page</span><input value=${filter ?? ""} onInput=${({ target }) => setFilter(target.value)} /></label>
    <fieldset><legend>Settings, with those that differ first</legend>${settings.slice(0, OFFERED).map((name) => box(`setting:${name}`, name))}</fieldset>
    ${more(settings)}
    <fieldset>
      <legend>Metrics</legend>
      ${metrics.slice(0, OFFERED).map((name) => html`<div class="row metric" key=${name}><span class="grow">${name}</span>${Object.entries(KINDS).map(([kind, label]) => box(`${kind}:${name}`, label))}</div>`)}
    </fieldset>
    ${more(metrics)}
    ${chosen.length > 0 && html`<p><button type="button" onClick=${() => setView({ columns: null })}>Remove all ${chosen.length}</button></p>`}
  <//>`;
}

export function ColumnChooser({ view, runs }) {
  const [dialog, open] = useDialog("columns");
  return html`<button type="button" onClick=${() => open("columns")}>Columns</button>
    ${dialog && html`<${ColumnsDialog} view=${view} runs=${runs} onClose=${() => open(null)} />`}`;
}
