// What tuning or a grid has found: each method's best settings, and every trial.
import { html } from "../lib.js";
import { Action } from "../acting.js";
import { number, text } from "../format.js";
import { link } from "../location.js";
import { Card, Method, Table } from "../parts.js";
import { Plot } from "../plot.js";
import { Writer } from "../session.js";

function Trials({ history, text: found }) {
  const columns = [
    { name: "Trial", numeric: true, cell: (trial) => trial.number },
    ...Object.keys(history[0].values).map((name) => ({ name, numeric: true, cell: ({ values }) => text(values[name]) })),
    { name: "Score", numeric: true, cell: ({ ended, score }) => (score != null ? number(score) : ended ? "failed" : "not ended") },
  ];
  return html`<details><summary>${found}</summary><${Table} columns=${columns} rows=${history} /></details>`;
}

function Troubles({ runs }) {
  const failed = runs.filter(({ status }) => status === "failed");
  return html`${[...new Set(runs.map(({ waiting }) => waiting))].map((why) => why && html`<p class="note">${why}</p>`)}
    ${failed.length > 0 &&
    html`<details>
      <summary>Runs of trials that failed: ${failed.length}</summary>
      ${failed.map(({ id, method, env, trial, error }) => html`<p class="problem"><a href=${link(`runs/${id}`)}>${method} on ${env}, trial ${trial}</a>: ${error ?? "failed"}</p>`)}
    </details>`}`;
}

export function Stage({ page: { summary, settles, counts } }) {
  if (!(counts.queued || counts.running) || !(settles || summary.tuning.length)) return null;
  const tuning = summary.tuning.some(({ trials, budget }) => trials < budget);
  return html`<span class="muted">Stage: ${tuning ? "tuning" : settles ? "settling" : "final runs"}</span>`;
}

export function Searches({ page, path, isStudy }) {
  const { tuning, grids, score } = page.summary;
  const searches = [...tuning, ...grids];
  if (!searches.length) return null;
  const open = isStudy && !page.settles && grids.some(({ confirmed }) => !confirmed);
  const confirm = html`<${Writer}>
    <${Action} label="Confirm the best on fresh seeds" doing="Confirming…" work=${(send) => send("POST", `${path}/confirm?score=${score}`)} />
  <//>`;
  return html`<${Card} id="searches" title=${tuning.length ? "Tuning" : "The best of the grid"} tools=${open && confirm}>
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
        <span>A star marks the best. ${tuning.length > 0 && "Open a line for its trials. A trial's score is the mean of its seeds' final means."}</span>
      </p>
      <${Plot} name="sweeps" figure=${page.sweeps} />`}
  <//>`;
}
