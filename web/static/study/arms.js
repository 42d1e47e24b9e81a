// The dialogs that add to a study, extend it, and remove an arm.
import { html, useEffect, useRef, useState } from "../lib.js";
import { send, url, useAction, useLive } from "../api.js";
import { number, plural } from "../format.js";
import { Pending, Problem, Table } from "../parts.js";
import { usePreview } from "../preview.js";

function Dialog({ title, onClose, onSubmit, buttons, children }) {
  const node = useRef();
  useEffect(() => node.current.showModal(), []);
  return html`<dialog ref=${node} aria-label=${title} onClose=${onClose}>
    <form onSubmit=${(event) => (event.preventDefault(), onSubmit?.(event.target))}>
      <h2>${title}</h2>
      ${children}
      <div class="row">${buttons}<button type="button" onClick=${onClose}>Close</button></div>
    </form>
  </dialog>`;
}

const Notices = ({ of }) => of?.notices.map((text) => html`<p class="warning">${text}</p>`);

const AXES = {
  seeds: ["Seeds in all, or a list to add", "10, or [7, 8]"],
  envs: ["Tasks", "Hopper-v5, Ant-v5"],
  methods: ["Methods", "SAC, SAC-MC"],
};

export function AddDialog({ path, onClose }) {
  const [typed, setTyped] = useState({});
  const given = Object.entries(typed).filter(([, text]) => text.trim());
  const body = given.length ? Object.fromEntries(given) : null;
  const preview = usePreview(`${path}/runs`, body);
  const { act, busy, error } = useAction();
  const { new_runs, total_steps } = preview.data ?? {};
  return html`<${Dialog} title="Add to the study" onClose=${onClose} onSubmit=${() => act(() => send("POST", `${path}/runs`, body).then(onClose))}
    buttons=${html`<button class="primary" disabled=${busy || !new_runs}>Queue ${new_runs ? plural(new_runs, "run") : "runs"}</button>`}>
    <p class="muted">Seeds and tasks reach every arm. A method gets all the study's tasks and seeds. What was deleted stays deleted.</p>
    <div class="fields">
      ${Object.entries(AXES).map(
        ([name, [label, placeholder]]) => html`<label>
          <span>${label}</span>
          <input name=${name} placeholder=${placeholder} onInput=${({ target }) => setTyped((old) => ({ ...old, [name]: target.value }))} />
        </label>`,
      )}
    </div>
    <${Problem} error=${preview.error ?? error} /><${Notices} of=${preview.data} />
    ${preview.data &&
    html`<p class="note" role="status">
      ${new_runs ? `This queues ${plural(new_runs, "run")}, with ${number(total_steps)} steps in all.` : "The study has all of these already."}
    </p>`}
  <//>`;
}

export function ExtendDialog({ path, onClose }) {
  const { act, busy, error, result } = useAction();
  const extend = (form) => act(() => send("POST", `${path}/extend`, { total_steps: form.total_steps.value }));
  return html`<${Dialog} title="Extend the study" onClose=${onClose} onSubmit=${extend}
    buttons=${!result && html`<button class="primary" disabled=${busy}>Extend</button>`}>
    <p class="muted">Every run goes on from its checkpoint, and stays in its arm.</p>
    <div class="fields"><label><span>Steps in all</span><input name="total_steps" placeholder="2e6" required /></label></div>
    <${Problem} error=${error} /><${Notices} of=${result} />
    ${result && html`<p class="note" role="status">Extended ${plural(result.extended, "run")}.</p>`}
  <//>`;
}

export function ArmsDialog({ path, onClose }) {
  const { data: study, error } = useLive(url(path), 5);
  const action = useAction();
  const remove = ({ id, label }) =>
    confirm(`Delete every run of ${label}, with its points and files?`) && action.act(() => send("DELETE", `${path}/arms/${id}`));
  const columns = [
    { name: "Arm", cell: ({ label }) => label },
    { name: "Tasks", numeric: true, cell: ({ envs }) => envs.length },
    { name: "Seeds", numeric: true, cell: ({ seeds }) => seeds.length },
    { name: "Steps", numeric: true, cell: ({ total_steps }) => number(total_steps) },
    {
      name: "",
      numeric: true,
      cell: (arm) => html`<button type="button" aria-label="Remove ${arm.label}" disabled=${action.busy} onClick=${() => remove(arm)}>Remove</button>`,
    },
  ];
  return html`<${Dialog} title="Remove an arm" onClose=${onClose}>
    <p class="muted">An arm is a method with its settings and its code. Once removed, only a submitted spec brings it back.</p>
    ${study ? html`<${Table} columns=${columns} rows=${study.arms} />` : html`<${Pending} error=${error} />`}
    <${Problem} error=${action.error} />
  <//>`;
}
