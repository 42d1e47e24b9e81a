// What a run of a researcher's own code shows of it: the snapshot, and the output as it comes.
import { html, useEffect, useRef } from "../lib.js";
import { Download } from "../acting.js";
import { url } from "../api.js";
import { plural } from "../format.js";
import { link } from "../location.js";
import { Card, Details, Facts, Problem } from "../parts.js";
import { useLive } from "../reading.js";
import { Writer } from "../session.js";

export function Code({ run }) {
  const { data: snapshot, error } = useLive(run.code && url(`code/${run.code}`), 0);
  const { agent, command } = run.spec;
  const changed = snapshot?.diff || snapshot?.untracked.length > 0;
  const facts = {
    ...(agent ? { Agent: agent } : { Command: html`<code>${run.resolved.command ?? command}</code>` }),
    ...(run.code && { Hash: html`<code>${run.code}</code>` }),
    ...(snapshot && {
      Commit: snapshot.commit ? html`<code>${snapshot.commit}</code>${changed && ", with changes"}` : "None: the folder was not in git",
    }),
    ...(snapshot?.untracked.length > 0 && { Untracked: snapshot.untracked.join(", ") }),
  };
  const tools = html`<span class="row">
    ${snapshot && html`<${Download} class="button" href=${url(`code/${run.code}/archive`)} label="Download ${plural(Object.keys(snapshot.files).length, "file")}" />`}
    <${Writer} code><a class="button" href=${link("submit", { from: run.id })}>Submit again…</a><//>
  </span>`;
  return html`<${Card} title="Code" id="code" tools=${tools}>
    <${Problem} error=${error} />
    <${Facts} facts=${facts} />
    ${snapshot?.diff && html`<${Details} name="diff"><summary>Changes since that commit</summary><pre tabindex="0">${snapshot.diff}</pre><//>`}
  <//>`;
}

// As a terminal would leave it: no colour codes, and only the last state of a progress bar.
const asShown = (output) =>
  output
    .replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "")
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n");

// It follows the end, unless the reader has scrolled away from there.
export function Log({ text, title }) {
  const [box, following] = [useRef(), useRef(true)];
  useEffect(() => void (following.current && box.current.scrollTo(0, box.current.scrollHeight)), [text]);
  const onScroll = ({ target }) => (following.current = target.scrollHeight - target.scrollTop - target.clientHeight < 30);
  return html`<${Card} title=${title} id="log"><pre tabindex="0" ref=${box} onScroll=${onScroll}>${asShown(text)}</pre><//>`;
}
