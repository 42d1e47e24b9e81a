// One request to the API. Pages do not call it: they read through reading.js, and act through acting.js.
import { createStore } from "./store.js";

export function query(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const given = pairs.filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

// Relative, so that the dashboard works under any path.
export const url = (path, values = {}) => `api/v1/${path}${query(values)}`;

// critlab itself said no. Asking again would get the same answer.
export class Refusal extends Error {
  constructor(status, { message, problems }) {
    super(message);
    Object.assign(this, { status, problems });
  }
}

// No answer came from critlab, so the request may or may not have reached it.
export class Outage extends Error {}

// No other site can add a header to a request, so this tells critlab that it comes from its own page, behind any proxy.
export const OWN_PAGE = { "X-Requested-With": "critlab" };

export const signedOut = createStore(false);

// Gives the response and its `content`, as the Response method named by `as` reads it.
export async function request(address, { method = "GET", body, headers = {}, seconds, as = "json", signal }) {
  const json = body !== undefined && !(body instanceof FormData);
  const limit = AbortSignal.timeout(1000 * seconds);
  let response, content;
  try {
    response = await fetch(address, {
      method,
      cache: "no-store",
      signal: signal ? AbortSignal.any([signal, limit]) : limit,
      headers: { ...OWN_PAGE, ...headers, ...(json && { "Content-Type": "application/json" }) },
      body: json ? JSON.stringify(body) : body,
    });
    if (response.status === 204 || response.status === 304) return { response, content: null };
    content = await (response.ok ? response[as]() : response.json().catch(() => null));
  } catch (error) {
    if (error instanceof SyntaxError) throw new Outage("Something other than critlab answered.");
    throw new Outage(limit.aborted ? `critlab does not answer within ${Math.round(seconds)} s.` : "critlab does not answer.");
  }
  const { ok, status } = response;
  if (ok) return { response, content };
  if (content?.problems && status < 500) {
    if (status === 401) signedOut.set(true);
    throw new Refusal(status, content);
  }
  if (status === 413) throw new Refusal(status, { message: "This is larger than the proxy in front of critlab allows.", problems: [] });
  throw new Outage(content?.problems ? content.message : `critlab does not answer: the reply was error ${status}.`);
}
