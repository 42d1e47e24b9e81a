// Keeping runs and studies in order: owners, names, notes, tags, priority and the archive.
import { html } from "./lib.js";
import { Action } from "./acting.js";
import { Fields } from "./fields.js";
import { FormDialog, useForm } from "./form.js";
import { link, setView } from "./location.js";
import { ViewSelect } from "./parts.js";
import { useSession } from "./session.js";
import { asWords, whole, words } from "./typing.js";

export const PRIORITY = { label: "Priority", read: whole, hint: "From -1000 to 1000. The highest starts first.", attributes: { placeholder: "0" } };

export const TAGS = { label: "Tags", read: words, hint: "With commas between." };

const searchFor = (tag) => (/[\s"]/.test(tag) ? `tag:"${tag}"` : `tag:${tag}`);

// `list` is where a click on one leads: runs or studies.
export const Tags = ({ of, list }) => of.tags.map((tag) => html`<a class="tag" key=${tag} href=${link(list, { search: searchFor(tag) })}>${tag}</a>`);

export const Archived = ({ of }) => of.archived && html`<span class="status">archived</span>`;

// A single user has no token, and sees no owners.
export const useOwnerColumns = () => (useSession().needs_token ? [{ name: "Owner", sort: "owner", minor: true, cell: ({ owner }) => owner }] : []);

// The address names the owner, so that a colleague who opens it sees the same rows.
export function FilingFilters({ view }) {
  const { needs_token, name, role } = useSession();
  const owner = view.owner ?? (needs_token && role === "write" && name);
  return html`<${ViewSelect} view=${{ archived: view.study ? "any" : "false", ...view }} name="archived" label="Archived" options=${[["false", "Hide"], ["any", "Show"], ["true", "Only"]]} />
    ${owner &&
    html`<label class="chip">
      <input type="checkbox" checked=${Boolean(view.owner)} onChange=${({ target }) => setView({ owner: target.checked ? owner : null, page: null })} />
      ${owner === name ? "Only mine" : `Only ${owner}'s`}
    </label>`}`;
}

export const Archive = ({ of, path }) =>
  html`<${Action} label=${of.archived ? "Take out of the archive" : "Archive"} doing="Saving…" work=${(send) => send("PATCH", path, { archived: !of.archived })} />`;

// `kind` is "run" or "study". Only what the user changed is sent, so an edit made elsewhere meanwhile stays.
export function EditDialog({ of, kind, path, onClose }) {
  const start = { name: of.name ?? "", tags: asWords(of.tags), priority: String(of.priority), notes: of.notes ?? "" };
  const fields = {
    name: { label: "Name", required: kind === "study", hint: kind === "study" && "Links with the old name go on working, until a new study takes it." },
    tags: TAGS,
    priority: PRIORITY,
    notes: { label: "Notes", type: "textarea", wide: true, hint: "In Markdown." },
  };
  const form = useForm({ name: `edit ${of.id}`, start, fields: () => fields });
  function save(values, send) {
    const all = Object.entries({ name: null, tags: [], priority: 0, notes: "", ...values });
    return send("PATCH", path, Object.fromEntries(all.filter(([name]) => form.typed[name] !== start[name])));
  }
  return html`<${FormDialog} title="Edit the ${kind}" form=${form} label="Save" doing="Saving…" onSubmit=${save} onClose=${onClose}>
    <${Fields} form=${form} />
  <//>`;
}
