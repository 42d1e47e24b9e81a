// The notes of a study or a run. The server turns their Markdown into HTML that can run no script.
import { html } from "./lib.js";
import { request, url } from "./api.js";
import { useRead } from "./reading.js";

// `list` is studies or runs.
export function Notes({ of, list }) {
  const read = () => async (limits) => (await request(url(`_notes/${list}/${of.id}`), limits)).content;
  const { data } = useRead(of.notes && `${of.id} ${of.notes}`, read);
  if (!of.notes) return null;
  return data ? html`<div class="markdown" dangerouslySetInnerHTML=${{ __html: data.html }} />` : html`<p class="notes">${of.notes}</p>`;
}
