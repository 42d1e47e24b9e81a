// The dialogs that add to a study, extend it, and remove an arm.
import { html } from "../lib.js";
import { Action } from "../acting.js";
import { Fields } from "../fields.js";
import { FormDialog, useForm } from "../form.js";
import { number, plural } from "../format.js";
import { Dialog } from "../overlays.js";
import { Preview } from "../preview.js";
import { Table } from "../table.js";
import { seeds, whole, words } from "../typing.js";

const ADDITIONS = {
  seeds: { label: "Seeds", read: seeds, hint: "How many in all (10), or which to add (7, 8)." },
  envs: { label: "Tasks", path: ["envs", "env"], read: words, hint: "Such as Hopper-v5, Ant-v5." },
  methods: { label: "Methods", read: words, hint: "Such as SAC, SAC-MC." },
};

export function AddDialog({ path, onClose }) {
  const given = (values) => Object.keys(values).length > 0;
  const form = useForm({ name: `add ${path}`, fields: () => ADDITIONS, preview: (values) => given(values) && [`${path}/runs/preview`, values] });
  async function add(values, send) {
    if (!given(values)) throw new Error("Give seeds, tasks or methods to add.");
    await send("POST", `${path}/runs`, values);
  }
  const count = form.answer?.new_runs;
  return html`<${FormDialog} title="Add to the study" form=${form} label="Queue ${count ? plural(count, "run") : "runs"}" doing="Queueing…" onSubmit=${add} onClose=${onClose}>
    <p class="muted">Seeds and tasks reach every arm. A method gets all the study's tasks and seeds. What was deleted stays deleted.</p>
    <${Fields} form=${form} /><${Preview} of=${form.answer} />
  <//>`;
}

// For a run or a study, which now goes to `steps`.
export function ExtendDialog({ kind, path, steps, onClose }) {
  const total_steps = { label: "Steps in all", read: whole, required: true, hint: steps && `Now ${number(steps)}.` };
  const form = useForm({ name: `extend ${path}`, start: { total_steps: steps ? String(2 * steps) : "" }, fields: () => ({ total_steps }) });
  const extend = (values, send) => send("POST", `${path}/extend`, values);
  const outcome = ({ extended, notices }) =>
    html`<p class="note" role="status">Extended ${plural(extended, "run")}.</p>${notices.map((text) => html`<p class="warning">${text}</p>`)}`;
  return html`<${FormDialog} title="Extend the ${kind}" form=${form} label="Extend" doing="Extending…" onSubmit=${extend} onClose=${onClose} outcome=${kind === "study" && outcome}>
    <p class="muted">${kind === "study" ? "Every run goes on from its checkpoint, and stays in its arm." : "It goes on from its checkpoint."}</p>
    <${Fields} form=${form} />
  <//>`;
}

export function ArmsDialog({ study, path, onClose }) {
  const remove = ({ id, label }) =>
    html`<${Action} label="Remove" doing="Removing…" aria-label="Remove ${label}" question="Delete every run of ${label}, with its points and files? It will still count among the comparisons that p values allow for."
      work=${(send) => send("DELETE", `${path}/arms/${id}`)} />`;
  const columns = [
    { name: "Arm", cell: ({ label }) => html`<span class="name">${label}</span>` },
    { name: "Tasks", minor: true, numeric: true, cell: ({ envs }) => envs.length },
    { name: "Seeds", numeric: true, cell: ({ seeds }) => seeds.length },
    { name: "Steps", minor: true, numeric: true, cell: ({ total_steps }) => number(total_steps) },
    { name: "Remove", numeric: true, cell: remove },
  ];
  return html`<${Dialog} title="Remove an arm" onClose=${onClose}>
    <p class="muted">An arm is a method with its settings and its code. Once removed, only a submitted spec brings it back.</p>
    ${study.arms.length ? html`<${Table} columns=${columns} rows=${study.arms} />` : html`<p class="empty">The study has no arms.</p>`}
  <//>`;
}
