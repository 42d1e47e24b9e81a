import { html, useContext, useState } from "../lib.js";
import { STATUSES, duration, moment, number, plural } from "../format.js";
import { link } from "../location.js";
import { useEveryPage } from "../paging.js";
import { App, Card, Method, Pending, Problem, Progress, Search, Status, Table, Title, ViewSelect } from "../parts.js";

export const RUN_COLUMNS = [
  { name: "Run", by: (r) => r.name ?? r.id, cell: (r) => html`<a href=${link(`runs/${r.id}`)}>${r.name ?? r.id}</a>` },
  { name: "Study", by: (r) => r.study, cell: (r) => r.study && html`<a href=${link(`studies/${r.study_id}`)}>${r.study}</a>` },
  { name: "Method", by: (r) => r.method, cell: (r) => html`<${Method} name=${r.method} />` },
  { name: "Task", by: (r) => r.env },
  { name: "Seed", by: (r) => r.seed, numeric: true },
  { name: "Status", by: (r) => r.status, cell: (r) => html`<span title=${r.error ?? r.waiting}><${Status} status=${r.status} /></span>` },
  { name: "Steps", by: (r) => r.step, cell: (r) => html`<${Progress} run=${r} />` },
  { name: "Time left", by: (r) => r.seconds_left, cell: (r) => duration(r.seconds_left), numeric: true },
  { name: "Return", by: (r) => r.last_return, cell: (r) => number(r.last_return), numeric: true },
];
const CREATED = { name: "Created", by: (r) => r.created_at, cell: (r) => html`<span class="muted">${moment(r.created_at)}</span>` };

const runningFirst = (runs) => runs.toSorted((a, b) => (b.status === "running") - (a.status === "running"));

export function RunsPage({ view }) {
  const { search, status, method, env, study, tag } = view;
  const filters = { search, status, method, env, study, tag };
  const { items, error, more } = useEveryPage("runs", filters);
  const [picked, setPicked] = useState([]);
  const { methods } = useContext(App);
  if (!items) return html`<${Pending} error=${error} />`;
  const ids = items.map(({ id }) => id);
  const box = (label, own) =>
    html`<input type="checkbox" aria-label=${label} checked=${own.every((id) => picked.includes(id))}
      onChange=${({ target }) => setPicked([...picked.filter((id) => !own.includes(id)), ...(target.checked ? own : [])])} />`;
  const pick = { head: box("Pick all", ids), cell: (run) => box(`Pick ${run.id}`, [run.id]) };
  const choices = (all, ...values) => [["", all], ...new Set(values.filter(Boolean))];
  const filtered = Object.values(filters).some(Boolean);
  const waiting = new Set(items.map((run) => run.waiting).filter((why) => why && !why.startsWith("Waiting")));
  return html`<${Title} text="Runs">
      ${picked.length
        ? html`<a class="button primary" href=${link("compare", { runs: picked.join() })}>Compare ${plural(picked.length, "run")}</a>`
        : items.length > 1 && html`<span class="muted">Tick runs to compare them.</span>`}
    <//>
    <${Problem} error=${error} />
    ${[...waiting].map((why) => html`<p class="warning">${why}</p>`)}
    <${Card}>
      <div class="controls">
        <${Search} view=${view} hint="Name, method, task, study or tag" />
        <${ViewSelect} view=${view} name="status" label="Status" options=${choices("Any", ...STATUSES)} />
        <${ViewSelect} view=${view} name="method" label="Method"
          options=${choices("Any", ...[...methods, ...items, view].map((each) => each.method))} />
        <${ViewSelect} view=${view} name="env" label="Task" options=${choices("Any", env, ...items.map((run) => run.env))} />
        ${(study || tag) && html`<a class="button" href="#/runs">Show all studies</a>`}
      </div>
      ${items.length
        ? html`<${Table} columns=${[pick, ...RUN_COLUMNS, CREATED]} rows=${runningFirst(items)} view=${view} />${more}`
        : html`<p class="empty">${filtered ? "No run matches." : html`<strong>No runs yet.</strong> <a href="#/submit?kind=run">Submit one</a>.`}</p>`}
    <//>`;
}
