// A form's fields as they are drawn. Beside what form.js reads, a field may have:
// `type` (text, textarea, password, file, checkbox, select or choices), `options`, `show`, `hint`, `wide`, `title`,
// `attributes`, and `replaces`: another file field, which choosing this one empties.
import { html } from "./lib.js";
import { Options } from "./parts.js";

function Control({ form, name, ...shared }) {
  const { type = "text", options, attributes, replaces } = form.fields[name];
  const [value, set] = [form.typed[name], (next) => form.set(name, next)];
  const all = { name, ...shared, ...attributes, onBlur: () => form.leave(name) };
  if (type === "select") return html`<select ...${all} value=${value ?? ""} onChange=${({ target }) => set(target.value)}><${Options} options=${options} /></select>`;
  if (type === "checkbox") return html`<input type="checkbox" ...${all} checked=${Boolean(value)} onChange=${({ target }) => set(target.checked)} />`;
  if (type === "file") {
    const forget = (input) => input && !value?.length && (input.value = "");
    const choose = ({ target }) => (set([...target.files]), replaces && form.set(replaces, []));
    return html`<input type="file" ...${all} ref=${forget} onChange=${choose} />`;
  }
  const typing = { value: value ?? "", onInput: ({ target }) => set(target.value) };
  if (type === "textarea") return html`<textarea rows="4" ...${all} ...${typing} />`;
  return html`<input type=${type} autocomplete="off" autocapitalize="off" ...${all} ...${typing} />`;
}

function Choices({ form, name, ...shared }) {
  const { label, options, show = (each) => each } = form.fields[name];
  const chosen = form.typed[name] ?? [];
  const flip = (option, on) => form.set(name, on ? [...chosen, option] : chosen.filter((each) => each !== option));
  return html`<fieldset tabindex="-1" ...${shared}>
    <legend>${label}</legend>
    ${options.map(
      (option) => html`<label class="chip" key=${option}>
        <input type="checkbox" value=${option} checked=${chosen.includes(option)} onChange=${({ target }) => flip(option, target.checked)} />
        ${show(option)}
      </label>`,
    )}
  </fieldset>`;
}

export function Field({ form, name }) {
  const { label, type, hint, wide, title } = form.fields[name];
  const [problem, id] = [form.problems[name], `about-${encodeURIComponent(name)}`];
  const shared = { form, name, "aria-invalid": problem ? "true" : null, "aria-describedby": problem || hint ? id : null };
  const control = html`<${type === "choices" ? Choices : Control} ...${shared} />`;
  return html`<div class="field ${wide || type === "choices" ? "wide" : ""}" title=${title}>
    ${type === "choices" ? control : type === "checkbox" ? html`<label class="chip">${control}${label}</label>` : html`<label><span>${label}</span>${control}</label>`}
    ${problem ? html`<small id=${id} class="wrong" role="alert">${problem}</small>` : hint && html`<small id=${id} class="muted">${hint}</small>`}
  </div>`;
}

// Those of `names` that the form has now; by default, all.
export const Fields = ({ form, names = Object.keys(form.fields) }) =>
  html`<div class="fields">
    ${names.filter((name) => name in form.fields).map((name) => html`<${Field} key=${name} form=${form} name=${name} />`)}
  </div>`;
