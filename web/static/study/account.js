// What an import read each column of its files as, and what it skipped.
import { html } from "../lib.js";
import { number, plural } from "../format.js";
import { Table } from "../table.js";

const NAMES_SHOWN = 12;
const MEANINGS = ["step", "seed", "method", "task", "run", "eval/return", "train/return"];

function outcome({ column, read_as: readAs, why }) {
  if (!readAs) return `Skipped. ${why}`;
  return readAs === column && !MEANINGS.includes(column) ? "Kept by name" : `Read as ${readAs}`;
}

const nameOf = ({ column, file, files }) => column ?? (files > 1 ? `${file} and ${plural(files - 1, "other file")}` : file);

function names(uses) {
  const all = [...new Set(uses.map(nameOf))];
  const more = all.length > NAMES_SHOWN ? ` and ${number(all.length - NAMES_SHOWN)} more` : "";
  return all.slice(0, NAMES_SHOWN).join(", ") + more;
}

function count(uses) {
  const values = uses.reduce((sum, use) => sum + (use.values ?? 0), 0);
  return values ? number(values) : "";
}

const COLUMNS = [
  { name: "In the files", cell: ({ uses }) => html`<span class="name" title=${uses[0].file}>${names(uses)}</span>` },
  { name: "Outcome", cell: ({ id }) => html`<span class="name">${id}</span>` },
  { name: "Values", numeric: true, minor: true, cell: ({ uses }) => count(uses) },
];

export function Account({ account }) {
  const rows = [...Map.groupBy(account, outcome)].map(([id, uses]) => ({ id, uses }));
  return rows.length > 0 && html`<${Table} columns=${COLUMNS} rows=${rows} />`;
}
