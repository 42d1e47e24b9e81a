import { html } from "../lib.js";
import { Action, Download } from "../acting.js";
import { url } from "../api.js";
import { Archive, Archived, EditDialog, Tags } from "../filing.js";
import { duration, isActive, moment, number, runTitle, runsCode, text } from "../format.js";
import { go, link } from "../location.js";
import { Notes } from "../notes.js";
import { useDialog } from "../overlays.js";
import { Card, Facts, Method, Pending, Problem, Progress, Status, Title } from "../parts.js";
import { Plot, SaveFigure, useColumns } from "../plot.js";
import { useLive } from "../reading.js";
import { Writer, useSession } from "../session.js";
import { ExtendDialog } from "../study/arms.js";
import { Smoothing, smoothingOf } from "../study/controls.js";
import { Exclusion } from "../study/history.js";
import { Code, Log } from "./code.js";
import { Files, Packages } from "./files.js";
import { Policy } from "./policy.js";

// Nested values become rows of their own.
const flat = (values) =>
  Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) =>
      value?.constructor === Object
        ? Object.entries(value).map(([inner, each]) => [`${name}.${inner}`, text(each)])
        : [[name, text(value)]],
    ),
  );

function Actions({ run }) {
  const [dialog, open] = useDialog("run");
  const [path, close] = [`runs/${run.id}`, () => open(null)];
  const post = (what) => (send) => send("POST", `${path}/${what}`);
  const remove = (send) => send("DELETE", path).then(() => go("runs"));
  const ended = !isActive(run) && !run.external;
  const { data: study } = useLive(run.study_id && !run.external && url(`studies/${run.study_id}`), 0);
  const extensible = run.checkpoint_step != null && run.trial == null && (!run.study_id || study?.stage === "final");
  return html`<${Writer} of=${run}>
    ${isActive(run) && html`<${Action} key="cancel" label="Cancel" doing="Cancelling…" work=${post("cancel")} />`}
    <${Writer} code=${run.runs_code}>
      ${ended && run.status !== "succeeded" && html`<${Action} label="Retry" doing="Retrying…" work=${post("retry")} />`}
      ${ended && extensible && html`<button onClick=${() => open("extend")}>Extend</button>`}
    <//>
    <button onClick=${() => open("edit")}>Edit</button>
    <${Archive} of=${run} path=${path} />
    <${Action} label="Delete" doing="Deleting…" question="Delete this run, with its points and files?" work=${remove} />
    ${dialog === "edit" && html`<${EditDialog} of=${run} kind="run" path=${path} onClose=${close} />`}
    ${dialog === "extend" && html`<${ExtendDialog} kind="run" path=${path} steps=${run.total_steps} onClose=${close} />`}
  <//>`;
}

function Health({ health }) {
  const sizes = `Its influence is ${number(health.influence)}; the threshold is ${number(health.threshold)}.`;
  if (health.overwhelming)
    return html`<p class="warning">The meta-critic is all that moves the actor: the critic's gradient has vanished, as when every action is at its bound. ${sizes}</p>`;
  return health.active
    ? html`<p class="note">The meta-critic is active. ${sizes}</p>`
    : html`<p class="warning">The meta-critic has been inactive since step ${number(health.inactive_since)}. ${sizes}</p>`;
}

function Task({ task }) {
  const tools = task.code && html`<${Download} class="button" href=${url(`code/${task.code}/archive`)} label="Download its code" />`;
  return html`<${Card} title="Task" id="task" tools=${tools}><${Facts} facts=${flat(task)} /><//>`;
}

export function RunPage({ id, view }) {
  const { data: run, error } = useLive(url(`runs/${id}`));
  const options = { ...smoothingOf(view), columns: useColumns(), max_points: 1000 };
  const { data: figure, error: undrawn } = useLive(run && url(`runs/${id}/_figure`, options));
  const ownCode = run && runsCode(run);
  const { data: log } = useLive(run && !run.external && url(`runs/${id}/log`), ownCode && isActive(run) ? 1 : 3, String);
  const { needs_token } = useSession();
  if (!run) return html`<${Pending} error=${error} />`;
  const title = runTitle(run);
  const facts = {
    Method: html`<${Method} name=${run.method} />`,
    ...(run.name && { Task: `${run.env}, seed ${run.seed}` }),
    ...(run.study && { Study: html`<a href=${link(`studies/${run.study_id}`)}>${run.study}</a>` }),
    ...(needs_token && { Owner: run.owner }),
    ...(run.status === "queued" && !run.reused_from && { "Place in the queue": run.queue_position ? number(run.queue_position) : "past 1,000" }),
    ...(run.priority !== 0 && { Priority: run.priority }),
    ...(run.reused_from && { "Copied from": html`<a href=${link(`runs/${run.reused_from}`)}>${run.reused_from}</a>` }),
    Steps: html`<${Progress} run=${run} />`,
    Return: number(run.last_return),
    "Steps/s": number(run.steps_per_second),
    Elapsed: duration(run.elapsed_seconds),
    "Time left": duration(run.seconds_left),
    Started: moment(run.started_at),
  };
  const { packages, ...provenance } = run.provenance;
  const task = run.external ? null : run.spec.task;
  const spec = Object.fromEntries(Object.entries(run.spec).filter(([name]) => !(task && name === "task")));
  const record = { id: run.id, attempt: run.attempt, ...(run.worker && { worker: run.worker }), ...provenance };
  const tools = html`<span class="row">
    ${run.metrics.length > 12 && html`<a href=${link("compare", { runs: run.id, tab: "workspace" })}>All ${number(run.metrics.length)} in the workspace</a>`}
    <${SaveFigure} name="metrics" file=${title} />
  </span>`;
  return html`<${Title} text=${title}>
      <${Status} status=${run.status} /><${Archived} of=${run} /><${Tags} of=${run} list="runs" />
      <div class="row grow end"><${Actions} run=${run} /></div>
    <//>
    <${Exclusion} run=${run} /><${Notes} of=${run} list="runs" /><${Problem} error=${error} />
    <${Problem} error=${run.error && { message: run.error }} />
    ${[run.waiting, ...run.notices, ...(run.warnings ?? [])].map((notice) => notice && html`<p class="warning">${notice}</p>`)}
    ${run.building && html`<p class="note" role="status">${run.building}</p>`}
    ${run.meta_critic && html`<${Health} health=${run.meta_critic} />`}
    <div class="card tiles"><${Facts} facts=${facts} /></div>
    <${Card} title="Metrics" tools=${tools}>
      <div class="controls"><${Smoothing} view=${view} /></div>
      ${figure ? html`<${Plot} name="metrics" figure=${figure} />` : html`<${Pending} error=${undrawn} />`}
    <//>
    ${ownCode && log && html`<${Log} title="Output" text=${log} />`}
    ${ownCode && html`<${Code} run=${run} />`}
    ${task && html`<${Task} task=${task} />`}
    ${(ownCode || run.external) && html`<${Files} run=${run} />`}
    <${Packages} run=${run} />
    ${run.policies.length > 0 && html`<${Policy} run=${run} />`}
    <div class="columns">
      ${Object.entries({ Spec: spec, Resolved: run.resolved, Provenance: record }).map(
        ([heading, values]) =>
          Object.keys(values).length > 0 && html`<${Card} title=${heading}><${Facts} facts=${flat(values)} /><//>`,
      )}
    </div>
    ${!ownCode && log && html`<${Log} title="Log" text=${log} />`}`;
}
