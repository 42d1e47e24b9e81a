// What can be done to a study, and the facts that go with that.
import { html } from "../lib.js";
import { Action } from "../acting.js";
import { Archive, Archived, EditDialog, Tags } from "../filing.js";
import { bytes, duration, number } from "../format.js";
import { go } from "../location.js";
import { Notes } from "../notes.js";
import { Menu, useDialog } from "../overlays.js";
import { Writer, useSession } from "../session.js";
import { AddDialog, ArmsDialog, ExtendDialog } from "./arms.js";
import { Upload } from "./upload.js";

export const hasCode = ({ arms }) => arms.some(({ external, settings }) => !external && (settings.agent || settings.command));

const isBusy = ({ counts }) => counts.queued > 0 || counts.running > 0;

// Not while it is tuned, nor if it settles, nor once its checkpoints are gone.
const canExtend = ({ stage, counts, checkpoint_bytes }) => stage === "final" && (!counts.succeeded || checkpoint_bytes > 0);

export function About({ study }) {
  const { needs_token } = useSession();
  if (!study) return html`<div id="about" />`;
  const left = study.seconds_left == null ? study.estimate_note : `About ${duration(study.seconds_left)} left`;
  const facts = [
    needs_token && `By ${study.owner}`,
    study.queue_position && `Its next run is number ${number(study.queue_position)} in the queue`,
    isBusy(study) && left,
    study.priority !== 0 && `Priority ${study.priority}`,
    study.bytes > 0 && `${bytes(study.bytes)} on disk`,
  ].filter(Boolean);
  return html`<div id="about">
    <p class="row muted"><span>${facts.join(" · ")}</span><${Archived} of=${study} /><${Tags} of=${study} list="studies" /></p>
    <${Notes} of=${study} list="studies" />
    ${study.paused && html`<p class="warning" role="status">${study.paused}</p>`}
  </div>`;
}

const dropping = ({ checkpoint_bytes }) =>
  `Free ${bytes(checkpoint_bytes)} by dropping the checkpoints of the runs that succeeded? Their points and policies stay, but they can never be extended to more steps.`;

// `retriable` counts, by status, the runs that critlab trains.
export function Manage({ study, retriable }) {
  const [dialog, open] = useDialog("study");
  const path = `studies/${study.id}`;
  const post = (what) => (send) => send("POST", `${path}/${what}`);
  const trained = study.arms.filter(({ external }) => !external);
  const shared = { path, onClose: () => open(null) };
  const opener = (name, label) => html`<button onClick=${() => open(name)}>${label}</button>`;
  const training = (content) => trained.length > 0 && html`<${Writer} code=${hasCode(study)}>${content}<//>`;
  return html`<${Writer} of=${study}>
    ${retriable.failed > 0 && training(html`<${Action} label="Retry failed" doing="Retrying…" work=${post("retry")} />`)}
    ${isBusy(study) && html`<${Action} label="Cancel" doing="Cancelling…" question="Cancel every run that has not ended?" work=${post("cancel")} />`}
    <${Upload} study=${study.id} />
    <${Menu} label="More">
      ${opener("edit", "Edit name, notes, tags or priority")}
      ${training(opener("add", "Add seeds, tasks or methods"))}
      ${canExtend(study) && training(opener("extend", "Extend all runs"))}
      ${retriable.cancelled > 0 && training(html`<${Action} label="Resume cancelled runs" doing="Resuming…" work=${post("retry?cancelled=true")} />`)}
      ${study.arms.length > 0 && opener("arms", "Remove an arm")}
      ${study.checkpoint_bytes > 0 &&
      html`<${Action} label="Drop checkpoints (${bytes(study.checkpoint_bytes)})" doing="Dropping…" question=${dropping(study)} work=${(send) => send("DELETE", `${path}/checkpoints`)} />`}
      <${Archive} of=${study} path=${path} />
      <${Action} label="Delete study" doing="Deleting…" question="Delete this study, with all its runs and files?" work=${(send) => send("DELETE", path).then(() => go("studies"))} />
    <//>
    ${dialog === "edit" && html`<${EditDialog} of=${study} kind="study" ...${shared} />`}
    ${dialog === "add" && html`<${AddDialog} ...${shared} />`}
    ${dialog === "extend" && html`<${ExtendDialog} kind="study" steps=${Math.max(0, ...trained.map(({ total_steps }) => total_steps))} ...${shared} />`}
    ${dialog === "arms" && html`<${ArmsDialog} study=${study} ...${shared} />`}
  <//>`;
}
