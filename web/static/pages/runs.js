import { html } from "../lib.js";
import { url } from "../api.js";
import { Archived, FilingFilters, Tags, useOwnerColumns } from "../filing.js";
import { STATUSES, duration, moment, number, plural } from "../format.js";
import { link, setView } from "../location.js";
import { Card, Method, Pending, Problem, Progress, Search, Status, Title, ViewSelect } from "../parts.js";
import { useLive } from "../reading.js";
import { Writer } from "../session.js";
import { Pages, Table, ticksOf, useExistingTicks, useList } from "../table.js";
import { ColumnChooser, OnlyDiffering, useAddedColumns } from "./columns.js";

const ArmLabel = ({ run }) => html`<${Method} name=${run.method} text=${run.arm_label} />`;

// On a phone, this cell stands in for the minor columns.
const Name = ({ run }) =>
  html`<div class="name">
    <a href=${link(`runs/${run.id}`)}>${run.name ?? run.id}</a><${Tags} of=${run} list="runs" /><${Archived} of=${run} />
    ${run.excluded && html`<span class="status" title=${run.excluded}>excluded</span>`}
    <small class="phone muted">${run.arm_label ?? run.method} · ${run.env} · seed ${run.seed}</small>
  </div>`;

const State = ({ run }) =>
  html`<span title=${run.error ?? run.waiting}>
    <${Status} status=${run.status} />${run.queue_position && html` <small class="muted" title="Its place in the queue">#${number(run.queue_position)}</small>`}
  </span>`;

export const RUN_COLUMNS = [
  { name: "Run", sort: "name", cell: (run) => html`<${Name} run=${run} />` },
  { name: "Study", sort: "study", minor: true, cell: (run) => run.study && html`<a class="name" href=${link(`studies/${run.study_id}`)}>${run.study}</a>` },
  { name: "Method", sort: "method", minor: true, cell: (run) => html`<div class="name"><${ArmLabel} run=${run} /></div>` },
  { name: "Task", sort: "env", minor: true, cell: (run) => html`<span class="wraps">${run.env}</span>` },
  { name: "Seed", sort: "seed", minor: true, numeric: true, cell: (run) => run.seed },
  { name: "Status", sort: "status", cell: (run) => html`<${State} run=${run} />` },
  { name: "Steps", sort: "step", minor: true, cell: (run) => html`<${Progress} run=${run} />` },
  { name: "Time left", minor: true, numeric: true, cell: (run) => duration(run.seconds_left) },
  { name: "Return", sort: "return", numeric: true, cell: (run) => number(run.last_return) },
];
const PRIORITY = { name: "Priority", sort: "priority", minor: true, numeric: true, cell: (run) => run.priority };
const CREATED = { name: "Created", sort: "created", minor: true, cell: (run) => html`<span class="muted wraps">${moment(run.created_at)}</span>` };
// Added columns take the room of those that say least about a setting.
const GIVE_WAY = ["Steps", "Time left", "Priority", "Owner", "Created"];

const choices = (...values) => [["", "Any"], ...new Set(values.filter(Boolean))];

export function RunsPage({ view }) {
  const { search, status, method, env, study, tag, owner, archived } = view;
  const filters = { search, status, method, env, study, tag, owner, archived };
  const { added, asked } = useAddedColumns(view);
  const usual = [...RUN_COLUMNS, PRIORITY, ...useOwnerColumns(), CREATED];
  const columns = added.length ? [...usual.filter(({ name }) => view.sort?.endsWith(name) || !GIVE_WAY.includes(name)), ...added] : usual;
  const { data, error, stale } = useList("runs", { ...filters, ...asked }, view, columns, "status");
  const offered = useLive(url("_choices"), 30).data ?? { methods: [], envs: [] };
  useExistingTicks("runs", view);
  const searchBox = html`<${Search} view=${view} hint="Words, lr<1e-3 or tag:rl" />`;
  if (!data) return html`<${Pending} error=${error} />${error && html`<div class="controls">${searchBox}<a href="#/runs">Reset the view</a></div>`}`;
  const { items, total } = data;
  const { ticked, column } = ticksOf(view, items, ({ id }) => id);
  const shown = columns.filter((each) => each !== PRIORITY || view.sort?.endsWith(PRIORITY.name) || items.some(({ priority }) => priority));
  const stuck = new Set(items.map((run) => run.waiting).filter((why) => why && !why.startsWith("Waiting")));
  const none = Object.values(filters).some(Boolean)
    ? "No run matches."
    : html`<strong>No runs yet.</strong><${Writer}><a href="#/submit?kind=run">Submit one</a>.<//>`;
  return html`<${Title} text="Runs">
      ${ticked.length
        ? html`<span class="row">
            <button onClick=${() => setView({ ticked: null, differing: null })}>Untick all</button>
            <a class="button primary" href=${link("compare", { runs: view.ticked })}>Compare ${plural(ticked.length, "run")}</a>
          </span>`
        : items.length > 1 && html`<span class="muted">Tick runs to compare them.</span>`}
    <//>
    <${Problem} error=${error} />
    ${[...stuck].map((why) => html`<p class="warning">${why}</p>`)}
    <${Card}>
      <div class="controls">
        ${searchBox}
        <${ViewSelect} view=${view} name="status" label="Status" options=${choices(...STATUSES)} />
        <${ViewSelect} view=${view} name="method" label="Method" options=${choices(method, ...offered.methods)} />
        <${ViewSelect} view=${view} name="env" label="Task" options=${choices(env, ...offered.envs)} />
        <${FilingFilters} view=${view} />
        ${ticked.length > 1 && html`<${OnlyDiffering} view=${view} />`}
        <${ColumnChooser} view=${view} runs=${items} />
        ${(study || tag) && html`<button onClick=${() => setView({ study: null, tag: null, page: null })}>Show all studies</button>`}
      </div>
      ${items.length
        ? html`<div class="runs"><${Table} columns=${[column, ...shown]} rows=${items} view=${view} stale=${stale} /></div><${Pages} view=${view} total=${total} />`
        : html`<p class="empty">${none}</p>`}
    <//>`;
}
