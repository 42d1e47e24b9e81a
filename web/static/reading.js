// The one way to read. A read has a time limit, and tries again by itself until critlab answers.
import { useLayoutEffect, useState } from "./lib.js";
import { Outage, Refusal, request } from "./api.js";
import { createStore } from "./store.js";

const LIMIT_SECONDS = { least: 8, most: 120 };
const RETRY_SECONDS = 2;

// Each read that is getting no answer, with its error.
export const outages = createStore(new Map());

function report(read, error) {
  const failing = new Map(outages.get());
  if (error) outages.set(failing.set(read, error));
  else if (failing.delete(read)) outages.set(failing);
}

const polls = new Set();

// Resolves once everything on the page that is live has been read again.
export const refresh = () => Promise.all([...polls].map((poll) => poll()));

document.addEventListener("visibilitychange", () => document.hidden || refresh());

// `start()` gives the function that loads; that takes {seconds, signal}, and gives undefined for "no change".
// The last data stays through an outage, and through a change of `key`, during which it is `stale`.
// `error` is only ever a refusal: the shell shows outages.
export function useRead(key, start, { every = 0, delay = 0 } = {}) {
  const [state, setState] = useState({});
  // Before the paint, so that the answer is on its way meanwhile.
  useLayoutEffect(() => {
    if (!key) return setState({});
    let [load, seconds] = [start(), LIMIT_SECONDS.least];
    let timer, attempt;
    async function poll() {
      clearTimeout(timer);
      attempt?.abort();
      const [{ signal }, began] = [(attempt = new AbortController()), performance.now()];
      let wait = every;
      try {
        const data = await load({ seconds, signal });
        if (signal.aborted) return;
        if (data !== undefined) setState({ key, data });
        report(poll, null);
      } catch (error) {
        if (signal.aborted) return;
        const refused = error instanceof Refusal;
        load = start();
        report(poll, refused ? null : error);
        if (refused) setState(({ data }) => ({ key, data: error.status === 404 ? null : data, error }));
        wait = refused ? 5 * every : RETRY_SECONDS;
      }
      // The limit follows the time that an answer takes, so that a large study still arrives.
      const took = (performance.now() - began) / 1000;
      seconds = Math.min(Math.max(LIMIT_SECONDS.least, 2 * took), LIMIT_SECONDS.most);
      if (wait && !(every && document.hidden)) timer = setTimeout(poll, 1000 * Math.max(0.2, wait - took));
    }
    if (delay) timer = setTimeout(poll, 1000 * delay);
    else poll();
    if (every) polls.add(poll);
    return () => (clearTimeout(timer), attempt?.abort(), polls.delete(poll), report(poll, null));
  }, [key, every]);
  const stale = state.key !== key;
  return { data: state.data, error: stale ? undefined : state.error, stale };
}

function parsed(text, parse) {
  try {
    return parse(text);
  } catch {
    throw new Outage("Something other than critlab answered.");
  }
}

// The latest answer at an address, asked for again every few seconds (0: once) while the tab shows.
export function useLive(address, every = 1, parse = JSON.parse) {
  function start() {
    let tag, last;
    return async (limits) => {
      const { response, content } = await request(address, { ...limits, as: "text", headers: tag ? { "If-None-Match": tag } : {} });
      if (response.status === 304 || content === last || limits.signal.aborted) return undefined;
      [tag, last] = [response.headers.get("ETag"), content];
      return parsed(content, parse);
    };
  }
  return useRead(address, start, { every });
}
