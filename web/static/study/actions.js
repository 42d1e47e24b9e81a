import { html, useState } from "../lib.js";
import { send, url } from "../api.js";
import { go } from "../location.js";
import { Writer } from "../parts.js";
import { AddDialog, ArmsDialog, ExtendDialog } from "./arms.js";
import { Upload } from "./upload.js";

const EXPORTS = {
  points: "Every point (CSV)",
  html: "Report (HTML)",
  markdown: "Table (Markdown)",
  csv: "Table (CSV)",
  latex: "Table (LaTeX)",
};

function Menu({ label, children }) {
  const close = ({ currentTarget }) => (currentTarget.closest("details").open = false);
  return html`<details class="menu" name="menu" onKeyDown=${(event) => event.key === "Escape" && close(event)}>
    <summary class="button">${label}</summary>
    <div onClick=${close}>${children}</div>
  </details>`;
}

export function Export({ path, options, scored }) {
  const own = { points: { runs: options.runs }, html: { ...options, metric: scored } };
  return html`<${Menu} label="Export">
    ${Object.entries(EXPORTS).map(
      ([format, text]) => html`<a download href=${url(`${path}/export`, { ...(own[format] ?? own.html), format })}>${text}</a>`,
    )}
  <//>`;
}

export function Manage({ path, id, counts, act }) {
  const post = (what, body) => act(() => send("POST", `${path}/${what}`, body));
  const [Open, setOpen] = useState(null);
  const open = (dialog) => () => setOpen(() => dialog);
  const cancel = () => confirm("Cancel every run that has not ended?") && post("cancel");
  const remove = () => confirm("Delete this study, with all its runs and files?") && act(() => (go("studies"), send("DELETE", path)));
  return html`<${Writer}>
    ${counts.failed && html`<button onClick=${() => post("retry")}>Retry failed</button>`}
    ${(counts.queued || counts.running) && html`<button onClick=${cancel}>Cancel</button>`}
    <${Upload} study=${id} />
    <${Menu} label="More">
      <button onClick=${open(AddDialog)}>Add seeds, tasks or methods</button>
      <button onClick=${open(ExtendDialog)}>Extend all runs</button>
      <button onClick=${open(ArmsDialog)}>Remove an arm</button>
      ${counts.cancelled && html`<button onClick=${() => post("retry?cancelled=true")}>Resume cancelled runs</button>`}
      <button onClick=${remove}>Delete study</button>
    <//>
    ${Open && html`<${Open} path=${path} onClose=${() => setOpen(null)} />`}
  <//>`;
}
