// Imports log files, into a given study or a named one, with a preview before and an undo after.
import { html, useRef, useState } from "../lib.js";
import { send, url, useAction, useLive } from "../api.js";
import { number, plural } from "../format.js";
import { link } from "../location.js";
import { Problem, Table } from "../parts.js";

// The same files as `critlab import` takes from a folder, in importers/finding.py.
const LOG = /(\.(csv|tsv|np[yz]|jsonl?|ndjson)|progress\.txt|tfevents[^/]*)$|(^|\/)[0-9a-f]{32}\/(meta\.yaml$|metrics\/|params\/)/i;
const OPTIONAL = ["step_interval", "step_column", "value_column", "decimal_mark", "seed"];
const SHOWN_RUNS = 200;

const COLUMNS = [
  { name: "Run", cell: (run) => html`<span style="white-space: normal; overflow-wrap: anywhere; display: block; min-width: 9em" title=${run.files.join("\n")}>${run.name}</span>` },
  { name: "Method", cell: (run) => run.method },
  { name: "Task", cell: (run) => run.env },
  { name: "Seed", numeric: true, cell: (run) => (run.already_there ? "already there" : run.seed) },
  { name: "Score", cell: (run) => (run.score ? `${run.score_column} as ${run.score}` : "none") },
  { name: "Step column", cell: (run) => run.step_column },
  { name: "Steps", numeric: true, cell: (run) => `${number(run.first_step)} to ${number(run.last_step)}` },
];

function bodyOf(form, study) {
  const body = new FormData();
  for (const [name, value] of new FormData(form)) if (typeof value === "string" && value.trim()) body.set(name, value);
  if (study) body.set("study", study);
  const inFolder = [...form.folder.files].filter(({ webkitRelativePath: path }) => LOG.test(path) && !path.includes("/."));
  for (const file of [...form.files.files, ...inFolder]) body.append("files", file, file.webkitRelativePath || file.name);
  if (!body.has("files")) throw new Error(form.folder.files.length ? "The folder holds no log files." : "Choose files, or a folder.");
  return body;
}

const Notices = ({ notices }) => notices.map((notice) => html`<p class="warning">${notice}</p>`);

function Preview({ runs, notices }) {
  const added = runs.filter((run) => !run.already_there).length;
  return html`<p class="note" role="status">Nothing is stored yet. Import adds ${plural(added, "run")}.</p>
    <${Table} columns=${COLUMNS} rows=${runs.slice(0, SHOWN_RUNS)} />
    ${runs.length > SHOWN_RUNS && html`<p class="muted">And ${number(runs.length - SHOWN_RUNS)} more.</p>`}
    <${Notices} notices=${notices} />`;
}

const Imported = ({ result, study }) =>
  html`<p class="note" role="status">
      Imported ${plural(result.run_ids.length, "run")} with ${plural(result.points, "point")}.
      ${result.already_there > 0 && ` Already there: ${result.already_there}.`}${" "}
      ${!study && html`<a href=${link(`studies/${result.study_id}`)}>Open the study</a>`}
    </p>
    <${Notices} notices=${result.notices} />`;

function Earlier({ study, undo, busy }) {
  const { data } = useLive(url("imports", { study, limit: 10 }), 5);
  if (!data?.items.length) return null;
  const columns = [
    { name: "Imported", cell: (each) => new Date(each.created_at).toLocaleString() },
    { name: "Study", cell: (each) => each.study },
    { name: "Runs", numeric: true, cell: (each) => number(each.runs) },
    { name: "", cell: (each) => html`<button type="button" disabled=${busy} onClick=${() => undo(each)}>Undo</button>` },
  ];
  return html`<h3>Latest imports</h3><${Table} columns=${columns} rows=${data.items} />`;
}

// It is made anew whenever the dialog opens, so that nothing stays from the last import.
function Form({ study, close }) {
  const { act, busy, error, result } = useAction();
  const [edited, setEdited] = useState(false);
  const previewed = result?.runs && !edited;
  function submit(event) {
    event.preventDefault();
    setEdited(false);
    act(() => send("POST", event.submitter.value, bodyOf(event.target, study)));
  }
  function edit({ target, currentTarget: form }) {
    setEdited(true);
    if (target.type === "file") form[target.name === "files" ? "folder" : "files"].value = "";
  }
  function undo(each) {
    if (!confirm(`Remove the ${plural(each.runs, "run")} that this import added to ${each.study}?`)) return;
    act(async () => (await send("DELETE", `imports/${each.id}`), { undone: each }));
  }
  const field = (name, label, more) => html`<label><span>${label}</span><input name=${name} ...${more} /></label>`;
  return html`<form onSubmit=${submit} onInput=${edit}>
    <h2>Import runs</h2>
    <p class="muted">Logs of Stable-Baselines3, TensorBoard, W&B, RLlib, MLflow and others, or any table of steps and values.</p>
    <div class="fields">
      ${field("files", "Files", { type: "file", multiple: true })}
      ${field("folder", "Or a folder of seeds", { type: "file", webkitdirectory: true })}
      ${field("method", "Method")}${field("env", "Task")}
      ${!study && field("study", "Study", { required: true })}
    </div>
    <div class="fields">${OPTIONAL.map((name) => field(name, `--${name.replace("_", "-")}`, { placeholder: "if needed" }))}</div>
    <${Problem} error=${error && { message: error.message.replace("--method", "Method").replace("--env", "Task") }} />
    ${previewed && html`<${Preview} ...${result} />`}
    ${result?.run_ids && html`<${Imported} result=${result} study=${study} />`}
    ${result?.undone && html`<p class="note" role="status">Removed ${plural(result.undone.runs, "run")}.</p>`}
    <div class="row">
      <button value="imports/preview" class=${!previewed && "primary"} disabled=${busy}>Preview</button>
      <button value="imports" class=${previewed && "primary"} disabled=${busy}>Import</button>
      <button type="button" onClick=${close}>Close</button>
      ${busy && html`<span class="muted">Working…</span>`}
    </div>
    <${Earlier} study=${study} undo=${undo} busy=${busy} />
  </form>`;
}

export function Upload({ study }) {
  const dialog = useRef();
  const [open, setOpen] = useState(false);
  return html`<button onClick=${() => (setOpen(true), dialog.current.showModal())}>Import runs</button>
    <dialog ref=${dialog} aria-label="Import runs" style="width: 1140px" onClose=${() => setOpen(false)}>
      ${open && html`<${Form} study=${study} close=${() => dialog.current.close()} />`}
    </dialog>`;
}
