// The page and all of its view state live in the address, after the #.
import { useEffect, useState } from "./lib.js";
import { query } from "./api.js";

function read() {
  const [, path, search] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { path, view: Object.fromEntries(new URLSearchParams(search)) };
}

export function useLocation() {
  const [place, setPlace] = useState(read);
  useEffect(() => addEventListener("hashchange", () => setPlace(read())), []);
  return place;
}

export const link = (path, view = {}) => `#/${path}${query(view)}`;

export const go = (path, view) => (location.hash = link(path, view));

export function setView(changes) {
  const { path, view } = read();
  location.replace(link(path, { ...view, ...changes }));
}
