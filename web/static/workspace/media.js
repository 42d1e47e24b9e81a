// Logged images and videos: the same step side by side, for a seed of each method.
import { html } from "../lib.js";
import { number } from "../format.js";
import { link, setView } from "../location.js";
import { Shown, addressOf } from "../pages/files.js";
import { Card, Method } from "../parts.js";
import { useLive } from "../reading.js";
import { OnScreen } from "./panels.js";

const FRAME_PIXELS = 260;

// A run that logged nothing at that step shows its last frame before it, and says so.
function Frame({ run, name, step, outline }) {
  const frame = run.frames.findLast((each) => each.step <= step);
  const which = `${outline.shown_envs > 1 ? `${run.env}, ` : ""}seed ${run.seed}`;
  return html`<figure>
    <figcaption>
      <${Method} name=${run.label} style=${outline.styles[run.label]} /> <a href=${link(`runs/${run.id}`)}>${which}</a>
      ${frame && frame.step !== step && html` <span class="wrong">at step ${number(frame.step)}</span>`}
    </figcaption>
    ${frame ? html`<${Shown} address=${addressOf(run, frame)} isVideo=${frame.is_video} label="${name} of ${run.label} at step ${number(frame.step)}" />` : html`<p class="muted">Nothing yet.</p>`}
  </figure>`;
}

export function SideBySide({ address, outline, view, matches }) {
  const media = (useLive(address, 10).data ?? []).filter(({ name }) => matches(name));
  const steps = [...new Set(media.flatMap(({ runs }) => runs.flatMap(({ frames }) => frames.map(({ step }) => step))))].toSorted((a, b) => a - b);
  if (!steps.length) return null;
  // By default, the last step that every run has reached.
  const shared = Math.min(...media.flatMap(({ runs }) => runs.map(({ frames }) => frames.at(-1).step)));
  const index = Math.max(0, steps.findLastIndex((step) => step <= Number(view.step ?? shared)));
  const [step, label] = [steps[index], `Step ${number(steps[index])}`];
  const slider = html`<label class="grow">
    <span>${label}</span>
    <input type="range" min="0" max=${steps.length - 1} value=${index} aria-label="Step of the media" aria-valuetext=${label} onInput=${({ target }) => setView({ step: steps[target.value] })} />
  </label>`;
  const frames = ({ name, runs }) => html`<div class="media">${runs.map((run) => html`<${Frame} key=${run.id} ...${{ run, name, step, outline }} />`)}</div>`;
  return html`<${Card} id="media" title="Media" tools=${slider}>
    ${media.map((each) => html`<div key=${each.name}><h3>${each.name}</h3><${OnScreen} height=${FRAME_PIXELS} render=${() => frames(each)} /></div>`)}
  <//>`;
}
