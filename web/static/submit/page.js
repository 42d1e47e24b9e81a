// The form for a study or a run.
import { html, useContext } from "../lib.js";
import { url } from "../api.js";
import { Fields } from "../fields.js";
import { Form, Submit, useForm } from "../form.js";
import { runsCode } from "../format.js";
import { go, link, useLocation } from "../location.js";
import { Card, Details, Pending, Title, ViewSelect } from "../parts.js";
import { Preview } from "../preview.js";
import { useLive } from "../reading.js";
import { App, mayChange } from "../session.js";
import { useKept } from "../store.js";
import { exactJson } from "../typing.js";
import { isConfig } from "./settings.js";
import { chosenMethods, fieldsOf, ownMethod, runSpec, settingsOf, startOf, studySpec } from "./spec.js";

const MAIN = ["total_steps", "eval_every", "eval_episodes", "actor_lr", "critic_lr", "meta_lr"];

const Refused = ({ why }) => html`<${Title} text="Submit" /><${Card}><p class="empty">${why}</p><//>`;

// With `from`, a run's id, the form starts from that run's own code and settings.
export function SubmitPage({ view }) {
  const { session, methods } = useContext(App);
  const reads = [useLive(url("envs"), 0), useLive(url("presets"), 0), useLive(url("openapi.json"), 0)];
  const source = useLive(view.from && url(`runs/${encodeURIComponent(view.from)}`), 0, exactJson);
  if (!mayChange(session)) return html`<${Refused} why="Your token can only read, so it cannot submit." />`;
  const waiting = [...reads, ...(view.from ? [source] : [])].find(({ data, stale }) => !data || stale);
  if (waiting || !methods.length) return html`<${Pending} error=${waiting?.error} />`;
  const from = view.from && runsCode(source.data) ? source.data : null;
  if (from && !session.run_code) return html`<${Refused} why="This run has code of its own, and your token has no right to run code." />`;
  const [envs, presets, api] = reads.map(({ data }) => data);
  const offer = {
    single: view.kind === "run",
    from,
    methods: from ? [ownMethod(from), ...methods.filter(({ method }) => method !== from.method)] : methods,
    envs: [...new Set([...envs.items.map(({ id }) => id), ...(from ? [from.env] : [])])],
    presets: presets.items,
    schemas: api.components.schemas,
  };
  const study = from && mayChange(session, from) && !offer.single ? from.study : null;
  return html`<${SubmitForm} key=${view.from} view=${view} offer=${offer} start=${{ ...startOf(from), name: study ?? "" }} />`;
}

function SubmitForm({ view, offer, start }) {
  const { single, from } = offer;
  // Back from a submit shows what was sent, while a new visit starts afresh.
  const [sent, setSent] = useKept(`sent ${useLocation().entry}`);
  const form = useForm({
    name: `submit ${from?.id ?? ""}`,
    start: sent ?? start,
    fields: (typed) => fieldsOf(offer, typed),
    preview: (values) => chosenMethods(offer, values).length > 0 && ["studies/preview", studySpec(offer, values)],
  });
  async function submit(values, send) {
    const path = single ? "runs" : "studies";
    const { id } = await send("POST", path, (single ? runSpec : studySpec)(offer, values));
    setSent(form.typed);
    form.clear();
    go(`${path}/${id}`);
  }
  const settings = settingsOf(chosenMethods(offer, form.typed));
  const fields = (...names) => html`<${Fields} form=${form} names=${names} />`;
  const ranges = Object.keys(form.fields).filter((name) => name.startsWith("space."));
  return html`<${Title} text="Submit">
      <${ViewSelect} view=${view} name="kind" label="Kind" options=${[["study", "A study"], ["run", "One run"]]} />
    <//>
    <${Form} form=${form} onSubmit=${submit}>
      <${Card} title="What to train">${fields("name", "seeds", "method", "env", "seed", "preset", "methods", "envs")}<//>
      ${form.fields.label &&
      html`<${Card} title="Your code">
        <p class="muted">
          As <a href=${link(`runs/${from.id}`)}>this run</a> had it${from.code && html`: snapshot <code>${from.code.slice(0, 12)}</code>`}. Empty fields keep that run's values.
        </p>
        ${fields("command", "label", "score", ...settings.filter(isConfig))}
      <//>`}
      <${Card} title="Settings">
        <p class="muted">An empty field keeps its default. ${!single && "Several values, such as 1e-3, 3e-4, make a grid."}</p>
        ${fields(...MAIN)}
        <${Details} name="settings">
          <summary>More settings</summary>
          ${fields(...settings.filter((name) => !MAIN.includes(name) && !isConfig(name)))}
        <//>
      <//>
      ${!single &&
      html`<${Card} title="Objective">
        <p class="muted">The study's question, which every verdict goes by. final_mean asks how well a method ends, and auc and steps_to how soon it learns.</p>
        ${fields("metric", "goal", "by", "threshold")}
      <//>
      <${Card} title="Tune and settle">
        <p class="muted">Tuning gives each method the same number of trials, and compares the winners on fresh seeds. Settling adds seeds until each comparison has an answer.</p>
        ${fields("tune", "trials", "trial_seeds", "trial_steps", "across_tasks", "space", ...ranges, "settle", "max_seeds", "margin")}
      <//>`}
      <${Card} title="In the queue">${fields("priority", "tags", "reuse")}<//>
      <${Preview} of=${form.answer} />
      <${Submit} form=${form} label="Submit ${single ? "run" : "study"}" doing="Submitting…">
        ${(form.edited || sent) && html`<button type="button" onClick=${() => (setSent(null), form.clear())}>Start afresh</button>`}
      <//>
    <//>`;
}
