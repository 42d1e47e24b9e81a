import { html } from "../lib.js";
import { link } from "../location.js";
import { Card, Details, Method, ViewSelect } from "../parts.js";
import { Table } from "../table.js";
import { Include } from "./controls.js";
import { Forest, Warnings } from "./forest.js";
import { Question, ScoreControls } from "./objective.js";
import { Ranking } from "./ranking.js";

export function Verdicts({ page, view, save, path, study }) {
  const { comparisons } = page.summary;
  const { disclosures } = page.objective;
  const notes = page.summary.notes.filter((note) => !disclosures.includes(note));
  const tools = html`<div class="controls">
    <${ScoreControls} page=${page} view=${view} />
    <${ViewSelect} view=${view} name="baseline" label="Baseline" options=${[["", "Each method's own"], ...Object.keys(page.styles)]} />
    ${!view.runs && html`<${Include} page=${page} />`}
    ${comparisons.length > 0 && save}
  </div>`;
  return html`<${Card} id="verdicts" title="Verdicts" tools=${tools}>
    <${Question} page=${page} path=${path} study=${study} />
    <${Warnings} texts=${disclosures} />
    ${page.ranked && html`<${Ranking} page=${page} />`}
    ${comparisons.length > 0 &&
    html`<${Forest} forest=${page.forest} />
      <p class="muted key">${page.forest.key} Open a row for its numbers.</p>`}
    ${notes.map((note) => html`<p class="note">${note}</p>`)}
    ${!comparisons.length && !notes.length && html`<p class="empty">A verdict takes two arms.</p>`}
  <//>`;
}

export function Scores({ page, view }) {
  const rows = page.summary.rows.map((row, index) => ({ ...row, cells: page.table.cells[index] }));
  const columns = page.table.head.map((name, index) => ({
    name,
    numeric: index > 1,
    by: (row) => row[page.table.fields[index]],
    cell: (row) => (index === 1 ? html`<${Method} name=${row.cells[1]} style=${page.styles[row.label]} />` : row.cells[index]),
  }));
  // The warnings about a group that is compared stand with its verdicts.
  const compared = new Set(page.summary.comparisons.flatMap(({ env, method, baseline }) => [`${env}\n${method}`, `${env}\n${baseline}`]));
  const alone = rows.filter(({ env, label }) => !compared.has(`${env}\n${label}`));
  const lost = rows.flatMap((row) => Object.entries(row.left_out).map(([id, why]) => ({ ...row, id, why })));
  return html`<${Card} id="scores" title="Scores">
    <${Table} columns=${columns} rows=${rows} view=${view} />
    <p class="muted">
      Of ${page.summary.metric}, as mean ± standard deviation across seeds. The first two are the two meanings of
      “max average return”; the final mean is over each seed's last 10 evaluations, of those in the second half of its run.
    </p>
    <${Warnings} texts=${alone.flatMap(({ env, warnings }) => warnings.map((text) => `${env}: ${text}`))} />
    ${lost.length > 0 &&
    html`<${Details} name="not counted">
      <summary>Not counted: ${lost.length}</summary>
      <ul>${lost.map(({ id, env, label, why }) => html`<li><a href=${link(`runs/${id}`)}>${label} on ${env}</a>: ${why}</li>`)}</ul>
    <//>`}
  <//>`;
}
