// Progress of methods by tasks, and what sets the groups apart.
import { html } from "../lib.js";
import { number } from "../format.js";
import { link } from "../location.js";
import { Card, Method } from "../parts.js";
import { Table } from "../table.js";

const SIGNS = { succeeded: "✓", failed: "✕", cancelled: "–" };

function Seed({ run }) {
  const text = `Seed ${run.seed}: ${run.status} at step ${number(run.step)}. ${run.excluded ? `Excluded: ${run.excluded}` : (run.error ?? run.waiting ?? "")}`;
  const done = run.status === "running" ? (100 * run.step) / (run.total_steps ?? 2 * run.step) : 0;
  return html`<a class="seed ${run.status} ${run.excluded ? "excluded" : ""}" href=${link(`runs/${run.id}`)} title=${text} aria-label=${text}
    style="--done: ${done}%">${SIGNS[run.status]}</a>`;
}

const method = (page) => ({ name: "Method", cell: ({ label }) => html`<${Method} name=${label} style=${page.styles[label]} />` });

export function Matrix({ page }) {
  const envs = [...new Set(page.groups.map(({ env }) => env))];
  const cells = new Map(page.groups.map(({ env, label, runs }) => [`${env}\n${label}`, runs]));
  const runsOf = (label, env) => cells.get(`${env}\n${label}`) ?? [];
  const columns = envs.map((env) => ({
    name: env,
    cell: ({ label }) => html`<span class="seeds">${runsOf(label, env).map((run) => html`<${Seed} key=${run.id} run=${run} />`)}</span>`,
  }));
  const runs = page.groups.flatMap((group) => group.runs.map((run) => ({ ...run, group })));
  return html`<${Card} id="progress" title="Progress">
    <${Table} columns=${[method(page), ...columns]} rows=${[...new Set(page.groups.map(({ label }) => label))].map((label) => ({ label }))} />
    ${[...new Set(runs.map(({ waiting }) => waiting))].map((why) => why && html`<p class="note">${why}</p>`)}
    ${runs
      .filter(({ status }) => status === "failed")
      .map(({ id, seed, error, group }) => html`<p class="problem"><a href=${link(`runs/${id}`)}>${group.label} on ${group.env}, seed ${seed}</a>: ${error ?? "failed"}</p>`)}
  <//>`;
}

export function Differences({ page }) {
  const rows = page.groups.map(({ label, spec }) => ({ label, values: page.differences.map((name) => spec[name] ?? "–") }));
  const distinct = [...new Map(rows.map((row) => [JSON.stringify(row), row])).values()];
  const columns = page.differences.map((name, index) => ({ name, cell: ({ values }) => values[index] }));
  return html`<${Card} id="differences" title="Differences in the specs">
    ${columns.length ? html`<${Table} columns=${[method(page), ...columns]} rows=${distinct} />` : html`<p class="muted">None, beyond seed and task.</p>`}
  <//>`;
}
