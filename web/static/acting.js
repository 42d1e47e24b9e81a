// The one way to act. An action shows that it is under way, happens once, and says so when it fails.
import { html, useRef, useState } from "./lib.js";
import { Outage, request, url } from "./api.js";
import { refresh } from "./reading.js";
import { createStore, keep, recall } from "./store.js";

const LIMIT_SECONDS = { change: 30, transfer: 900 };
const DOUBLE_PRESS_MS = 500;
const REFRESH_MS = 3000;

// The last button whose action failed, as a sentence.
export const failure = createStore(null);

// The press of the last half second, if any.
const recentPress = createStore(null);

const pause = (ms) => new Promise((done) => setTimeout(done, ms));

// crypto.randomUUID is missing over plain http.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const signature = (body) =>
  JSON.stringify(body instanceof FormData ? [...body].map(([name, each]) => [name, each.size ?? each, each.name, each.lastModified]) : body);

// `act(work)` calls `work(send)`, unless the last one is still under way, and resolves to {result} or {error}.
// A request that got no answer is sent again under the same idempotency key; with a `name`, also after a reload.
export function useAction(name) {
  const [state, setState] = useState({});
  const own = useRef({ busy: false, unanswered: name && recall(`unanswered ${name}`) }).current;
  function remember(unanswered) {
    own.unanswered = unanswered;
    if (name) keep(`unanswered ${name}`, unanswered);
  }
  async function send(method, path, body) {
    const what = `${method} ${path} ${signature(body)}`;
    const key = own.unanswered?.what === what ? own.unanswered.key : newKey();
    const seconds = body instanceof FormData ? LIMIT_SECONDS.transfer : LIMIT_SECONDS.change;
    remember({ what, key });
    try {
      const { content } = await request(url(path), { method, body, seconds, headers: { "Idempotency-Key": key } });
      remember(null);
      return content;
    } catch (error) {
      if (error instanceof Outage) throw new Outage(`${error.message} It is safe to try again: nothing happens twice.`);
      if (error.status !== 401) remember(null);
      if (method === "DELETE" && error.status === 404) return null; // an earlier try got through
      throw error;
    }
  }
  async function act(work) {
    if (own.busy) return {};
    own.busy = true;
    setState({ busy: true });
    failure.set(null);
    const outcome = await (async () => work(send))().then((result) => ({ result }), (error) => ({ error }));
    if (!outcome.error) await Promise.race([refresh(), pause(REFRESH_MS)]);
    own.busy = false;
    setState(outcome);
    return outcome;
  }
  return { ...state, act };
}

// A button may give way to its opposite, as Cancel does to Retry, before the second press of a pair lands.
// So a press holds its own button for a moment, and any that appears meanwhile. The others still work.
function useHold() {
  const holder = useRef(recentPress.use());
  function hold() {
    const press = (holder.current = Symbol());
    recentPress.set(press);
    pause(DOUBLE_PRESS_MS).then(() => recentPress.get() === press && recentPress.set(null));
  }
  return { hold, isHeld: () => holder.current !== null && holder.current === recentPress.get() };
}

// What a button or link needs in order to run `work`. Its failure shows in the shell's notice.
function usePress(label, work, question) {
  const { act, busy } = useAction();
  const { hold, isHeld } = useHold();
  async function onClick(event) {
    event.preventDefault();
    if (busy || isHeld() || event.detail > 1 || (question && !confirm(question))) return;
    hold();
    const { error } = await act(work);
    if (error && error.status !== 401) failure.set(`“${label}” failed. ${error.message}`);
  }
  // Not `disabled`, which would throw the keyboard's focus away.
  return [busy, { onClick, "aria-disabled": busy || isHeld() || null, "aria-busy": busy || null }];
}

// A button that changes something: `work` gets `send`, and `doing` is the label meanwhile. It asks `question` first.
export function Action({ label, doing, work, question, ...attributes }) {
  const [busy, press] = usePress(label, work, question);
  return html`<button type="button" ...${attributes} ...${press}>${busy ? doing : label}</button>`;
}

export function saveAs(href, name) {
  Object.assign(document.createElement("a"), { href, download: name }).click();
}

// A link to a file. The page fetches it, since a browser that is refused shows its own error page, or nothing.
export function Download({ label, href, ...attributes }) {
  async function download() {
    const { response, content } = await request(href, { as: "blob", seconds: LIMIT_SECONDS.transfer });
    const name = response.headers.get("Content-Disposition")?.match(/filename\*=UTF-8''([^;]+)/)?.[1];
    if (!name) throw new Outage("Something other than critlab answered.");
    const address = URL.createObjectURL(content);
    saveAs(address, decodeURIComponent(name));
    pause(60_000).then(() => URL.revokeObjectURL(address));
  }
  const [busy, press] = usePress(label, download);
  return html`<a href=${href} download ...${attributes} ...${press}>${busy ? "Downloading…" : label}</a>`;
}
