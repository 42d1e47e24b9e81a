// A run's policy: its files, and a video of it.
import { html, useEffect, useMemo } from "../lib.js";
import { Action, Download } from "../acting.js";
import { request, url } from "../api.js";
import { number } from "../format.js";
import { Card, Pending, Problem } from "../parts.js";
import { useLive, useRead } from "../reading.js";
import { Writer } from "../session.js";

// From a blob, since Safari streams only what is served in ranges.
function Player({ address }) {
  const { data: blob, error } = useRead(address, () => async (limits) => (await request(address, { ...limits, as: "blob" })).content);
  const source = useMemo(() => blob && URL.createObjectURL(blob), [blob]);
  useEffect(() => () => source && URL.revokeObjectURL(source), [source]);
  return source ? html`<video src=${source} controls autoplay muted loop />` : html`<${Pending} error=${error} />`;
}

function Video({ run, video }) {
  const address = url(`runs/${run.id}/video.mp4`);
  return html`<figure>
    <${Player} key="${video.policy} ${video.step}" address=${address} />
    <figcaption>
      <p class="row">
        <span>The ${video.policy} policy${video.step != null && `, from step ${number(video.step)}`}.</span>
        <${Download} label="Download the video" href=${address} />
      </p>
      ${video.outdated && html`<p class="warning">The run has trained on since this was recorded, and is now at step ${number(run.step)}.</p>`}
    </figcaption>
  </figure>`;
}

export function Policy({ run }) {
  const { data: video } = useLive(url(`runs/${run.id}/video`));
  const record = (which) =>
    html`<${Action} key=${which} label=${which === "best" ? "Record a video" : "Record the final policy"} doing="Recording…"
      work=${(send) => send("POST", `runs/${run.id}/video?which=${which}`)} />`;
  return html`<${Card} title="Policy" id="policy">
    <div class="row">
      ${run.policies.map((which) => html`<${Download} key=${which} class="button" label="Download ${which}" href=${url(`runs/${run.id}/policy`, { which })} />`)}
      ${["queued", "recording"].includes(video?.status)
        ? html`<span class="muted" role="status">Recording the ${video.policy} policy…</span>`
        : html`<${Writer} of=${run}>${run.policies.map(record)}<//>`}
    </div>
    <${Problem} error=${video?.error && { message: video.error }} />
    ${video?.waiting && html`<p class="warning">${video.waiting}</p>`}
    ${video?.status === "ready" && html`<${Video} run=${run} video=${video} />`}
  <//>`;
}
