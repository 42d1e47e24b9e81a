// What a submit or an addition would queue, in words.
import { html } from "./lib.js";
import { bytes, duration, number, plural } from "./format.js";

function runsOf({ runs, new_runs, most_runs, reused_runs, extended_runs, total_steps }) {
  const open = most_runs > new_runs;
  if (!new_runs && !extended_runs && !open) return ["The study has all of these already."];
  return [
    open
      ? `At least ${plural(new_runs, "run")}, with ${number(total_steps)} steps in all, and at most ${plural(most_runs, "run")}.`
      : `${plural(new_runs, "run")}, ${number(total_steps)} steps in all.`,
    reused_runs > 0 && `${number(reused_runs)} of them ${reused_runs === 1 ? "is" : "are"} copied from finished runs, and not trained again.`,
    extended_runs > 0 && `${plural(extended_runs, "run")} will train on to more steps.`,
    runs > new_runs && `The study already has ${plural(runs - new_runs, "other run")}.`,
  ];
}

function costOf({ seconds, bytes: size, estimate_note, total_steps, most_runs, new_runs }) {
  if (!total_steps) return [];
  const known = [seconds != null && duration(seconds), size != null && `${bytes(size)} of disk`].filter(Boolean);
  return [known.length > 0 && `${most_runs > new_runs ? "The fewest take" : "That takes"} about ${known.join(" and ")}.`, estimate_note];
}

// It stays in the page while empty, so that a screen reader hears each new answer.
export const Preview = ({ of }) =>
  html`<div role="status" id="preview">
    ${of && html`<p class="note">${[...runsOf(of), ...costOf(of)].filter(Boolean).join(" ")}</p>`}
    ${of?.notices.map((text) => html`<p class="warning">${text}</p>`)}
  </div>`;
