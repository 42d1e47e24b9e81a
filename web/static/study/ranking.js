// Who wins, on all tasks together and on each: the groups in order, with the leader or those that tie for the lead.
import { html } from "../lib.js";
import { number } from "../format.js";
import { Method } from "../parts.js";

const FIRST_PLACES = 12;

function Places({ ranking: { order, leader, tied }, styles }) {
  const ahead = new Set(leader ? [leader] : tied);
  const more = order.length - FIRST_PLACES;
  return html`<ol class="places">
    ${order.slice(0, FIRST_PLACES).map(
      (label) => html`<li key=${label} class=${label === leader ? "leader" : ahead.has(label) ? "tied" : null}><${Method} name=${label} style=${styles[label]} /></li>`,
    )}
    ${more > 0 && html`<li class="muted">and ${number(more)} more</li>`}
  </ol>`;
}

export const Ranking = ({ page }) =>
  html`<div id="ranking">
    ${page.summary.ranking.map(
      (ranking) => html`<div key=${ranking.env} class=${ranking.env ? "rank" : "rank overall"}>
        <strong>${ranking.env ?? "All tasks"}</strong>
        <div><p>${ranking.text}</p><${Places} ranking=${ranking} styles=${page.styles} /></div>
      </div>`,
    )}
  </div>`;
