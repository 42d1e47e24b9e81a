// The top of a study's page, which its answer and its workspace share.
import { html } from "../lib.js";
import { url } from "../api.js";
import { link } from "../location.js";
import { Counts, Pending, Problem, Title } from "../parts.js";
import { useLive } from "../reading.js";
import { About, Manage } from "./actions.js";

// It is read again at once when a run starts or ends, which changes what can be done with it.
export const useStudy = (path, id, page) => useLive(id && url(path, { at: page && Object.entries(page.counts).join() }), 5).data;

const Reset = ({ error, path, view }) => error?.status === 422 && html`<p><a href=${link(path, { runs: view.runs, tab: view.tab })}>Reset the view</a></p>`;

export function Unreadable({ error, path, view }) {
  if (error?.status !== 404) return html`<${Pending} error=${error} /><${Reset} error=${error} path=${path} view=${view} />`;
  const list = view.runs ? "runs" : "studies";
  return html`<p class="empty" role="alert"><strong>${error.message}</strong> <a href=${link(list)}>See all ${list}</a></p>`;
}

function Tabs({ path, study, view: { tab, ...view } }) {
  const current = (name) => (tab === name ? "page" : null);
  return html`<div class="tabs">
    <a href=${link(path, view)} aria-current=${current(undefined)}>Answer</a>
    <a href=${link(path, { ...(!tab && study?.view), ...view, tab: "workspace" })} aria-current=${current("workspace")}>Workspace</a>
  </div>`;
}

export const Head = ({ page, study, path, id, view, error, stage, tools }) =>
  html`<${Title} text=${id ? page.title : "Comparison"}>
      ${stage}<${Counts} counts=${page.counts} />
      <div class="row grow end">
        <${Tabs} path=${path} study=${study} view=${view} />
        <a class="button" href=${link("runs", id ? { study: study?.id ?? id } : { ticked: view.runs, differing: true })}>Runs</a>
        ${tools}
        ${study && html`<${Manage} study=${study} retriable=${page.retriable} />`}
      </div>
    <//>
    ${id && html`<${About} study=${study} />`}
    ${page.dropped.map((text) => html`<p class="warning" role="status">${text}</p>`)}
    <${Problem} error=${error} /><${Reset} error=${error} path=${path} view=${view} />`;
