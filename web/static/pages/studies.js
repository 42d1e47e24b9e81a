import { html } from "../lib.js";
import { Archived, FilingFilters, Tags, useOwnerColumns } from "../filing.js";
import { moment, number } from "../format.js";
import { link } from "../location.js";
import { Card, Counts, Pending, Problem, Search, Title } from "../parts.js";
import { Writer } from "../session.js";
import { Upload } from "../study/upload.js";
import { Pages, Table, ticksOf, useExistingTicks, useList } from "../table.js";

const Name = ({ study }) =>
  html`<div class="name">
    <a href=${link(`studies/${study.id}`)} title=${study.notes || null}>${study.name}</a><${Tags} of=${study} list="studies" /><${Archived} of=${study} />
  </div>`;

const COLUMNS = [
  { name: "Study", sort: "name", cell: (study) => html`<${Name} study=${study} />` },
  { name: "Runs", sort: "runs", minor: true, numeric: true, cell: ({ counts }) => number(Object.values(counts).reduce((a, b) => a + b, 0)) },
  { name: "Status", cell: ({ counts }) => html`<${Counts} counts=${counts} />` },
];
const CREATED = { name: "Created", sort: "created", minor: true, cell: (study) => moment(study.created_at) };

export function StudiesPage({ view }) {
  const filters = { search: view.search, owner: view.owner, archived: view.archived };
  const columns = [...COLUMNS, ...useOwnerColumns(), CREATED];
  const { data, error, stale } = useList("studies", filters, view, columns);
  useExistingTicks("studies", view);
  if (!data) return html`<${Pending} error=${error} />${error && html`<a href="#/studies">Reset the view</a>`}`;
  const { ticked, column } = ticksOf(view, data.items, ({ name }) => name);
  const [first, ...others] = ticked;
  const none = Object.values(filters).some(Boolean)
    ? "No study matches."
    : html`<strong>No studies yet.</strong> A study trains several methods on several seeds, and says whether one beats its baseline.
        <${Writer}> <a href="#/submit">Submit one</a>, or import runs that you already have.<//>`;
  return html`<${Title} text="Studies">
      <span class="row">
        ${others.length > 0 && html`<a class="button primary" href=${link(`studies/${first}`, { include: others.join("\n") })}>Compare ${ticked.length} studies</a>`}
        <${Writer}><${Upload} /><//>
      </span>
    <//>
    <${Problem} error=${error} />
    <${Card}>
      <div class="controls"><${Search} view=${view} hint="Name or tag" /><${FilingFilters} view=${view} /></div>
      ${data.items.length
        ? html`<${Table} columns=${[column, ...columns]} rows=${data.items} view=${view} stale=${stale} /><${Pages} view=${view} total=${data.total} />`
        : html`<p class="empty">${none}</p>`}
    <//>`;
}
