import { html } from "../lib.js";
import { send, url } from "../api.js";
import { go } from "../location.js";
import { Writer } from "../parts.js";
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
  function add(axis, question) {
    const answer = prompt(question);
    if (answer) post("runs", { [axis]: answer });
  }
  const cancel = () => confirm("Cancel every run that has not ended?") && post("cancel");
  const remove = () => confirm("Delete this study, with all its runs and files?") && act(() => (go("studies"), send("DELETE", path)));
  return html`<${Writer}>
    ${counts.failed && html`<button onClick=${() => post("retry")}>Retry failed</button>`}
    ${(counts.queued || counts.running) && html`<button onClick=${cancel}>Cancel</button>`}
    <${Upload} study=${id} />
    <${Menu} label="More">
      <button onClick=${() => add("seeds", "How many seeds in all?")}>Add seeds</button>
      <button onClick=${() => add("methods", "Which methods? For example: SAC, SAC-MC")}>Add methods</button>
      <button onClick=${() => add("envs", "Which tasks? For example: Hopper-v5")}>Add tasks</button>
      ${counts.cancelled && html`<button onClick=${() => post("retry?cancelled=true")}>Resume cancelled runs</button>`}
      <button onClick=${remove}>Delete study</button>
    <//>
  <//>`;
}
