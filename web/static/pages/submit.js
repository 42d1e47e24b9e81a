// The form for a study or a run. It sends what was typed, and the server reads it as any spec.
import { html, useContext, useEffect, useState } from "../lib.js";
import { send, url, useAction, useLive } from "../api.js";
import { number, plural, text } from "../format.js";
import { go, link } from "../location.js";
import { App, Card, Method, Pending, Problem, Select, Title, ViewSelect } from "../parts.js";

const MAIN = ["total_steps", "eval_every", "eval_episodes", "actor_lr", "critic_lr", "meta_lr"];
const SHARED = ["total_steps", "eval_every", "eval_episodes"];

const isConfig = (name) => name.startsWith("config.");
const without = (values, names) => Object.fromEntries(Object.entries(values).filter(([name]) => !names.includes(name)));

// JSON in which 1.0 stays 1.0, since Python code can tell it from 1.
const exactJson = (source) =>
  JSON.parse(source, (_, value, context) =>
    typeof value === "number" && context && context.source !== String(value) ? JSON.rawJSON(context.source) : value,
  );

function parsed(name, typed) {
  try {
    return name === "env_kwargs" || isConfig(name) ? exactJson(typed) : typed;
  } catch {
    return typed; // text in a config; otherwise the server says what is wrong with it
  }
}

// A run's own method, from the code that the service already has. Its defaults are that run's settings.
function ownMethod({ spec }) {
  const { config, code, method, agent, variant, ...rest } = spec;
  const settings = without(rest, ["algo", "command", "score", "env", "seed", "name", "tags", "preset"]);
  const configured = Object.entries(config ?? {}).map(([name, value]) => [`config.${name}`, value]);
  return { method, defaults: { ...Object.fromEntries(configured), ...settings }, own: { code, agent, variant } };
}

// Settings with names such as config.NAME, as a spec nests them.
function nested(settings) {
  const names = Object.keys(settings).filter(isConfig);
  const config = Object.fromEntries(names.map((name) => [name.slice("config.".length), settings[name]]));
  return { ...without(settings, names), ...(names.length && { config }) };
}

function specOf(form, single, methods, fields) {
  const base = form.preset ? { preset: form.preset } : {};
  const grid = {};
  for (const name of fields) {
    const values = (form.settings[name] ?? "").split(";").map((each) => each.trim()).filter(Boolean);
    if (values.length > 1 && !single) grid[name] = values.map((each) => parsed(name, each));
    else if (values.length) base[name] = parsed(name, form.settings[name]);
  }
  const chosen = methods.find(({ own }) => own);
  const { code, ...own } = chosen?.own ?? {};
  const kept = without(chosen?.defaults ?? {}, Object.keys({ ...base, ...grid }));
  const entry = { ...own, method: form.label, ...(form.command && { command: form.command, score: form.score || null }) };
  if (!single) {
    const entries = methods.map((each) => (each.own ? { ...entry, ...nested(kept) } : each.method));
    return { name: form.name, code, methods: entries, envs: form.envs, seeds: form.seeds, base: nested(base), grid };
  }
  const { algo, variant } = methods[0];
  return { ...(chosen ? { ...entry, code } : { algo, variant }), env: form.env, seed: form.seed, name: form.name || null, ...nested({ ...kept, ...base }) };
}

function firstForm(run) {
  const [method, env] = run ? [run.method, run.env] : ["TD3-MC", "HalfCheetah-v5"];
  const shared = SHARED.filter((name) => run?.spec[name] != null).map((name) => [name, String(run.spec[name])]);
  return {
    ...{ name: run?.study ?? "", preset: "", settings: Object.fromEntries(shared) },
    ...{ methods: run ? [method] : ["TD3", method], envs: [env], seeds: "5" },
    ...{ method, env, seed: "0" },
    ...{ label: method, command: run?.spec.command, score: run?.spec.score ?? "" },
  };
}

function usePreview(spec) {
  const [preview, setPreview] = useState({});
  useEffect(() => {
    if (!spec) return setPreview({});
    let current = true;
    const ask = () => send("POST", "studies/preview", spec).then((data) => ({ data }), (error) => ({ error }));
    const timer = setTimeout(() => ask().then((answer) => current && setPreview(answer)), 400);
    return () => ((current = false), clearTimeout(timer));
  }, [JSON.stringify(spec)]);
  return preview;
}

const Choices = ({ legend, options, chosen, onChange, show = (each) => each }) =>
  html`<fieldset>
    <legend>${legend}</legend>
    ${options.map(
      (option) => html`<label class="chip">
        <input type="checkbox" value=${option} checked=${chosen.includes(option)}
          onChange=${({ target }) => onChange(target.checked ? [...chosen, option] : chosen.filter((each) => each !== option))} />
        ${show(option)}
      </label>`,
    )}
  </fieldset>`;

// With `from`, a run's id, the form starts from that run's own code and settings.
export function SubmitPage({ view }) {
  const { result: run, error, act } = useAction();
  async function load() {
    const response = await fetch(url(`runs/${encodeURIComponent(view.from)}`));
    const body = exactJson(await response.text());
    if (!response.ok) throw new Error(body.message);
    return body;
  }
  useEffect(() => void (view.from && act(load)), [view.from]);
  if (view.from && run?.id !== view.from) return html`<${Pending} error=${error} />`;
  const from = view.from && !run.external && (run.spec.agent || run.spec.command) ? run : null;
  return html`<${Form} key=${view.from} view=${view} from=${from} />`;
}

function Form({ view, from }) {
  const single = view.kind === "run";
  const builtIn = useContext(App).methods;
  const all = from ? [ownMethod(from), ...builtIn.filter(({ method }) => method !== from.method)] : builtIn;
  const { data: envs, error } = useLive(url("envs"), 0);
  const presets = useLive(url("presets"), 0).data?.items ?? [];
  const described = useLive(url("openapi.json"), 0).data?.components.schemas.RunSpec.properties;
  const [form, setForm] = useState(() => firstForm(from));
  const set = (name) => (value) => setForm((old) => ({ ...old, [name]: value }));
  const methods = all.filter(({ method }) => (single ? method === form.method : form.methods.includes(method)));
  const fields = [...new Set(methods.flatMap(({ defaults }) => Object.keys(defaults)))].filter((name) => name !== "seed");
  const spec = methods.length ? specOf(form, single, methods, fields) : null;
  const preview = usePreview(!single && spec?.envs.length && { ...spec, name: form.name.trim() || "unnamed" });
  const action = useAction();
  if (!envs || !builtIn.length) return html`<${Pending} error=${error} />`;

  const preset = presets.find(({ name }) => name === form.preset);
  const problem = action.error ?? preview.error;
  const wrong = (name) => problem?.problems?.some(({ field }) => `.${field}.`.includes(`.${name}.`)) || null;
  const input = (name, label, value, onInput, more, style) =>
    html`<label class=${style} title=${described?.[name]?.description}>
      <span>${label}</span>
      <input name=${name} value=${value} aria-invalid=${wrong(name)} onInput=${({ target }) => onInput(target.value)} ...${more} />
    </label>`;
  function setting(name) {
    const defaults = methods.filter(({ defaults }) => name in defaults).map(({ algo, defaults }) => preset?.values[algo]?.[name] ?? defaults[name]);
    const placeholder = [...new Set(defaults.map(isConfig(name) ? (each) => JSON.stringify(each) : text))].join(" or ");
    return input(name, name, form.settings[name] ?? "", (typed) => set("settings")({ ...form.settings, [name]: typed }), { placeholder });
  }
  function submit(event) {
    event.preventDefault();
    const path = single ? "runs" : "studies";
    action.act(async () => go(`${path}/${(await send("POST", path, spec)).id}`));
  }
  const [labels, ids] = [all.map(({ method }) => method), [...new Set([...envs.items.map(({ id }) => id), ...(from ? [from.env] : [])])]];
  const { runs, new_runs, total_steps } = preview.data ?? {};
  return html`<${Title} text="Submit" />
    <form onSubmit=${submit}>
      <${Card} title="What to train">
        <div class="fields">
          <${ViewSelect} view=${view} name="kind" label="Kind" options=${[["study", "A study"], ["run", "One run"]]} />
          ${input("name", "Name", form.name, set("name"), { required: !single, maxlength: 200 })}
          ${single
            ? html`<${Select} label="Method" options=${labels} value=${form.method} onChange=${set("method")} />
                <${Select} label="Task" options=${ids} value=${form.env} onChange=${set("env")} />
                ${input("seed", "Seed", form.seed, set("seed"))}`
            : input("seeds", "Seeds (a count, or a list)", form.seeds, set("seeds"))}
          ${!from && html`<${Select} label="Preset" options=${[["", "None"], ...presets.map(({ name }) => name)]} value=${form.preset} onChange=${set("preset")} />`}
        </div>
        ${preset && html`<p class="muted">${preset.description}</p>`}
        ${!single &&
        html`<${Choices} legend="Methods" options=${labels} chosen=${form.methods} onChange=${set("methods")} show=${(name) => html`<${Method} name=${name} />`} />
          <${Choices} legend="Tasks" options=${ids} chosen=${form.envs} onChange=${set("envs")} />`}
      <//>
      ${methods.some(({ own }) => own) &&
      html`<${Card} title="Your code">
        <p class="muted">
          As <a href=${link(`runs/${from.id}`)}>this run</a> had it${from.code && html`: snapshot <code>${from.code.slice(0, 12)}</code>`}.
          Empty fields keep that run's values.
        </p>
        ${from.spec.command && html`<div class="controls">${input("command", "Command", form.command, set("command"), { required: true }, "grow")}</div>`}
        <div class="fields">
          ${input("method", "Label", form.label, set("label"), { required: true, maxlength: 200 })}
          ${from.spec.command && input("score", "score", form.score, set("score"))}
          ${fields.filter(isConfig).map(setting)}
        </div>
      <//>`}
      <${Card} title="Settings">
        <p class="muted">An empty field keeps its default. ${!single && "Several values with semicolons between, such as 1e-3; 3e-4, make a grid."}</p>
        <div class="fields">${MAIN.filter((name) => fields.includes(name)).map(setting)}</div>
        <details>
          <summary>More settings</summary>
          <div class="fields">${fields.filter((name) => !MAIN.includes(name) && !isConfig(name)).map(setting)}</div>
        </details>
      <//>
      <${Problem} error=${problem} />
      <div class="row">
        <button class="primary" disabled=${action.busy || !spec}>Submit ${single ? "run" : "study"}</button>
        <span role="status">
          ${runs && `${plural(new_runs, "run")}, ${number(total_steps)} steps in all.`}
          ${runs > new_runs && ` The study already has the other ${runs - new_runs}.`}
        </span>
      </div>
    </form>`;
}
