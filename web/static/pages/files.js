// What a run's code made: its files and logged media. And the packages that were installed for it.
import { html, useEffect, useMemo, useState } from "../lib.js";
import { Download } from "../acting.js";
import { request, url } from "../api.js";
import { bytes, isActive, number, plural } from "../format.js";
import { Card, Details, Pending, Problem } from "../parts.js";
import { useLive, useRead } from "../reading.js";
import { Table } from "../table.js";

const FIRST_FILES = 20;
const MORE_FILES = 500;
const MEDIA = /^media\/(.+)\/(\d+)\.(png|jpe?g|gif|webp|mp4|webm)$/;
// A larger file goes straight to the browser's own download, which does not hold it in memory.
const FETCHED_BYTES = 50e6;

const TEXT = /\.(txt|log|out|md|json|jsonl|ya?ml|toml|csv|tsv|py|sh)$/i;
const READ_BYTES = 200e3;

export const addressOf = (run, { path }) => url(`runs/${run.id}/files/${path.split("/").map(encodeURIComponent).join("/")}`);

// The frames of each logged name, in the order of their steps.
function mediaOf(files) {
  const series = new Map();
  for (const file of files) {
    const [, name, step, kind] = file.path.match(MEDIA) ?? [];
    if (!name || file.bytes > FETCHED_BYTES) continue;
    if (!series.has(name)) series.set(name, []);
    series.get(name).push({ ...file, step: Number(step), isVideo: kind === "mp4" || kind === "webm" });
  }
  return [...series].map(([name, frames]) => ({ name, frames: frames.toSorted((a, b) => a.step - b.step) }));
}

export function Shown({ address, isVideo, label }) {
  const { data: blob, error } = useRead(address, () => async (limits) => (await request(address, { ...limits, as: "blob" })).content);
  const source = useMemo(() => blob && URL.createObjectURL(blob), [blob]);
  useEffect(() => () => source && URL.revokeObjectURL(source), [source]);
  if (error || !source) return html`<${Pending} error=${error} />`;
  return isVideo ? html`<video src=${source} aria-label=${label} controls muted loop />` : html`<img src=${source} alt=${label} />`;
}

// It shows the newest, until the reader picks another step.
function Media({ run, name, frames }) {
  const [picked, pick] = useState(null);
  const last = frames.length - 1;
  const index = Math.min(picked ?? last, last);
  const label = `${name} at step ${number(frames[index].step)}`;
  const onInput = ({ target }) => pick(Number(target.value) === last ? null : Number(target.value));
  return html`<figure>
    <figcaption>${label}</figcaption>
    ${last > 0 && html`<input type="range" min="0" max=${last} value=${index} aria-label="Step of ${name}" aria-valuetext=${label} onInput=${onInput} />`}
    <${Shown} address=${addressOf(run, frames[index])} isVideo=${frames[index].isVideo} label=${label} />
  </figure>`;
}

function Text({ address, size }) {
  const { data, error } = useRead(`${address} ${size}`, () => async (limits) => (await request(address, { ...limits, as: "text" })).content);
  return data == null ? html`<${Pending} error=${error} />` : html`<pre tabindex="0">${data}</pre>`;
}

function FileLink({ run, file }) {
  const href = addressOf(run, file);
  return file.bytes > FETCHED_BYTES
    ? html`<a class="name" href=${href} download>${file.path}</a>`
    : html`<${Download} class="name" href=${href} label=${file.path} />`;
}

export function Files({ run }) {
  const { data, error } = useLive(url(`runs/${run.id}/files`), isActive(run) ? 2 : 10);
  const [count, setCount] = useState(FIRST_FILES);
  const [opened, open] = useState(null);
  const media = useMemo(() => mediaOf(data?.items ?? []), [data]);
  if (!(error || data?.items.length)) return null;
  const isMedia = ({ path }) => MEDIA.test(path);
  const files = (data?.items ?? []).toSorted((a, b) => isMedia(a) - isMedia(b));
  const shown = files.find(({ path }) => path === opened);
  const toggle = ({ path, bytes: size }) =>
    TEXT.test(path) &&
    size <= READ_BYTES &&
    html`<button type="button" class="quiet" aria-label="View ${path}" aria-pressed=${path === opened} onClick=${() => open(path === opened ? null : path)}>${path === opened ? "Hide" : "View"}</button>`;
  const columns = [
    { name: "File", cell: (file) => html`<${FileLink} run=${run} file=${file} />` },
    { name: "", numeric: true, cell: toggle },
    { name: "Size", numeric: true, cell: (file) => bytes(file.bytes) },
  ];
  const total = `${plural(files.length, "file")}, ${bytes(files.reduce((sum, file) => sum + file.bytes, 0))}`;
  return html`${
    media.length > 0 &&
    html`<${Card} title="Media" id="media">
      <div class="media">${media.map((each) => html`<${Media} key=${each.name} run=${run} ...${each} />`)}</div>
    <//>`
  }
    <${Card} title="Files" id="files" tools=${data && html`<span class="muted">${total}</span>`}>
      <${Problem} error=${error} />
      <${Table} columns=${columns} rows=${files.slice(0, count).map((file) => ({ ...file, id: file.path }))} />
      ${shown && html`<h3>${shown.path}</h3><${Text} key=${shown.path} address=${addressOf(run, shown)} size=${shown.bytes} />`}
      <p class="row">
        ${files.length > count && html`<button type="button" onClick=${() => setCount(count + MORE_FILES)}>Show more</button>`}
        <span class="muted">To download them all: <code>critlab files ${run.id} -o FOLDER</code></span>
      </p>
    <//>`;
}

export function Packages({ run }) {
  const { packages, versions } = run.provenance;
  if (!packages) return null;
  const where = run.spec.command ? `on Python ${versions?.python}` : "added to the worker's own";
  return html`<${Card} title="Environment" id="packages">
    <${Details} name="packages">
      <summary>${plural(packages.length, "package")}, ${where}</summary>
      <pre tabindex="0">${packages.join("\n")}</pre>
    <//>
  <//>`;
}
