// The answer: a sentence for each method, over a plot of its differences task by task.
// It is plain SVG, so that it can be read before Plotly has loaded.
import { html } from "../lib.js";
import { number, plural } from "../format.js";
import { setView, useLocation } from "../location.js";
import { Details } from "../parts.js";

const FIRST_METHODS = 25; // a grid may have thousands
const FIRST_WARNINGS = 2;
const CHANCE = { low: -0.06, high: 1.06, ticks: [0, 0.5, 1] };

export const Warnings = ({ texts }) => texts.length > 0 && html`<div class="warning lines">${texts.map((text) => html`<p>${text}</p>`)}</div>`;

const Badge = ({ verdict }) => html`<span class="status ${verdict}">${verdict ?? "by task"}</span>`;

const share = ({ low, high }, value) => Math.min(1, Math.max(0, (value - low) / (high - low)));
const at = (axis, value) => `${100 * share(axis, value)}%`;
const tick = (value) => (Math.abs(value) >= 1e3 && Math.abs(value) < 1e13 ? value.toLocaleString("en-US", { notation: "compact" }) : number(value)).replace("-", "−");

const Scale = ({ axis, title }) =>
  html`<div class="scale">
    <strong title=${title}>${title}</strong>
    <svg aria-hidden="true">${axis.ticks.map((value) => html`<text x=${at(axis, value)} y="12">${tick(value)}</text>`)}</svg>
  </div>`;

// A filled point has a verdict, and a hollow one has none.
function Mark({ axis, level, value, interval, margin, verdict, text, looks, max_looks }) {
  const y = "50%";
  return html`<svg class="mark ${verdict}" role="img" aria-label=${text ?? "Not compared"}>
    <title>${text}</title>
    ${margin > 0 && html`<rect class="margin" x=${at(axis, -margin)} width="${100 * (share(axis, margin) - share(axis, -margin))}%" height="100%" />`}
    <line class="zero" x1=${at(axis, level)} x2=${at(axis, level)} y1="0" y2="100%" />
    ${interval?.[0] != null && interval[1] != null && html`<line class="interval" x1=${at(axis, interval[0])} x2=${at(axis, interval[1])} y1=${y} y2=${y} />`}
    ${value != null && html`<circle cx=${at(axis, value)} cy=${y} r="4.5" />`}
    ${looks != null && html`<text x="100%" y="7">look ${looks}/${max_looks}</text>`}
  </svg>`;
}

function Line({ method, line: { baseline, cells, overall, warnings }, axes, across }) {
  const said = [overall && { ...overall, env: "Overall" }, ...cells].filter(Boolean);
  const more = warnings.length - FIRST_WARNINGS;
  // What a study that settles does next is in the words of its open comparisons.
  const unsettled = cells.filter((cell) => cell?.looks != null && ["inconclusive", "incomparable"].includes(cell.verdict));
  return html`<${Details} class="line" name="${method} ${baseline}">
    <summary>
      <span class="marks">
        <span class="against" title=${baseline}>against ${baseline}</span>
        ${cells.map((cell, index) => html`<${Mark} axis=${axes[index]} level=${0} value=${cell?.difference} ...${cell} />`)}
        ${across && html`<${Mark} axis=${CHANCE} level=${0.5} value=${overall?.probability} ...${overall} />`}
      </span>
      ${warnings.length + unsettled.length > 0 &&
      html`<span class="pinned brief">
        ${unsettled.map(({ env, text }) => html`<span class="next">${env}: ${text}</span>`)}
        ${warnings.slice(0, FIRST_WARNINGS).map((text) => html`<span class="warning">${text}</span>`)}
        ${more > 0 && html`<span class="warning">and ${plural(more, "more warning")}</span>`}
      </span>`}
    </summary>
    <ul class="verdicts pinned">
      ${said.map(
        ({ env, verdict, text, warnings }) => html`<li><${Badge} verdict=${verdict} /><div>${env}: ${text}<${Warnings} texts=${warnings} /></div></li>`,
      )}
    </ul>
  <//>`;
}

export function Forest({ forest: { axes, across, chance, blocks } }) {
  const all = useLocation().view.verdicts === "all";
  return html`<div class="forest" style="--columns: ${axes.length + across}">
      <div>
        <div class="marks">
          <span />
          ${axes.map((axis) => html`<${Scale} axis=${axis} title=${axis.env} />`)}
          ${across && html`<${Scale} axis=${CHANCE} title="All tasks: ${chance}" />`}
        </div>
        ${blocks.slice(0, all ? undefined : FIRST_METHODS).map(
          ({ answer, lines }) => html`<div class="block" key=${answer.method}>
            <p class="answer pinned"><${Badge} verdict=${answer.verdict} /><span>${answer.text}</span></p>
            ${lines.map((line) => html`<${Line} key=${line.baseline} method=${answer.method} line=${line} axes=${axes} across=${across} />`)}
          </div>`,
        )}
      </div>
    </div>
    ${!all && blocks.length > FIRST_METHODS && html`<p><button onClick=${() => setView({ verdicts: "all" })}>Show all ${number(blocks.length)}</button></p>`}`;
}
