// The form for a study or a run. It sends what was typed, and the server reads it as any spec.
import { html, useContext, useEffect, useState } from "../lib.js";
import { send, url, useAction, useLive } from "../api.js";
import { number, plural, text } from "../format.js";
import { go } from "../location.js";
import { App, Card, Method, Pending, Problem, Select, Title, ViewSelect } from "../parts.js";

const MAIN = ["total_steps", "eval_every", "eval_episodes", "actor_lr", "critic_lr", "meta_lr"];

function parsed(name, typed) {
  try {
    return name === "env_kwargs" ? JSON.parse(typed) : typed;
  } catch {
    return typed; // the server says what is wrong with it
  }
}

function specOf(form, single, methods, fields) {
  const base = form.preset ? { preset: form.preset } : {};
  const grid = {};
  for (const name of fields) {
    const values = (form.settings[name] ?? "").split(";").map((each) => each.trim()).filter(Boolean);
    if (values.length > 1 && !single) grid[name] = values.map((each) => parsed(name, each));
    else if (values.length) base[name] = parsed(name, form.settings[name]);
  }
  if (!single) return { name: form.name, methods: form.methods, envs: form.envs, seeds: form.seeds, base, grid };
  const { algo, variant } = methods[0];
  return { algo, variant, env: form.env, seed: form.seed, name: form.name || null, ...base };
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

export function SubmitPage({ view }) {
  const single = view.kind === "run";
  const all = useContext(App).methods;
  const { data: envs, error } = useLive(url("envs"), 0);
  const presets = useLive(url("presets"), 0).data?.items ?? [];
  const described = useLive(url("openapi.json"), 0).data?.components.schemas.RunSpec.properties;
  const [form, setForm] = useState({
    ...{ name: "", preset: "", settings: {} },
    ...{ methods: ["TD3", "TD3-MC"], envs: ["HalfCheetah-v5"], seeds: "5" },
    ...{ method: "TD3-MC", env: "HalfCheetah-v5", seed: "0" },
  });
  const set = (name) => (value) => setForm((old) => ({ ...old, [name]: value }));
  const methods = all.filter(({ method }) => (single ? method === form.method : form.methods.includes(method)));
  const fields = [...new Set(methods.flatMap(({ defaults }) => Object.keys(defaults)))].filter((name) => name !== "seed");
  const spec = methods.length ? specOf(form, single, methods, fields) : null;
  const preview = usePreview(!single && spec?.envs.length && { ...spec, name: form.name.trim() || "unnamed" });
  const action = useAction();
  if (!envs || !all.length) return html`<${Pending} error=${error} />`;

  const preset = presets.find(({ name }) => name === form.preset);
  const problem = action.error ?? preview.error;
  const wrong = (name) => problem?.problems?.some(({ field }) => field?.split(".").includes(name)) || null;
  const input = (name, label, value, onInput, more) =>
    html`<label title=${described?.[name]?.description}>
      <span>${label}</span>
      <input name=${name} value=${value} aria-invalid=${wrong(name)} onInput=${({ target }) => onInput(target.value)} ...${more} />
    </label>`;
  function setting(name) {
    const defaults = methods.map(({ algo, defaults }) => name in defaults && (preset?.values[algo]?.[name] ?? defaults[name]));
    const placeholder = [...new Set(defaults.filter((each) => each !== false).map(text))].join(" or ");
    return input(name, name, form.settings[name] ?? "", (typed) => set("settings")({ ...form.settings, [name]: typed }), { placeholder });
  }
  function submit(event) {
    event.preventDefault();
    const path = single ? "runs" : "studies";
    action.act(async () => go(`${path}/${(await send("POST", path, spec)).id}`));
  }
  const [labels, ids] = [all.map(({ method }) => method), envs.items.map(({ id }) => id)];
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
          <${Select} label="Preset" options=${[["", "None"], ...presets.map(({ name }) => name)]} value=${form.preset} onChange=${set("preset")} />
        </div>
        ${preset && html`<p class="muted">${preset.description}</p>`}
        ${!single &&
        html`<${Choices} legend="Methods" options=${labels} chosen=${form.methods} onChange=${set("methods")} show=${(name) => html`<${Method} name=${name} />`} />
          <${Choices} legend="Tasks" options=${ids} chosen=${form.envs} onChange=${set("envs")} />`}
      <//>
      <${Card} title="Settings">
        <p class="muted">An empty field keeps its default. ${!single && "Several values with semicolons between, such as 1e-3; 3e-4, make a grid."}</p>
        <div class="fields">${MAIN.filter((name) => fields.includes(name)).map(setting)}</div>
        <details>
          <summary>More settings</summary>
          <div class="fields">${fields.filter((name) => !MAIN.includes(name)).map(setting)}</div>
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
