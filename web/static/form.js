// The one form mechanism: a kept draft, values as people type them, and every problem beside its field.
import { html, useEffect, useRef, useState } from "./lib.js";
import { signature, useAction } from "./acting.js";
import { Refusal, request, url } from "./api.js";
import { Dialog } from "./overlays.js";
import { useRead } from "./reading.js";
import { recall, useKept } from "./store.js";

const TYPING_SECONDS = 0.4;

function readAll(fields, typed) {
  const [values, problems] = [{}, {}];
  for (const [name, { read = (value) => value, required }] of Object.entries(fields)) {
    const given = typeof typed[name] === "string" ? typed[name].trim() : typed[name];
    try {
      if (given != null && given.length !== 0) values[name] = read(given);
      else if (required) problems[name] = required === true ? "This is needed." : required;
    } catch (error) {
      problems[name] = error.message;
    }
  }
  return { values, problems };
}

// The server speaks of spec files and flags. A form has labels, and no place to which a value could be moved.
function inOwnWords({ cause, fix }, fields) {
  const label = (whole, name) => {
    const field = fields[name.replaceAll("-", "_")];
    return field ? `“${field.label}”` : whole.replaceAll("`", "");
  };
  const advice = /under `|`(base|grid|space)`/.test(fix) ? null : fix;
  return [cause, advice].filter(Boolean).join(" ").replace(/--([a-z-]+)/g, label).replace(/`([^`]+)`/g, label);
}

// The server's path, such as base.actor_lr, holds a field's name or its `path`. The innermost match wins, then the longest.
function fieldAt(place, fields) {
  const matches = Object.entries(fields).flatMap(([name, { path = name }]) =>
    [path].flat().map((each) => ({ name, at: `.${place}.`.lastIndexOf(`.${each}.`), length: each.length })),
  );
  return matches.filter(({ at }) => at >= 0).toSorted((a, b) => b.at + b.length - a.at - a.length || b.length - a.length)[0]?.name;
}

// By field; under "" are those of no field. One that asks for flags stands at the field of the first.
function placed(error, fields) {
  const found = {};
  for (const problem of error.problems?.length ? error.problems : [{ cause: error.message }]) {
    const at = fieldAt(problem.field, fields);
    const flags = [...`${problem.cause} ${problem.fix}`.matchAll(/--([a-z-]+)/g)].map(([, flag]) => flag.replaceAll("-", "_"));
    const name = flags.find((flag) => flag in fields) ?? at ?? "";
    const text = (!at && problem.field ? `${problem.field}: ` : "") + inOwnWords(problem, fields);
    if (!found[name]?.includes(text)) found[name] = [found[name], text].filter(Boolean).join("\n");
  }
  return found;
}

// One wrong field can hide the next from the server, so it is asked again without those that it has named.
async function previewed(preview, fields, values, limits) {
  const problems = {};
  for (;;) {
    const right = Object.keys(fields).map((name) => [name, name in problems || !(name in values) ? fields[name].standIn : values[name]]);
    const [path, body] = preview(Object.fromEntries(right.filter(([, value]) => value !== undefined))) || [];
    if (!path) return { problems };
    try {
      return { problems, answer: (await request(url(path), { method: "POST", body, ...limits })).content };
    } catch (error) {
      if (!(error instanceof Refusal) || error.status === 401) throw error;
      const fresh = Object.entries(placed(error, fields)).filter(([name]) => !(name in problems));
      Object.assign(problems, Object.fromEntries(fresh));
      if (!fresh.some(([name]) => name in values)) return { problems };
    }
  }
}

// `name` is what the draft is kept under, and `start` is what an untouched form holds.
// `fields(typed)` gives, by name, {label, read, required, path, standIn, ...}: see also fields.js.
// `preview(values)` gives the [path, body] of a request that checks them and stores nothing. In it, a field that is
// wrong or empty is replaced by its `standIn`.
export function useForm({ name, start = {}, fields: fieldsOf, preview }) {
  const [draft, setDraft] = useKept(`draft ${name}`);
  const [unkept, setUnkept] = useState({}); // files and secrets
  const [left, setLeft] = useState({});
  const [attempt, setAttempt] = useState(null);
  const action = useAction(name);
  const typed = { ...start, ...draft, ...unkept };
  const fields = fieldsOf(typed);
  const { values, problems: unread } = readAll(fields, typed);

  const asked = preview && signature([values, preview(values)]);
  const check = useRead(asked, () => async (limits) => ({ typed, ...(await previewed(preview, fields, values, limits)) }), { delay: TYPING_SECONDS });

  // What the server said of a field holds until that field changes, and what it said of the whole until any does.
  const same = (then, field) => (field ? then[field] === typed[field] || signature(then[field]) === signature(typed[field]) : Object.keys(typed).every((each) => !each || same(then, each)));
  const holding = (said) => Object.entries(said?.problems ?? {}).filter(([field]) => (!field || field in fields) && same(said.typed, field));
  const superseded = preview && !check.stale && attempt && !same(attempt.typed, "");
  const due = ([field]) => attempt || left[field] || (field in (draft ?? {}) && !(field in left));
  const problems = Object.fromEntries([
    ...holding(check.data).filter(([field]) => !field || field in values || attempt),
    ...holding(superseded ? null : attempt),
    ...Object.entries(unread).filter(due),
  ]);
  const clean = !Object.keys({ ...unread, ...check.data?.problems }).length;

  function set(field, value) {
    setLeft((old) => ({ ...old, [field]: false }));
    if (["file", "password"].includes(fields[field]?.type)) setUnkept((old) => ({ ...old, [field]: value }));
    else setDraft({ ...recall(`draft ${name}`), [field]: value });
  }
  function clear() {
    setDraft(null), setUnkept({}), setLeft({}), setAttempt(null);
  }
  async function submit(work) {
    if (Object.keys(unread).length) return setAttempt({ typed, problems: {} });
    const { error } = await action.act((send) => work(values, send));
    if (error) setAttempt({ typed, problems: placed(error, fields) });
    else if (!action.busy) setAttempt(null);
  }
  const leave = (field) => setLeft((old) => ({ ...old, [field]: true }));
  const answer = clean && !check.stale ? check.data?.answer : undefined;
  const { busy, result } = action;
  return { typed, fields, values, problems, attempt, answer, busy, result, edited: Boolean(draft), set, leave, clear, submit };
}

// `onSubmit(values, send, button)` does the work. After a refusal, the first problem is brought into view.
export function Form({ form, onSubmit, children, ...attributes }) {
  const node = useRef();
  useEffect(() => {
    const wrong = form.attempt && node.current.querySelector("[aria-invalid], [data-form-problem]");
    wrong?.focus({ preventScroll: true });
    wrong?.scrollIntoView({ block: "center" });
  }, [form.attempt]);
  useEffect(() => {
    for (const wrong of node.current.querySelectorAll("details:not([open]) [aria-invalid]")) wrong.closest("details").open = true;
  }, [Object.keys(form.problems).join()]);
  // A password manager types and submits in one go, so the form is first drawn with what was typed.
  const latest = useRef();
  latest.current = (button) => form.submit((values, send) => onSubmit(values, send, button));
  function submit(event) {
    event.preventDefault();
    setTimeout((button) => latest.current(button), 0, event.submitter?.value);
  }
  // The second click of a pair could land on a button that has changed its meaning meanwhile.
  const once = (event) => event.detail > 1 && event.target.type === "submit" && event.preventDefault();
  return html`<form novalidate ref=${node} onSubmit=${submit} onClick=${once} ...${attributes}>${children}</form>`;
}

// The form's last row: what is wrong with it as a whole, its main button, and whatever else stands there.
export const Submit = ({ form, label, doing, value, children }) =>
  html`${form.problems[""] && html`<p class="problem" role="alert" tabindex="-1" data-form-problem>${form.problems[""]}</p>`}
    <div class="row submit">
      <button class="primary" value=${value} aria-disabled=${form.busy || null} aria-busy=${form.busy || null}>${form.busy ? doing : label}</button>
      ${children}
    </div>`;

// A form in a dialog, which closes on success unless `outcome(result)` has something to show. Closing drops the draft.
export function FormDialog({ title, form, label, doing, onSubmit, onClose, outcome, children }) {
  const close = () => (form.clear(), onClose());
  const done = form.result !== undefined;
  useEffect(() => void (done && (outcome ? form.clear() : close())), [done]);
  return html`<${Dialog} title=${title} onClose=${close}>
    ${done && outcome
      ? outcome(form.result)
      : html`<${Form} form=${form} onSubmit=${async (values, send) => (await onSubmit(values, send)) ?? null}>
          ${children}<${Submit} form=${form} label=${label} doing=${doing} />
        <//>`}
  <//>`;
}
