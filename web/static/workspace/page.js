// Every metric of a study, or of picked runs, at once. Its panels share the legend, the controls and the zoom.
import { html, useEffect, useState } from "../lib.js";
import { Action } from "../acting.js";
import { url } from "../api.js";
import { link, setView } from "../location.js";
import { Card, Pending, Select } from "../parts.js";
import { ResetZoom, loadPlotly, useColumns } from "../plot.js";
import { useLive, useRead } from "../reading.js";
import { Writer } from "../session.js";
import { LineControls, Legend, namesIn, optionsOf } from "../study/controls.js";
import { Head, Unreadable, useStudy } from "../study/head.js";
import { SideBySide } from "./media.js";
import { Section, ZOOM } from "./panels.js";

const MAX_POINTS = 400; // about a panel's width in pixels
const OTHERS = "Others";
const LAST = [OTHERS, "system"];
const SAVED = ["pins", "filter", "closed", "hide", "env", "x", "band", "smoothing", "window", "weight", "seeds", "log"];

const byName = new Intl.Collator("en", { numeric: true }).compare;
const prefixOf = (metric) => metric.match(/^([^/]+)\//)?.[1] ?? OTHERS;
const savedPart = (view) => Object.fromEntries(SAVED.filter((name) => name in view).map((name) => [name, view[name]]));

// The section of the study's objective comes first, and the machine's last.
function sectionsOf(metrics, first) {
  const rank = (prefix) => (prefix === prefixOf(first) ? -1 : LAST.indexOf(prefix) + 1);
  const ordered = metrics.toSorted((a, b) => (b === first) - (a === first) || byName(a, b));
  return [...Map.groupBy(ordered, prefixOf)].toSorted(([a], [b]) => rank(a) - rank(b));
}

function matcherOf(filter = "") {
  const words = filter.toLowerCase().split(/\s+/);
  return (name) => words.every((word) => name.toLowerCase().includes(word));
}

// An address that asks for nothing but the workspace opens the study's own view. Gives whether that is done.
function useDefaultView(study, view, isStudy) {
  const [isWaiting, setWaiting] = useState(isStudy && Object.keys(view).length === 1);
  useEffect(() => {
    if (!(isWaiting && study)) return;
    setView(study.view ?? {});
    setWaiting(false);
  }, [study]);
  return !isWaiting;
}

function DefaultView({ study, view }) {
  const [own, now] = [savedPart(study.view ?? {}), savedPart(view)];
  if (JSON.stringify(own) === JSON.stringify(now)) return study.view && html`<span class="muted">The study's default view</span>`;
  const restore = () => setView(Object.fromEntries(SAVED.map((name) => [name, own[name]])));
  const save = (send) => send("PATCH", `studies/${study.id}`, { view: Object.keys(now).length ? now : null });
  return html`<button type="button" onClick=${restore}>Back to the default</button>
    <${Writer} of=${study}><${Action} label="Save as the default" doing="Saving…" work=${save} /><//>`;
}

const Seeds = ({ view, outline }) =>
  outline.seeds.length > 0 &&
  html`<p class="row" id="seeds">
    <span class="muted">The seeds of ${view.seeds_of}. Click a line, or open a run:</span>
    ${outline.seeds.map(({ id, env, seed }) => html`<a key=${id} href=${link(`runs/${id}`)}>${outline.shown_envs > 1 && `${env} `}seed ${seed}</a>`)}
  </p>`;

export function Workspace({ path, id, view }) {
  const { runs, include, env, hide, seeds_of } = view;
  const { data: outline, error } = useLive(url(`${path}/_workspace`, { runs, include, env, hide, seeds_of }), 3);
  const study = useStudy(path, id, outline);
  const isReady = useDefaultView(study, view, Boolean(id));
  const columns = useColumns();
  useRead("plotly", () => loadPlotly); // meanwhile, and not only once the first panel has come
  if (!outline) return html`<${Unreadable} error=${error} path=${path} view=${view} />`;
  const head = html`<${Head} ...${{ page: outline, study, path, id, view, error }} />`;
  if (!isReady) return html`${head}<${Pending} />`;
  const matches = matcherOf(view.filter);
  const pinned = namesIn(view.pins).filter((name) => outline.metrics.includes(name));
  const others = outline.metrics.filter((name) => matches(name) && !pinned.includes(name));
  const tasks = Math.max(outline.shown_envs, 1);
  const { metric, score, goal, threshold, baseline, normalisation, ...shared } = optionsOf(view);
  const grid = {
    view,
    across: tasks === 1 ? columns : 1,
    rows: Math.ceil(tasks / columns),
    every: outline.counts.running || outline.counts.queued ? 3 : 15,
    addressOf: (name) => url(`${path}/_panel`, { ...shared, seeds_of, curve_metric: name, columns, max_points: MAX_POINTS }),
  };
  const none = outline.metrics.length ? "No metric matches." : "Nothing is logged yet.";
  return html`${head}
    <${Legend} view=${view} page=${outline} />
    <${Card} id="workspace">
      <div class="controls">
        <label class="grow">
          <span>Filter</span>
          <input type="search" placeholder="Part of a name" maxlength="200" value=${view.filter ?? ""} onInput=${({ target }) => setView({ filter: target.value })} />
        </label>
        <${LineControls} view=${view} />
        <${Select} label="Seeds of" options=${[["", "None"], ...Object.keys(outline.styles)]} value=${seeds_of ?? ""} onChange=${(label) => setView({ seeds_of: label })} />
      </div>
      <div class="row"><span class="muted grow">Click a band for its seeds. Drag to zoom all panels.</span><${ResetZoom} name=${ZOOM} />${study && html`<${DefaultView} study=${study} view=${view} />`}</div>
      <${Seeds} view=${view} outline=${outline} />
    <//>
    ${pinned.length > 0 && html`<${Section} key="" title="Pinned" metrics=${pinned} grid=${grid} />`}
    ${sectionsOf(others, outline.first).map(([prefix, metrics]) => html`<${Section} key=${prefix} title=${prefix} metrics=${metrics} grid=${grid} />`)}
    ${!(pinned.length || others.length) && html`<p class="empty">${none}</p>`}
    <${SideBySide} address=${url(`${path}/_media`, { runs, include, env, hide })} outline=${outline} view=${view} matches=${matches} />`;
}
