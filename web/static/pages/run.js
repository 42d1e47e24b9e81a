import { html, useEffect, useState } from "../lib.js";
import { send, url, useAction, useLive } from "../api.js";
import { duration, isActive, moment, number, text } from "../format.js";
import { go, link } from "../location.js";
import { Card, Facts, Method, Pending, Problem, Progress, Status, Title, Writer } from "../parts.js";
import { Plot, SaveFigure, useColumns } from "../plot.js";
import { Smoothing, smoothingOf } from "../study/controls.js";
import { Code, Log } from "./code.js";

// Nested values become rows of their own.
const flat = (values) =>
  Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) =>
      value?.constructor === Object
        ? Object.entries(value).map(([inner, each]) => [`${name}.${inner}`, text(each)])
        : [[name, text(value)]],
    ),
  );

function Actions({ run, act }) {
  const post = (what, body) => act(() => send("POST", `runs/${run.id}/${what}`, body));
  function extend() {
    const total_steps = prompt("Train on to how many steps in all?", 2 * run.total_steps);
    if (total_steps) post("extend", { total_steps });
  }
  const remove = () =>
    confirm("Delete this run, with its points and files?") && act(() => (go("runs"), send("DELETE", `runs/${run.id}`)));
  const ended = !isActive(run) && !run.external;
  return html`<${Writer}>
    ${isActive(run) && html`<button onClick=${() => post("cancel")}>Cancel</button>`}
    ${ended && run.status !== "succeeded" && html`<button onClick=${() => post("retry")}>Retry</button>`}
    ${ended && run.checkpoint_step != null && html`<button onClick=${extend}>Extend</button>`}
    <button onClick=${remove}>Delete</button>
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

// From a blob, since Safari streams only what is served in ranges.
function Player({ address }) {
  const [source, setSource] = useState();
  useEffect(() => {
    const loading = fetch(address).then(async (response) => URL.createObjectURL(await response.blob()));
    loading.then(setSource);
    return () => loading.then(URL.revokeObjectURL);
  }, [address]);
  return html`<video src=${source} controls autoplay muted loop />`;
}

function Policy({ run }) {
  const { data: video } = useLive(url(`runs/${run.id}/video`));
  const { act, error } = useAction();
  const recording = ["queued", "recording"].includes(video?.status);
  const record = () => act(() => send("POST", `runs/${run.id}/video`));
  return html`<${Card} title="Policy">
    <div class="row">
      ${run.policies.map((which) => html`<a class="button" href=${url(`runs/${run.id}/policy`, { which })}>Download ${which}</a>`)}
      <${Writer}><button disabled=${recording} onClick=${record}>${recording ? "Recording…" : "Record a video"}</button><//>
    </div>
    <${Problem} error=${error ?? (video?.error && { message: video.error })} />
    ${video?.waiting && html`<p class="warning">${video.waiting}</p>`}
    ${video?.status === "ready" && html`<${Player} address=${url(`runs/${run.id}/video.mp4`)} />`}
  <//>`;
}

export function RunPage({ id, view }) {
  const { data: run, error } = useLive(url(`runs/${id}`));
  const options = { ...smoothingOf(view), columns: useColumns(), max_points: 1000 };
  const { data: figure } = useLive(run && url(`runs/${id}/_figure`, options));
  const ownCode = Boolean(run && !run.external && (run.spec.agent || run.spec.command));
  const { data: log } = useLive(run && !run.external && url(`runs/${id}/log`), ownCode && isActive(run) ? 1 : 3, String);
  const action = useAction();
  if (!run) return html`<${Pending} error=${error} />`;
  const title = run.name ?? `${run.method} on ${run.env}, seed ${run.seed}`;
  const facts = {
    Method: html`<${Method} name=${run.method} />`,
    ...(run.name && { Task: `${run.env}, seed ${run.seed}` }),
    ...(run.study && { Study: html`<a href=${link(`studies/${run.study_id}`)}>${run.study}</a>` }),
    Steps: html`<${Progress} run=${run} />`,
    Return: number(run.last_return),
    "Steps/s": number(run.steps_per_second),
    Elapsed: duration(run.elapsed_seconds),
    "Time left": duration(run.seconds_left),
    Started: moment(run.started_at),
  };
  const record = { id: run.id, attempt: run.attempt, ...(run.worker && { worker: run.worker }), ...run.provenance };
  return html`<${Title} text=${title}>
      <${Status} status=${run.status} /><span class="grow" /><${Actions} run=${run} act=${action.act} />
    <//>
    <${Problem} error=${action.error ?? error} />
    <${Problem} error=${run.error && { message: run.error }} />
    ${[run.waiting, ...run.notices, ...(run.warnings ?? [])].map((notice) => notice && html`<p class="warning">${notice}</p>`)}
    ${run.meta_critic && html`<${Health} health=${run.meta_critic} />`}
    <div class="card tiles"><${Facts} facts=${facts} /></div>
    <${Card} title="Metrics" tools=${html`<${SaveFigure} name="metrics" file=${title} />`}>
      <div class="controls"><${Smoothing} view=${view} /></div>
      ${figure ? html`<${Plot} name="metrics" figure=${figure} />` : html`<${Pending} />`}
    <//>
    ${ownCode && log && html`<${Log} title="Output" text=${log} />`}
    ${ownCode && html`<${Code} run=${run} />`}
    ${run.policies.length > 0 && html`<${Policy} run=${run} />`}
    <div class="columns">
      ${Object.entries({ Spec: run.spec, Resolved: run.resolved, Provenance: record }).map(
        ([heading, values]) =>
          Object.keys(values).length > 0 && html`<${Card} title=${heading}><${Facts} facts=${flat(values)} /><//>`,
      )}
    </div>
    ${!ownCode && log && html`<${Log} title="Log" text=${log} />`}`;
}
