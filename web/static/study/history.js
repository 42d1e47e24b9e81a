// What was done to a study once it had scores, and the honest way to leave a run out.
import { html } from "../lib.js";
import { Action } from "../acting.js";
import { Fields } from "../fields.js";
import { FormDialog, useForm } from "../form.js";
import { moment, plural } from "../format.js";
import { useDialog } from "../overlays.js";
import { Card } from "../parts.js";
import { Writer } from "../session.js";

const REASON = { label: "Reason", path: "excluded", required: "Say why.", wide: true, attributes: { maxlength: 500 } };

function ExcludeDialog({ ids, onClose }) {
  const form = useForm({ name: `exclude ${ids[0]}`, fields: () => ({ reason: REASON }) });
  async function exclude({ reason }, send) {
    for (const id of ids) await send("PATCH", `runs/${id}`, { excluded: reason });
  }
  return html`<${FormDialog} title="Exclude ${plural(ids.length, "run")}" form=${form} label="Exclude" doing="Saving…" onSubmit=${exclude} onClose=${onClose}>
    <p class="muted">An excluded run is left out of every score, and is not held against its method. The reason stands with each verdict, and in every export.</p>
    <${Fields} form=${form} />
  <//>`;
}

// For a run's page: why it is excluded, or the button that excludes it.
export function Exclusion({ run }) {
  const [dialog, open] = useDialog("exclusion");
  if (!run.study_id) return null;
  const include = (send) => send("PATCH", `runs/${run.id}`, { excluded: null });
  return html`<div class="row" id="exclusion">
    ${run.excluded && html`<p class="warning grow">Excluded from every score: ${run.excluded}</p>`}
    <${Writer} of=${run}>
      ${run.excluded
        ? html`<${Action} label="Count it again" doing="Saving…" work=${include} />`
        : html`<button type="button" onClick=${() => open("exclude")}>Exclude from the scores</button>`}
      ${dialog && html`<${ExcludeDialog} ids=${[run.id]} onClose=${() => open(null)} />`}
    <//>
  </div>`;
}

export function History({ entries, study }) {
  const [dialog, open] = useDialog("history");
  if (!entries.length) return null;
  const chosen = entries.find(({ at }) => at === dialog);
  const exclude = (at) => html`<${Writer} of=${study}><button type="button" onClick=${() => open(at)}>Exclude</button><//>`;
  return html`<${Card} id="history" title="History">
    <p class="muted">A win must hold with all that was seen, so runs that were deleted or retried still count, unless they are excluded with a reason.</p>
    <ol class="history">
      ${entries.map(
        ({ at, text, deleted_runs }) => html`<li key=${at}>
          <time class="muted" datetime=${at}>${moment(at)}</time><span>${text}</span>${study && deleted_runs.length > 0 && exclude(at)}
        </li>`,
      )}
    </ol>
    ${chosen?.deleted_runs.length > 0 && html`<${ExcludeDialog} ids=${chosen.deleted_runs} onClose=${() => open(null)} />`}
  <//>`;
}
