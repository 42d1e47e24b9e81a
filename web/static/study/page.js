// The page of a study, or of runs that were picked by hand.
import { html } from "../lib.js";
import { url } from "../api.js";
import { go } from "../location.js";
import { Card, Pending, ViewSelect } from "../parts.js";
import { Plot, useColumns } from "../plot.js";
import { useLive } from "../reading.js";
import { Workspace } from "../workspace/page.js";
import { CurveControls, Legend, optionsOf } from "./controls.js";
import { Export, SaveFigure } from "./exports.js";
import { Warnings } from "./forest.js";
import { Head, Unreadable, useStudy } from "./head.js";
import { History } from "./history.js";
import { Differences, Matrix } from "./matrix.js";
import { Question } from "./objective.js";
import { Searches, Stage } from "./searches.js";
import { Scores, Verdicts } from "./verdicts.js";

const MAX_POINTS = 400; // about a panel's width in pixels

const openRun = ({ customdata }) => customdata && go(`runs/${customdata}`);

function AcrossTasks({ path, view, page }) {
  const { runs, include, env, hide, metric, score, goal, threshold, baseline, normalisation } = view;
  const options = { runs, include, env, hide, metric, score, goal, threshold, baseline, normalisation };
  const { data, error } = useLive(url(`${path}/_across`, options), 5);
  const tools = html`<div class="controls">
    <${ViewSelect} view=${view} name="normalisation" label="Normalisation" options=${[["baseline", "By the baseline"], ["none", "None"]]} />
    <${SaveFigure} name="aggregate" path=${path} view=${view} page=${page} />
  </div>`;
  if (!data) return html`<${Card} title="Across tasks"><${Pending} error=${error} /><//>`;
  const { aggregate, figures } = data;
  return html`<${Card} id="across" title="Across tasks" tools=${tools}>
    <p class="muted">
      ${aggregate.normalisation} Bars are 95% bootstrap intervals, which are too narrow with few seeds and tasks.
      ${aggregate.provisional && " Provisional: runs are still training."}
      ${aggregate.left_out.length > 0 && ` Left out, for lack of a score on a task: ${aggregate.left_out.join(", ")}.`}
    </p>
    <${Warnings} texts=${aggregate.warnings} />
    <div class="columns">
      ${Object.entries(figures).map(([name, figure]) => figure.data.length > 0 && html`<${Plot} key=${name} name=${name} figure=${figure} />`)}
    </div>
  <//>`;
}

function Answer({ path, id, view }) {
  const options = optionsOf(view);
  const { data: page, error } = useLive(url(`${path}/_page`, { ...options, columns: useColumns(), max_points: MAX_POINTS }));
  const study = useStudy(path, id, page);
  if (!page) return html`<${Unreadable} error=${error} path=${path} view=${view} />`;
  const searches = html`<${Searches} page=${page} path=${path} study=${study} />`;
  const figure = (name, more) => html`<${Plot} name=${name} figure=${page[name]} ...${more} />`;
  const save = (name) => html`<${SaveFigure} name=${name} path=${path} view=${view} page=${page} />`;
  const inactive = page.summary.rows.reduce((sum, row) => sum + row.inactive_meta_critics, 0);
  const scored = page.summary.rows.some(({ n }) => n);
  const [stage, tools] = [html`<${Stage} page=${page} />`, html`<${Export} path=${path} view=${view} page=${page} />`];
  const head = html`<${Head} ...${{ page, study, path, id, view, error, stage, tools }} />`;
  const { tuning, grids } = page.summary;
  if (!Object.keys(page.styles).length)
    return tuning.length
      ? html`${head}<${Card}><${Question} page=${page} path=${path} study=${study ?? null} /><${Warnings} texts=${page.summary.notes.filter((note) => !note.endsWith(" yet."))} /><//>${searches}`
      : html`${head}<${Card}><p class="empty"><strong>This study has no runs.</strong> Import some, or submit a study with its name.</p><//>`;
  // Until its winners are compared on fresh seeds, what a search has found is the answer.
  const searching = tuning.some(({ trials, budget }) => trials < budget) || grids.some(({ confirmed, outside }) => !confirmed && !outside);
  const started = scored || !page.groups.length;
  return html`${head}
    <${Legend} view=${view} page=${page} />
    ${searching && searches}
    ${!started && html`<${Matrix} page=${page} />`}
    <${Verdicts} page=${page} view=${view} save=${save("verdicts")} path=${path} study=${id && (study ?? null)} />
    <${Card} id="curves" title="Learning curves" tools=${save("curves")}>
      <${CurveControls} view=${view} page=${page} /><${Warnings} texts=${page.curve_notes} />${figure("curves")}
    <//>
    ${!searching && searches}
    <${Card} id="boxes" title=${page.objective.title} tools=${save("boxes")}>
      <p class="muted">Each point is one seed's score: ${page.objective.definition}. Click it to open the run.</p>
      ${figure("boxes", { onPoint: openRun })}
    <//>
    <${Scores} page=${page} view=${view} />
    ${scored && html`<${AcrossTasks} path=${path} view=${view} page=${page} />`}
    ${page.influence.data.length > 0 &&
    html`<${Card} id="influence" title="The meta-critic's influence" tools=${save("influence")}>
      <p class=${inactive ? "warning" : "muted"}>
        The size of its gradient over the critic's: geometric mean and range of the seeds, drawn from 1e-12 to 1e4. Under the dotted line it counts as inactive${inactive ? `, as it now is in ${inactive} of the runs behind the verdicts.` : "."}
      </p>
      ${figure("influence")}
    <//>`}
    ${scored && html`<${Matrix} page=${page} />`}
    <${History} entries=${page.summary.history} study=${study} />
    <${Differences} page=${page} />`;
}

const Comparison = (shown) => html`<${shown.view.tab === "workspace" ? Workspace : Answer} ...${shown} />`;

export const StudyPage = ({ id, view }) => html`<${Comparison} path="studies/${id}" id=${decodeURIComponent(id)} view=${view} />`;

export const ComparePage = ({ view }) =>
  view.runs
    ? html`<${Comparison} path="compare" view=${view} />`
    : html`<p class="empty">Tick some <a href="#/runs">runs</a> to compare them.</p>`;
