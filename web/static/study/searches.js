// What tuning or a grid has found: each method's best settings, and every trial.
import { html } from "../lib.js";
import { send, useAction } from "../api.js";
import { number, text } from "../format.js";
import { Card, Method, Problem, Table, Writer } from "../parts.js";
import { Plot } from "../plot.js";

function Trials({ history }) {
  const columns = [
    { name: "Trial", numeric: true, cell: (trial) => trial.number },
    ...Object.keys(history[0].values).map((name) => ({ name, numeric: true, cell: ({ values }) => text(values[name]) })),
    { name: "Score", numeric: true, cell: ({ ended, score }) => (score != null ? number(score) : ended ? "failed" : "not ended") },
  ];
  return html`<details><summary>Every trial</summary><${Table} columns=${columns} rows=${history} /></details>`;
}

export function Stage({ page: { summary, settles, counts } }) {
  if (!(counts.queued || counts.running) || !(settles || summary.tuning.length)) return null;
  const tuning = summary.tuning.some(({ trials, budget }) => trials < budget);
  return html`<span class="muted">Stage: ${tuning ? "tuning" : settles ? "settling" : "final runs"}</span>`;
}

export function Searches({ page, path, isStudy }) {
  const { tuning, grids, score } = page.summary;
  const { act, busy, error } = useAction();
  const searches = [...tuning, ...grids];
  if (!searches.length) return null;
  const open = isStudy && !page.settles && grids.some(({ confirmed }) => !confirmed);
  const confirm = html`<${Writer}>
    <button disabled=${busy} onClick=${() => act(() => send("POST", `${path}/confirm?score=${score}`))}>Confirm the best on fresh seeds</button>
  <//>`;
  return html`<${Card} id="searches" title=${tuning.length ? "Tuning" : "The best of the grid"} tools=${open && confirm}>
    <${Problem} error=${error} />
    ${[...new Set(searches.map(({ env }) => env))].map(
      (env) => html`<h3>${env}</h3>
        ${searches
          .filter((each) => each.env === env)
          .map((each) => html`<p>${each.text}</p>${each.history?.length > 0 && html`<${Trials} history=${each.history} />`}`)}`,
    )}
    ${page.sweeps.data.length > 0 &&
    html`<p class="row muted">
        ${Object.entries(page.colours).map(([name, colour]) => html`<${Method} name=${name} style=${{ colour }} />`)}
        <span>A star marks the best. ${tuning.length > 0 && "A trial's score is the mean of its seeds' final means."}</span>
      </p>
      <${Plot} name="sweeps" figure=${page.sweeps} />`}
  <//>`;
}
