import { html } from "../lib.js";
import { url } from "../api.js";
import { moment, plural } from "../format.js";
import { Card, Pending, Problem, Title } from "../parts.js";
import { useLive } from "../reading.js";
import { Table } from "../table.js";
import { RUN_COLUMNS } from "./runs.js";

function Worker({ worker }) {
  const { name, alive, slots, gpus, version, seen_at, problem, gpu_problem, runs, envs, runs_code, job, asks_slurm } = worker;
  const state = html`<span class="status ${alive ? "succeeded" : "cancelled"}">${alive ? "alive" : "gone"}</span>`;
  const machine = asks_slurm ? [`asks Slurm for up to ${plural(slots, "job")}`] : [...(job ? [`Slurm job ${job}`] : []), plural(slots, "slot"), gpus.join(", ") || "CPU"];
  return html`<${Card} title=${name} tools=${state}>
    <p class="muted">
      ${[...machine, plural(envs.length, "task"), ...(runs_code ? ["runs code"] : []), `critlab ${version}`, `seen ${moment(seen_at)}`].join(" · ")}
    </p>
    ${[problem, gpu_problem].map((text) => text && html`<p class="warning">${text}</p>`)}
    ${runs.length ? html`<${Table} columns=${RUN_COLUMNS} rows=${runs} />` : alive && !asks_slurm && html`<p>Idle.</p>`}
  <//>`;
}

export function WorkersPage() {
  const { data, error } = useLive(url("workers"));
  if (!data) return html`<${Pending} error=${error} />`;
  return html`<${Title} text="Workers" /><${Problem} error=${error} />
    ${!data.items.some(({ alive }) => alive) &&
    html`<${Card}><p class="empty"><strong>No worker is running.</strong> Start one with <code>critlab worker</code>, or on a cluster with <code>critlab slurm</code>.</p><//>`}
    ${data.items.map((worker) => html`<${Worker} key=${worker.name} worker=${worker} />`)}`;
}
