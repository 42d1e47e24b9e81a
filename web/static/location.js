// The page and all of its view live in the address, after the #. Each history entry keeps its scroll position.
import { useLayoutEffect } from "./lib.js";
import { query } from "./api.js";
import { createStore, keep, recall } from "./store.js";

// A zoom means nothing once one of these has changed the axes.
const RESCALING = ["metric", "env", "x", "log"];
const WRITE_MS = 100; // browsers refuse a page that rewrites its address at every step of a slider

function read() {
  if (!history.state?.entry) history.replaceState({ entry: `${Date.now()} ${Math.random()}` }, "");
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { path, view: Object.fromEntries(new URLSearchParams(search)), entry: history.state.entry };
}

const place = createStore(read());
addEventListener("popstate", () => place.set(read()));

export const useLocation = place.use;

export const link = (path, view = {}) => `#/${path}${query(view)}`;

export const go = (path, view) => (location.hash = link(path, view));

let pausing = false;

function write() {
  const { path, view } = place.get();
  pausing = link(path, view) !== (location.hash || "#/");
  if (!pausing) return;
  history.replaceState(history.state, "", link(path, view));
  setTimeout(write, WRITE_MS);
}

// Null or "" removes a parameter.
export function setView(changes) {
  const rescaled = RESCALING.some((name) => name in changes);
  const kept = ([name, value]) => value != null && value !== "" && !(rescaled && name.startsWith("zoom."));
  const entries = Object.entries({ ...place.get().view, ...changes }).filter(kept);
  place.set({ ...place.get(), view: Object.fromEntries(entries.map(([name, value]) => [name, String(value)])) });
  if (!pausing) write();
}

history.scrollRestoration = "manual";

// A page grows as its data arrives, so the old position is sought until the user takes over.
export function useKeptScroll(entry) {
  useLayoutEffect(() => {
    const [top, stop] = [recall(`scroll ${entry}`) ?? 0, new AbortController()];
    let seeking = top > 0;
    const seek = () => scrollTo({ top, behavior: "instant" });
    const growth = new ResizeObserver(() => seeking && seek());
    function scrolled() {
      const reachable = Math.min(top, document.documentElement.scrollHeight - innerHeight);
      if (scrollY > 0 && Math.abs(scrollY - reachable) > 2 && document.body.offsetHeight === height) seeking = false;
      height = document.body.offsetHeight;
      if (!seeking && place.get().entry === entry) keep(`scroll ${entry}`, scrollY);
    }
    let height = document.body.offsetHeight;
    seek();
    growth.observe(document.body);
    // A scroll is reported only with the next frame, and a click may have left the page by then.
    for (const kind of ["scroll", "click"]) addEventListener(kind, scrolled, { signal: stop.signal, capture: true });
    for (const kind of ["wheel", "pointerdown", "keydown"]) addEventListener(kind, () => (seeking = false), { signal: stop.signal });
    return () => (stop.abort(), growth.disconnect());
  }, [entry]);
}
