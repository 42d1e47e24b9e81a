// A study's question: how a reader looks by another one, and how its owner changes it.
import { html } from "../lib.js";
import { Fields } from "../fields.js";
import { FormDialog, useForm } from "../form.js";
import { setView } from "../location.js";
import { useDialog } from "../overlays.js";
import { Select } from "../parts.js";
import { Writer } from "../session.js";
import { real } from "../typing.js";

const OWN = { metric: null, goal: null, score: null, threshold: null };
const GOALS = [
  ["maximize", "Higher is better"],
  ["minimize", "Lower is better"],
];

// `scores` is a list of [name, title], and `inSteps` says whether the chosen one takes a threshold.
export const objectiveFields = (scores, inSteps, metric) => ({
  metric: { label: "Metric", path: "objective.metric", ...metric },
  goal: { label: "Goal", path: "objective.goal", type: "select", options: [["", "As its name says"], ...GOALS] },
  by: { label: "Score", path: ["objective.score", "score"], type: "select", options: scores },
  ...(inSteps && { threshold: { label: "Threshold", path: "objective.threshold", read: real, required: "Give the value to reach." } }),
});

export const objectiveOf = ({ metric, goal, by, threshold }) => ({ metric, goal, score: by, threshold });

const scoresOf = (page) => page.objective.scores.map(({ name, title }) => [name, title]);
const isInSteps = (page, score) => page.objective.scores.some(({ name, in_steps }) => name === score && in_steps);

// It starts from what the page shows, so that a view can be made the study's own.
function ObjectiveDialog({ page, path, onClose }) {
  const { metric, goal, score, threshold } = page.objective.is_own ? page.summary.objective : page.summary;
  const metrics = { type: "select", options: [...new Set([...page.metrics, metric])] };
  const form = useForm({
    name: `objective ${path}`,
    start: { metric, goal: goal ?? "", by: score, threshold: String(threshold ?? "") },
    fields: (typed) => objectiveFields(scoresOf(page), isInSteps(page, typed.by), metrics),
  });
  async function save(values, send) {
    await send("PATCH", path, { objective: objectiveOf(values) });
    setView(OWN);
  }
  return html`<${FormDialog} title="The study's objective" form=${form} label="Save" doing="Saving…" onSubmit=${save} onClose=${onClose}>
    <p class="muted">Tuning, settling, confirming, verdicts and exports all go by it. A change made once there are scores is said with every result.</p>
    <${Fields} form=${form} />
  <//>`;
}

// Halfway from the lowest final mean to the highest, as a threshold to start from.
function middle({ rows }) {
  const ends = rows.map(({ final_mean }) => final_mean).filter((value) => value != null);
  return ends.length ? Number(((Math.min(...ends) + Math.max(...ends)) / 2).toPrecision(2)) : 0;
}

export function ScoreControls({ page, view }) {
  const { summary } = page;
  function choose(score) {
    const inSteps = isInSteps(page, score);
    const isOwn = summary.objective.score === score && summary.objective.metric === summary.metric;
    const threshold = inSteps && !isOwn ? middle(summary) : null;
    setView({ score: isOwn ? null : score, threshold, ...(inSteps && !summary.goal && { goal: "maximize" }) });
  }
  const setThreshold = ({ target }) => target.value !== "" && setView({ threshold: target.value });
  const needsGoal = !summary.goal || view.goal;
  return html`<${Select} label="Score" options=${scoresOf(page)} value=${summary.score} onChange=${choose} />
    ${summary.threshold != null &&
    html`<label><span>Threshold</span><input class="threshold" type="number" step="any" aria-label="Threshold" value=${view.threshold ?? summary.threshold} onChange=${setThreshold} /></label>`}
    ${needsGoal &&
    html`<${Select} label="Goal" value=${summary.goal ?? ""} options=${summary.threshold == null ? [["", "None"], ...GOALS] : GOALS} onChange=${(goal) => setView({ goal })} />`}`;
}

export function Question({ page, path, study }) {
  const [dialog, open] = useDialog("objective");
  const { own, is_own, fixed } = page.objective;
  return html`<div class="row question" id="question">
    <span class="muted">${study === undefined ? "Compared by" : "The study's objective is"} ${own}.</span>
    ${!is_own && html`<button type="button" onClick=${() => setView(OWN)}>Go back to it</button>`}
    ${study && !fixed && html`<${Writer} of=${study}><button type="button" onClick=${() => open("objective")}>Change the objective</button><//>`}
    ${dialog && study && html`<${ObjectiveDialog} page=${page} path=${path} onClose=${() => open(null)} />`}
  </div>`;
}
