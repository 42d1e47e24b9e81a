// The admin's page: who has a token, and what it allows.
import { html } from "../lib.js";
import { Action } from "../acting.js";
import { query, url } from "../api.js";
import { Fields } from "../fields.js";
import { Form, Submit, useForm } from "../form.js";
import { moment } from "../format.js";
import { Card, Pending, Title } from "../parts.js";
import { useLive } from "../reading.js";
import { managesTokens, useSession } from "../session.js";
import { Table } from "../table.js";

const RIGHTS = [["write", "Submit"], ["code", "Submit, and run code"], ["read", "Only read"], ["worker", "Only train runs, as a worker"]];

const FIELDS = {
  name: { label: "Name", required: true, hint: "It stands as the owner of their runs." },
  rights: { label: "May", type: "select", options: RIGHTS, path: ["read_only", "run_code", "worker"] },
};

const Revoke = ({ name }) =>
  html`<${Action} label="Revoke" doing="Revoking…" aria-label="Revoke ${name}" question="Revoke the token of ${name}? They are signed out at once, and their runs stay."
    work=${(send) => send("DELETE", `tokens${query({ name })}`)} />`;

const COLUMNS = [
  { name: "Name", cell: ({ name }) => html`<span class="name">${name}</span>` },
  { name: "May", cell: ({ read_only, run_code, worker }) => html`<span class="name">${Object.fromEntries(RIGHTS)[worker ? "worker" : read_only ? "read" : run_code ? "code" : "write"]}</span>` },
  { name: "Made", minor: true, cell: ({ created_at }) => moment(created_at) },
  { name: "Revoke", numeric: true, cell: ({ name }) => html`<${Revoke} key=${name} name=${name} />` },
];

// So that Tab and then Ctrl-C copy it, also over plain http, where a page has no clipboard.
const selectAll = ({ currentTarget }) => getSelection().selectAllChildren(currentTarget);

function NewToken() {
  const form = useForm({ name: "token", start: { rights: "write" }, fields: () => FIELDS });
  async function add({ name, rights }, send) {
    const made = await send("POST", "tokens", { name, read_only: rights === "read", run_code: rights === "code", worker: rights === "worker" });
    form.clear();
    return made;
  }
  return html`<${Card} title="A new token">
    <${Form} form=${form} onSubmit=${add}>
      <${Fields} form=${form} />
      ${form.values.rights === "code" && html`<p class="warning">Whoever may run code can do whatever the workers' user can.</p>`}
      <${Submit} form=${form} label="Make a token" doing="Making…" />
    <//>
    ${form.result &&
    html`<p class="note" role="status">The token of ${form.result.name} is <code class="secret" tabindex="0" onFocus=${selectAll}>${form.result.token}</code>. Copy it now: it is shown only once.</p>`}
  <//>`;
}

export function TokensPage() {
  const allowed = managesTokens(useSession());
  const { data, error } = useLive(allowed && url("tokens"), 5);
  if (!allowed) return html`<p class="empty">Only the holder of <code>CRITLAB_TOKEN</code> manages tokens.</p>`;
  if (!data) return html`<${Pending} error=${error} />`;
  return html`<${Title} text="Tokens" />
    <${NewToken} />
    <${Card}>
      ${data.items.length
        ? html`<${Table} columns=${COLUMNS} rows=${data.items} />`
        : html`<p class="empty">Give each person a token of their own. Everyone sees everything, and changes only what is theirs.</p>`}
    <//>`;
}
