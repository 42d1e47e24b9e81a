// Requests to the API. Every address is relative, so the dashboard works under any path.
import { useEffect, useState } from "./lib.js";

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const url = (path, values = {}) => `api/v1/${path}${query(values)}`;

async function request(address, options) {
  const response = await fetch(address, { cache: "no-store", ...options }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok || response.status === 304) return response;
  if (response.status === 401) dispatchEvent(new Event("signed-out"));
  const body = await response.json().catch(() => ({}));
  const error = new Error(body.message ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { status: response.status, problems: body.problems });
}

export async function send(method, path, body) {
  const json = body !== undefined && !(body instanceof FormData);
  const response = await request(url(path), {
    method,
    headers: json ? { "Content-Type": "application/json" } : {},
    body: json ? JSON.stringify(body) : body,
  });
  if (!path.endsWith("/preview")) dispatchEvent(new Event("changed"));
  return response.status === 204 ? null : response.json();
}

// The latest answer at an address, asked for again every few seconds (0: once) while the tab
// shows. The last good answer stays through an error, and through a change of address.
export function useLive(address, seconds = 1) {
  const [state, setState] = useState({});
  useEffect(() => {
    if (!address) return;
    const stop = new AbortController();
    let timer, tag, last, turn = 0;
    async function poll() {
      clearTimeout(timer);
      const [mine, began] = [++turn, performance.now()];
      const current = () => mine === turn && !stop.signal.aborted;
      try {
        if (last !== undefined && document.hidden) return;
        const response = await request(address, { headers: tag ? { "If-None-Match": tag } : {} });
        const text = response.status === 304 ? last : await response.text();
        if (!current() || text === last) return;
        [tag, last] = [response.headers.get("ETag"), text];
        const json = response.headers.get("Content-Type").includes("json");
        setState({ data: json ? JSON.parse(text) : text });
      } catch (error) {
        tag = last = undefined;
        if (current()) setState(({ data }) => ({ data: error.status === 404 ? null : data, error }));
        if (error.status < 500) turn++; // asking again would get the same refusal
      } finally {
        if (seconds && current()) timer = setTimeout(poll, Math.max(200, began + 1000 * seconds - performance.now()));
      }
    }
    poll();
    if (seconds) addEventListener("changed", poll, { signal: stop.signal });
    return () => (stop.abort(), clearTimeout(timer));
  }, [address, seconds]);
  return state;
}

// Runs what a button does, and keeps its error.
export function useAction() {
  const [state, setState] = useState({});
  async function act(work) {
    setState({ busy: true });
    try {
      setState({ result: await work() });
    } catch (error) {
      setState({ error });
    }
  }
  return { ...state, act };
}
