// Imports log files, into a given study or a named one.
import { html, useRef } from "../lib.js";
import { send, useAction } from "../api.js";
import { plural } from "../format.js";
import { link } from "../location.js";
import { Problem } from "../parts.js";

const LOG = /(\.(csv|tsv|npy|npz)|progress\.txt)$|tfevents/i;
const OPTIONAL = ["step_interval", "step_column", "value_column", "decimal_mark"];

export function Upload({ study }) {
  const dialog = useRef();
  const { act, busy, error, result } = useAction();
  function submit(event) {
    event.preventDefault();
    const form = event.target;
    const body = new FormData();
    for (const [name, value] of new FormData(form)) if (typeof value === "string" && value.trim()) body.set(name, value);
    if (study) body.set("study", study);
    const inFolder = [...form.folder.files].filter(({ name }) => LOG.test(name) && !name.startsWith("."));
    for (const file of [...form.files.files, ...inFolder]) body.append("files", file, file.webkitRelativePath || file.name);
    act(() => send("POST", "imports", body));
  }
  const field = (name, label, more) => html`<label><span>${label}</span><input name=${name} ...${more} /></label>`;
  return html`<button onClick=${() => dialog.current.showModal()}>Import runs</button>
    <dialog ref=${dialog} aria-label="Import runs">
      <form onSubmit=${submit}>
        <h2>Import runs</h2>
        <p class="muted">Logs of Stable-Baselines3, TensorBoard, W&B or Spinning Up, .npy curves, or any table of steps and values.</p>
        <div class="fields">
          ${field("files", "Files", { type: "file", multiple: true })}
          ${field("folder", "Or a folder of seeds", { type: "file", webkitdirectory: true })}
          ${field("method", "Method")}${field("env", "Task")}
          ${!study && field("study", "Study", { required: true })}
        </div>
        <div class="fields">${OPTIONAL.map((name) => field(name, `--${name.replace("_", "-")}`, { placeholder: "if needed" }))}</div>
        <${Problem} error=${error} />
        ${result &&
        html`<p class="note" role="status">
            Imported ${plural(result.run_ids.length, "run")} with ${plural(result.points, "point")}.
            ${result.already_there > 0 && ` Already there: ${result.already_there}.`}${" "}
            ${!study && html`<a href=${link(`studies/${result.study_id}`)}>Open the study</a>`}
          </p>
          ${result.notices.map((notice) => html`<p class="warning">${notice}</p>`)}`}
        <div class="row">
          <button class="primary" disabled=${busy}>Import</button>
          <button type="button" onClick=${() => dialog.current.close()}>Close</button>
        </div>
      </form>
    </dialog>`;
}
