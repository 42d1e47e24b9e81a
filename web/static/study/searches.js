// What tuning or a grid has found: each method's best settings, and every trial.
import { html } from "../lib.js";
import { FormDialog, useForm } from "../form.js";
import { number, plural, text } from "../format.js";
import { link } from "../location.js";
import { useDialog } from "../overlays.js";
import { Card, Details, Method } from "../parts.js";
import { Plot } from "../plot.js";
import { Preview } from "../preview.js";
import { Writer } from "../session.js";
import { Table } from "../table.js";
import { hasCode } from "./actions.js";

function Trials({ env, method, history, text: found }) {
  const columns = [
    { name: "Trial", numeric: true, cell: (trial) => trial.number },
    ...Object.keys(history[0].values).map((name) => ({ name, numeric: true, cell: ({ values }) => text(values[name]) })),
    { name: "Score", numeric: true, cell: ({ ended, score }) => (score != null ? number(score) : ended ? "failed" : "not ended") },
  ];
  return html`<${Details} name="trials ${env} ${method}"><summary>${found}</summary><${Table} columns=${columns} rows=${history} /><//>`;
}

function Troubles({ runs }) {
  const failed = runs.filter(({ status }) => status === "failed");
  return html`${[...new Set(runs.map(({ waiting }) => waiting))].map((why) => why && html`<p class="note">${why}</p>`)}
    ${failed.length > 0 &&
    html`<${Details} name="failed trials">
      <summary>Runs of trials that failed: ${failed.length}</summary>
      ${failed.map(({ id, method, env, trial, error }) => html`<p class="problem"><a href=${link(`runs/${id}`)}>${method} on ${env}, trial ${trial}</a>: ${error ?? "failed"}</p>`)}
    <//>`}`;
}

const Shape = ({ title, figure, importances }) =>
  html`<div>
    <${Plot} name="trials of ${title}" figure=${figure} />
    ${Object.keys(importances).length > 0 &&
    html`<div class="importances" role="group" aria-label="What matters for ${title}">
      ${Object.entries(importances).map(([name, share]) => html`<span>${name}</span><progress value=${share} aria-label="Importance of ${name}" /><span>${Math.round(100 * share)}%</span>`)}
    </div>`}
  </div>`;

const Shapes = ({ shapes }) =>
  shapes.length > 0 &&
  html`<p class="muted">
      A line for each setting that was tried, with the best in bold.
      ${shapes.some(({ importances }) => Object.keys(importances).length) && " The bars say how much each setting parts the best quarter from the rest (Optuna's PED-ANOVA)."}
    </p>
    <div class="columns">${shapes.map((each) => html`<${Shape} key=${each.title} ...${each} />`)}</div>`;

export function Stage({ page: { summary, settles, counts } }) {
  if (!(counts.queued || counts.running) || !(settles || summary.tuning.length)) return null;
  const tuning = summary.tuning.some(({ trials, budget }) => trials < budget);
  return html`<span class="muted">Stage: ${tuning ? "tuning" : settles ? "settling" : "final runs"}</span>`;
}

function ConfirmDialog({ page, path, onClose }) {
  const form = useForm({ name: `confirm ${path}`, fields: () => ({}), preview: () => [`${path}/confirm/preview`, {}] });
  const label = `Queue ${form.answer ? plural(form.answer.new_runs, "run") : "runs"}`;
  return html`<${FormDialog} title="Confirm the best" form=${form} label=${label} doing="Confirming…" onSubmit=${(_, send) => send("POST", `${path}/confirm`)} onClose=${onClose}>
    <p class="muted">The best is chosen by the study's objective, ${page.objective.own}. The verdicts will then rest on its fresh seeds alone.</p>
    <${Preview} of=${form.answer} />
  <//>`;
}

export function Searches({ page, path, study }) {
  const [dialog, openDialog] = useDialog("confirm");
  const { tuning, grids } = page.summary;
  const searches = [...tuning, ...grids];
  if (!searches.length) return null;
  const open = study && !page.settles && grids.some(({ confirmed, outside }) => !confirmed && !outside);
  const confirm = open && html`<${Writer} of=${study} code=${hasCode(study)}>
    <button type="button" onClick=${() => openDialog("confirm")}>Confirm the best on fresh seeds</button>
    ${dialog && html`<${ConfirmDialog} page=${page} path=${path} onClose=${() => openDialog(null)} />`}
  <//>`;
  return html`<${Card} id="searches" title=${tuning.length ? "Tuning" : "The best of the grid"} tools=${confirm}>
    ${[...new Set(searches.map(({ env }) => env))].map(
      (env) => html`<h3>${env}</h3>
        <ul class="searches">
          ${searches.filter((each) => each.env === env).map((each) => html`<li>${each.history?.length ? html`<${Trials} ...${each} />` : each.text}</li>`)}
        </ul>`,
    )}
    <${Troubles} runs=${page.troubled_trials} />
    ${page.sweeps.data.length > 0 &&
    html`<p class="row muted">
        ${Object.entries(page.colours).map(([name, colour]) => html`<${Method} name=${name} style=${{ colour }} />`)}
        <span>Stars mark each method's best score. ${tuning.length > 0 && "Open a line for its trials. A trial's score is the mean of its seeds' scores."}</span>
      </p>
      <${Plot} name="sweeps" figure=${page.sweeps} />`}
    <${Shapes} shapes=${page.parallels} />
  <//>`;
}
