// Imports log files, into a given study or a named one, with a preview before and an undo after.
import { html, useState } from "../lib.js";
import { Action } from "../acting.js";
import { url } from "../api.js";
import { Fields } from "../fields.js";
import { Form, Submit, useForm } from "../form.js";
import { moment, number, plural } from "../format.js";
import { link } from "../location.js";
import { Dialog, useDialog } from "../overlays.js";
import { useLive } from "../reading.js";
import { Writer } from "../session.js";
import { Table } from "../table.js";
import { real, whole } from "../typing.js";
import { Account } from "./account.js";

// The same files as `critlab import` takes from a folder, in importers/finding.py.
const LOG = /\.(csv|tsv|txt|np[yz]|jsonl?|ndjson|parquet)(\.gz)?$|(tfevents[^/]*|\.wandb|mlflow\.db)$|(^|\/)[0-9a-f]{32}\/(meta\.yaml$|metrics\/|params\/)/i;
const YAML_SETTINGS = /(config|cfg|params|args|settings)[^/]*\.ya?ml$/i;
const HIDDEN = /\/\.(?!hydra\/)/;
const SHOWN_RUNS = 200;
const LONG_PROBLEM = 80;

const isImported = (path) => LOG.test(path) || YAML_SETTINGS.test(path);

function armOf({ method, config }) {
  const settings = Object.entries(config).map(([name, value]) => `${name}=${value}`).join(", ");
  return settings ? `${method} (${settings})` : method;
}

const COLUMNS = [
  { name: "Run", cell: (run) => html`<span class="name" title=${run.files.join("\n")}>${run.name}</span>` },
  { name: "Method", cell: armOf },
  { name: "Task", cell: (run) => run.env },
  { name: "Seed", numeric: true, cell: (run) => (run.already_there ? "already there" : run.seed) },
  { name: "Score", cell: (run) => (run.score ? `${run.score_column} as ${run.score}` : "none") },
  { name: "Step column", cell: (run) => run.step_column },
  { name: "Steps", numeric: true, cell: (run) => `${number(run.first_step)} to ${number(run.last_step)}` },
];

function logsIn(folder) {
  const logs = folder.filter(({ webkitRelativePath: path }) => isImported(path) && !HIDDEN.test(path));
  if (!logs.length) throw new Error("The folder holds no log files.");
  return logs;
}

const IF_NEEDED = { placeholder: "if the files do not say" };
const column = (label) => ({ label, attributes: { placeholder: "as proposed", list: "import-columns" } });
const MAPPING = {
  step_column: column("Column of steps"),
  length_column: { label: "Column of episode lengths", attributes: { placeholder: "if there are no steps", list: "import-columns" } },
  value_column: column("Column of the score"),
  train_column: column("Column of the training return"),
  seed_column: column("Column of seeds"),
  method_column: column("Column of methods"),
  env_column: column("Column of tasks"),
  settings: { label: "Columns of settings", attributes: { placeholder: "such as lr, tau", list: "import-columns" } },
  ignore: { label: "Columns to ignore", attributes: { placeholder: "with commas between", list: "import-columns" } },
  step_interval: { label: "Steps between points", read: whole, attributes: IF_NEEDED },
  step_scale: { label: "Multiply steps by", read: real, attributes: { placeholder: "if they count iterations" } },
  decimal_mark: { label: "Decimal mark", type: "select", options: [["", "As the files say"], [".", "Point"], [",", "Comma"]] },
  seed: { label: "Seed of a single run", read: whole, attributes: IF_NEEDED },
};
const ANSWERS = {
  resumed: { label: "Resumed training", title: "Where the steps go back, one training was resumed.", type: "checkbox" },
  split_seeds: { label: "Seeds in turn", title: "Where the steps go back, another seed begins.", type: "checkbox" },
  same_tasks: { label: "Same tasks", title: "Tasks that are spelt nearly alike are one.", type: "checkbox" },
  other_tasks: { label: "Other tasks", title: "Tasks that are spelt nearly alike differ.", type: "checkbox" },
};
const SOURCE = ["files", "folder", "method", "env", "study"];

// A bundle names its own study.
const isBundle = (files) => files?.length === 1 && /\.zip$/i.test(files[0].name);

const fieldsOf = (study) => (typed) => ({
  files: { label: "Files", type: "file", required: !typed.folder?.length && "Choose files, or a folder.", replaces: "folder", attributes: { multiple: true } },
  folder: { label: "Or a folder of seeds", type: "file", read: logsIn, replaces: "files", attributes: { webkitdirectory: true } },
  method: { label: "Method", attributes: IF_NEEDED },
  env: { label: "Task", attributes: IF_NEEDED },
  ...(!study && { study: { label: "Study", required: !isBundle(typed.files) && "Name a study, old or new." } }),
  ...MAPPING,
  ...ANSWERS,
});

function bodyOf({ files, folder, other_tasks, ...options }) {
  if (other_tasks && options.same_tasks) throw new Error("Tasks spelt alike are one, or they differ. Tick only one of the two.");
  const body = new FormData();
  for (const [name, value] of Object.entries(options)) if (value != null && value !== false) body.set(name, value);
  if (other_tasks) body.set("same_tasks", false);
  for (const file of files ?? folder) body.append("files", file, file.webkitRelativePath || file.name);
  return body;
}

// The files of a folder that are no logs are not sent, so the service cannot account for them.
function withUnsent(result, folder = []) {
  const paths = folder.map((file) => file.webkitRelativePath).filter((path) => !isImported(path) && !HIDDEN.test(path));
  const unsent = { why: "By its name, it is no log.", file: paths[0], files: paths.length };
  return paths.length ? { ...result, account: [...result.account, unsent] } : result;
}

// The service speaks of flags, and here they are fields.
function withLabels(notice) {
  const fields = { ...MAPPING, ...ANSWERS };
  return notice.replace(/--([a-z-]+)/g, (flag, name) => (name.replaceAll("-", "_") in fields ? `“${fields[name.replaceAll("-", "_")].label}”` : flag));
}

// A question is too long for a narrow field.
const widened = (form) => ({
  ...form,
  fields: Object.fromEntries(Object.entries(form.fields).map(([name, field]) => [name, { ...field, wide: form.problems[name]?.length > LONG_PROBLEM }])),
});

const Notices = ({ notices }) => notices.map((notice) => html`<p class="warning">${withLabels(notice)}</p>`);

function Preview({ runs, notices, account }) {
  const added = runs.filter((run) => !run.already_there).length;
  return html`<p class="note" role="status">Nothing is stored yet. Import adds ${plural(added, "run")}.</p>
    <${Table} columns=${COLUMNS} rows=${runs.slice(0, SHOWN_RUNS)} />
    ${runs.length > SHOWN_RUNS && html`<p class="muted">And ${number(runs.length - SHOWN_RUNS)} more.</p>`}
    <${Notices} notices=${notices} />
    <${Account} account=${account} />`;
}

const Imported = ({ result, study }) =>
  html`<p class="note" role="status">
      Imported ${plural(result.run_ids.length, "run")} with ${plural(result.points, "point")}.
      ${result.already_there > 0 && ` Already there: ${result.already_there}.`}${" "}
      ${!study && html`<a href=${link(`studies/${result.study_id}`)}>Open the study</a>`}
    </p>
    <${Notices} notices=${result.notices} />
    <${Account} account=${result.account} />`;

function Earlier({ study, onUndone }) {
  const { data } = useLive(url("imports", { study, limit: 10 }), 5);
  if (!data?.items.length) return null;
  const undo = (each) =>
    html`<${Writer} of=${each}>
      <${Action} label="Undo" doing="Undoing…" question="Remove the ${plural(each.runs, "run")} that this import added to ${each.study}?"
        work=${(send) => send("DELETE", `imports/${each.id}`).then(() => onUndone(each))} />
    <//>`;
  const columns = [
    { name: "Imported", minor: true, cell: (each) => moment(each.created_at) },
    { name: "Study", cell: (each) => html`<span class="name">${each.study}</span>` },
    { name: "Runs", numeric: true, cell: (each) => number(each.runs) },
    { name: "Undo", numeric: true, cell: undo },
  ];
  return html`<h3>Latest imports</h3><${Table} columns=${columns} rows=${data.items} />`;
}

// Nothing stays from one import to the next.
function ImportDialog({ study, onClose }) {
  const form = useForm({ name: `import ${study ?? ""}`, fields: fieldsOf(study) });
  const [last, setLast] = useState({});
  const [columns, setColumns] = useState([]); // of the last preview, to choose from
  async function submit(values, send, button) {
    const body = bodyOf({ study, ...values });
    setLast({ importing: button === "import" });
    const result = withUnsent(await send("POST", button === "import" ? "imports" : "imports/preview", body), form.typed.folder);
    setColumns(button === "import" ? [] : [...new Set(result.account.flatMap((use) => use.column ?? []))].slice(0, SHOWN_RUNS));
    if (button !== "import") return setLast({ preview: result, typed: form.typed });
    setLast({ imported: result });
    form.clear();
  }
  const previewed = last.preview && Object.keys(form.typed).every((name) => form.typed[name] === last.typed[name]);
  const importing = previewed || (form.busy && last.importing);
  const [main, other] = importing ? ["import", "preview"] : ["preview", "import"];
  const labels = { preview: "Preview", import: "Import" };
  return html`<${Dialog} title="Import runs" wide onClose=${() => (form.clear(), onClose())}>
    <${Form} form=${form} onSubmit=${submit}>
      <p class="muted">Logs of Stable-Baselines3, TensorBoard, W&B, RLlib, MLflow and others, any table of steps and values, an archive of such files, or a study's bundle.</p>
      <${Fields} form=${widened(form)} names=${SOURCE} />
      <h3>What the files mean, where the preview shows otherwise</h3>
      <${Fields} form=${widened(form)} names=${Object.keys(MAPPING)} />
      <${Fields} form=${widened(form)} names=${Object.keys(ANSWERS)} />
      <datalist id="import-columns">${columns.map((name) => html`<option value=${name} />`)}</datalist>
      ${previewed && html`<${Preview} ...${last.preview} />`}
      ${last.imported && html`<${Imported} result=${last.imported} study=${study} />`}
      ${last.undone && html`<p class="note" role="status">Removed ${plural(last.undone.runs, "run")}.</p>`}
      <${Submit} form=${form} value=${main} label=${labels[main]} doing=${importing ? "Importing…" : "Reading…"}>
        ${!form.busy && html`<button value=${other}>${labels[other]}</button>`}
      <//>
    <//>
    <${Earlier} study=${study} onUndone=${(undone) => setLast({ undone })} />
  <//>`;
}

export function Upload({ study }) {
  const [dialog, open] = useDialog("import");
  return html`<button onClick=${() => open("import")}>Import runs</button>
    ${dialog && html`<${ImportDialog} study=${study} onClose=${() => open(null)} />`}`;
}
