// The submit form's fields, and the spec that their values make.
import { html } from "../lib.js";
import { PRIORITY, TAGS } from "../filing.js";
import { text } from "../format.js";
import { Method } from "../parts.js";
import { objectiveFields, objectiveOf } from "../study/objective.js";
import { asWords, real, seeds, whole } from "../typing.js";
import { configOf, isConfig, nested, spaceReader, valuesReader } from "./settings.js";

const SHARED = ["total_steps", "eval_every", "eval_episodes"];
const NOT_SETTINGS = ["algo", "command", "score", "env", "task", "seed", "name", "tags", "preset", "priority"];
// A trial that changed one of these would be measured otherwise, rather than be better.
const NOT_TUNED = [...SHARED, "env_kwargs", "reward_delay", "device"];

const without = (values, names) => Object.fromEntries(Object.entries(values).filter(([name]) => !names.includes(name)));
const placeholder = (shown) => ({ attributes: { placeholder: shown } });

// A run's own method, from the code that the service already has. Its defaults are that run's settings.
export function ownMethod({ spec }) {
  const { config, code, method, agent, variant, ...rest } = spec;
  return { method, defaults: { ...configOf(config), ...without(rest, NOT_SETTINGS) }, own: { code, agent, variant } };
}

export function startOf(run) {
  const [method, env] = run ? [run.method, run.env] : ["TD3-MC", "HalfCheetah-v5"];
  const shared = SHARED.filter((name) => run?.spec[name] != null).map((name) => [name, String(run.spec[name])]);
  return {
    ...{ name: "", methods: run ? [method] : ["TD3", method], envs: [env], seeds: run ? `[${run.seed}]` : "5", method, env, seed: String(run?.seed ?? 0), tags: asWords(run?.tags ?? []), by: "final_mean" },
    ...{ label: method, command: run?.spec.command, score: run?.spec.score, space: ["actor_lr"], "space.actor_lr": "1e-5 to 1e-2 log" },
    ...Object.fromEntries(shared),
  };
}

// In what follows, `offer` is {single, from, methods, envs, presets, schemas}: what the form is for, and what it can offer.
export const chosenMethods = ({ single, methods }, typed) =>
  methods.filter(({ method }) => (single ? method === typed.method : typed.methods?.includes(method)));

export const settingsOf = (methods) =>
  [...new Set(methods.flatMap(({ defaults }) => Object.keys(defaults)))].filter((name) => !NOT_SETTINGS.includes(name));

function settingFields(offer, typed) {
  const methods = chosenMethods(offer, typed);
  const preset = offer.presets.find(({ name }) => name === typed.preset);
  const fields = {};
  for (const name of settingsOf(methods)) {
    const defaults = methods.filter(({ defaults }) => name in defaults).map(({ algo, defaults }) => preset?.values[algo]?.[name] ?? defaults[name]);
    const schema = offer.schemas.RunSpec.properties[name];
    const readValues = valuesReader(name, schema, defaults[0]);
    function read(typedText) {
      const values = readValues(typedText);
      if (offer.single && values.length > 1) throw new Error("One run takes one value. To try several, make it a study.");
      return values;
    }
    const shown = [...new Set(defaults.map(isConfig(name) ? (each) => JSON.stringify(each) : text))].join(" or ");
    fields[name] = { label: name, read, readValues, title: schema?.description, ...placeholder(shown) };
  }
  return fields;
}

function planFields({ schemas }, typed, settings) {
  const usual = (plan, name) => placeholder(String(schemas[plan].properties[name].default));
  const tunable = Object.keys(settings).filter((name) => !NOT_TUNED.includes(name));
  const space = typed.space.filter((name) => tunable.includes(name));
  const range = (name) => ({
    ...{ label: `Try for ${name}`, path: `tune.space.${name}`, read: spaceReader(settings[name].readValues) },
    ...{ required: "Give a range or some choices.", hint: "A range (1e-5 to 1e-2 log), or choices (64, 128, 256)." },
  });
  function someTunable() {
    if (!space.length) throw new Error("Tick at least one setting.");
    return space;
  }
  const tune = {
    trials: { label: "Trials", path: "tune.trials", read: whole, hint: "For each method and task.", ...usual("Tune", "trials") },
    trial_seeds: { label: "Seeds of a trial", path: "tune.seeds", read: whole, ...usual("Tune", "seeds") },
    trial_steps: { label: "Steps of a trial", path: "tune.total_steps", read: whole, ...placeholder("as the final runs") },
    across_tasks: { label: "One setting for all tasks", type: "checkbox", path: "tune.across_tasks" },
    space: { label: "Settings to tune", type: "choices", path: "tune.space", options: tunable, read: someTunable, required: "Tick at least one setting." },
    ...Object.fromEntries(space.map((name) => [`space.${name}`, range(name)])),
  };
  const settle = {
    max_seeds: { label: "Most seeds", path: "settle.max_seeds", read: whole, hint: "For each method and task.", ...usual("Settle", "max_seeds") },
    margin: { label: "Margin", path: "settle.margin", read: real, hint: "A smaller difference of scores counts as none.", ...placeholder("none") },
  };
  return {
    tune: { label: "Tune each method first", type: "checkbox", wide: true },
    ...(typed.tune && tune),
    settle: { label: "Add seeds until it is settled", type: "checkbox", wide: true },
    ...(typed.settle && settle),
  };
}

function ownFields({ from }) {
  const command = { command: { label: "Command", required: true, wide: true, standIn: from.spec.command }, score: { label: "score" } };
  return { ...(from.spec.command && command), label: { label: "Label", path: "method", required: true, standIn: from.method } };
}

export function fieldsOf(offer, typed) {
  const { single, from, envs, presets } = offer;
  const labels = offer.methods.map(({ method }) => method);
  const settings = settingFields(offer, typed);
  const ofRun = {
    name: { label: "Name", attributes: { maxlength: 200 } },
    method: { label: "Method", type: "select", options: labels, path: ["methods", "algo", "variant"] },
    env: { label: "Task", type: "select", options: envs, path: ["env", "envs"], standIn: envs[0] },
    seed: { label: "Seed", read: whole, path: ["seed", "seeds"], ...placeholder("0") },
  };
  const ofStudy = () => ({
    name: { label: "Name", required: "Give the study a name.", standIn: "A study with no name yet", attributes: { maxlength: 200 } },
    seeds: { label: "Seeds", read: seeds, hint: typed.settle ? "How many are added at a time." : "A count, or a list: 5, or 0, 1, 7.", ...placeholder("5") },
    methods: { label: "Methods", type: "choices", options: labels, required: "Tick at least one method.", show: (name) => html`<${Method} name=${name} />` },
    envs: { label: "Tasks", type: "choices", options: envs, required: "Tick at least one task.", standIn: envs.slice(0, 1) },
    reuse: { label: "Reuse identical finished runs", type: "checkbox", wide: true },
    ...objectiveFields(offer.schemas.Objective.properties.score.enum, typed.by === "steps_to", placeholder("eval/return")),
    ...planFields(offer, typed, settings),
  });
  return {
    ...(single ? ofRun : ofStudy()),
    ...(!from && { preset: { label: "Preset", type: "select", options: [["", "None"], ...presets.map(({ name }) => name)], hint: presets.find(({ name }) => name === typed.preset)?.description } }),
    ...(chosenMethods(offer, typed).some(({ own }) => own) && ownFields(offer)),
    ...settings,
    priority: PRIORITY,
    tags: TAGS,
  };
}

function plansOf(values) {
  const space = Object.fromEntries((values.space ?? []).filter((name) => values[`space.${name}`]).map((name) => [name, values[`space.${name}`]]));
  const tune = values.tune && Object.keys(space).length > 0 && { trials: values.trials, seeds: values.trial_seeds, total_steps: values.trial_steps, across_tasks: values.across_tasks, space };
  // A form that was left as it is keeps the objective of the study that it joins.
  const stated = values.metric || values.goal || (values.by && values.by !== "final_mean");
  return { ...(stated && { objective: objectiveOf(values) }), ...(tune && { tune }), ...(values.settle && { settle: { max_seeds: values.max_seeds, margin: values.margin } }) };
}

// For one run, this is the study of only that run.
export function studySpec(offer, values) {
  const methods = chosenMethods(offer, values);
  const given = settingsOf(methods).filter((name) => values[name]?.length > 0);
  const base = Object.fromEntries(given.filter((name) => values[name].length === 1).map((name) => [name, values[name][0]]));
  const grid = Object.fromEntries(given.filter((name) => values[name].length > 1).map((name) => [name, values[name]]));
  const { name, seeds, envs, priority, reuse, preset, tags, label, command, score } = values;
  const plans = offer.single ? {} : plansOf(values);
  function entry({ method, defaults, own }) {
    if (!own) return method;
    const kept = without(defaults, [...given, ...Object.keys(plans.tune?.space ?? {})]);
    return { ...without(own, ["code"]), method: label, command, score, ...nested(kept) };
  }
  const taskOf = (env) => (env === offer.from?.env && offer.from.spec.task ? { ...offer.from.spec.task, name: env } : env);
  const code = methods.find(({ own }) => own)?.own.code;
  const axes = offer.single ? { name: "One run, not yet submitted", envs: [taskOf(values.env)], seeds: [values.seed ?? 0] } : { name, envs: envs?.map(taskOf), seeds };
  return { ...axes, code, methods: methods.map(entry), base: { preset, tags, ...nested(base) }, grid, priority, reuse: reuse || undefined, ...plans };
}

export function runSpec(offer, values) {
  const { code, methods: [entry], envs: [env], seeds: [seed], base, priority } = studySpec(offer, values);
  const method = typeof entry === "string" ? { method: entry } : { ...entry, code };
  const config = (method.config || base.config) && { ...method.config, ...base.config };
  return { ...method, ...base, config, env, seed, priority, name: values.name };
}
