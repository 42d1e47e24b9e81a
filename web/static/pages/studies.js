import { html } from "../lib.js";
import { moment } from "../format.js";
import { link } from "../location.js";
import { useEveryPage } from "../paging.js";
import { Card, Counts, Pending, Problem, Search, Table, Title, Writer } from "../parts.js";
import { Upload } from "../study/upload.js";

const size = (study) => Object.values(study.counts).reduce((a, b) => a + b, 0);

const COLUMNS = [
  { name: "Study", by: (s) => s.name, cell: (s) => html`<a href=${link(`studies/${s.id}`)}>${s.name}</a>` },
  { name: "Runs", by: size, numeric: true },
  { name: "Status", cell: (s) => html`<${Counts} counts=${s.counts} />` },
  { name: "Created", by: (s) => s.created_at, cell: (s) => moment(s.created_at) },
];

export function StudiesPage({ view }) {
  const { items, error, more } = useEveryPage("studies", {});
  if (!items) return html`<${Pending} error=${error} />`;
  const rows = items.filter(({ name }) => name.toLowerCase().includes((view.search ?? "").toLowerCase()));
  return html`<${Title} text="Studies"><${Writer}><${Upload} /><//><//>
    <${Problem} error=${error} />
    <${Card}>
      ${items.length
        ? html`<div class="controls"><${Search} view=${view} hint="Name" /></div>
            ${rows.length ? html`<${Table} columns=${COLUMNS} rows=${rows} view=${view} />` : html`<p class="empty">No study matches.</p>`}
            ${more}`
        : html`<p class="empty">
            <strong>No studies yet.</strong> A study trains several methods on several seeds, and says whether one
            beats its baseline. <a href="#/submit">Submit one</a>, or import runs that you already have.
          </p>`}
    <//>`;
}
