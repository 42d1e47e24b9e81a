// State that outlives a component: shared in this page, or kept in this tab through Back and reload.
import { useLayoutEffect, useState } from "./lib.js";

export function createStore(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      listeners.forEach((listener) => listener({}));
    },
    use() {
      const [, redraw] = useState();
      useLayoutEffect(() => (listeners.add(redraw), () => listeners.delete(redraw)), []);
      return value;
    },
  };
}

// Two services under one host name have different paths.
const PREFIX = `critlab ${location.pathname} `;

export const recall = (name) => JSON.parse(sessionStorage.getItem(PREFIX + name));

export const keep = (name, value) =>
  value == null ? sessionStorage.removeItem(PREFIX + name) : sessionStorage.setItem(PREFIX + name, JSON.stringify(value));

export const forgetAll = () => Object.keys(sessionStorage).forEach((key) => key.startsWith(PREFIX) && sessionStorage.removeItem(key));

// Like useState, but kept in this tab. Null is what has never been set.
export function useKept(name) {
  const [, redraw] = useState();
  return [recall(name), (value) => (keep(name, value), redraw({}))];
}
