// What lies over a page: the notices, a dialog and a menu.
import { html, useEffect, useLayoutEffect, useRef } from "./lib.js";
import { failure } from "./acting.js";
import { useLocation } from "./location.js";
import { outages } from "./reading.js";
import { createStore, useKept } from "./store.js";

const dialogIsOpen = createStore(false);

// A dialog makes the rest of the page inert, so it shows the notices itself.
export function Notices({ inDialog = false }) {
  const [[outage], failed, covered] = [outages.use().values(), failure.use(), dialogIsOpen.use()];
  if (covered !== inDialog) return null;
  return html`<div class="notices">
    ${outage && html`<p class="warning" role="alert" id="outage">${outage.message} What you see may be out of date. Trying again…</p>`}
    ${failed && html`<p class="problem" role="alert" id="failure"><span>${failed}</span><button type="button" onClick=${() => failure.set(null)}>Dismiss</button></p>`}
  </div>`;
}

// The name of the dialog that is open on this page, if any. It is open again after a reload or a sign-in.
export const useDialog = (owner) => useKept(`dialog ${owner} ${useLocation().entry}`);

export function Dialog({ title, wide, onClose, children }) {
  const node = useRef();
  useLayoutEffect(() => {
    const [dialog, opener] = [node.current, document.activeElement];
    dialog.showModal();
    dialog.querySelector("input, select, textarea")?.focus();
    dialogIsOpen.set(true);
    return () => {
      dialogIsOpen.set(false);
      setTimeout(() => (opener.closest(".menu")?.querySelector("summary") ?? opener).focus({ preventScroll: true }));
    };
  }, []);
  return html`<dialog ref=${node} class=${wide && "wide"} aria-label=${title} onClose=${onClose}>
    <header><h2>${title}</h2><button type="button" onClick=${onClose}>Close</button></header>
    ${children}<${Notices} inDialog />
  </dialog>`;
}

// It stays open while one of its actions is under way, so that this shows.
export function Menu({ label, children }) {
  const node = useRef();
  const close = () => (node.current.open = false);
  useEffect(() => {
    const stop = new AbortController();
    const elsewhere = ({ target }) => node.current.contains(target) || close();
    for (const kind of ["pointerdown", "focusin"]) addEventListener(kind, elsewhere, { signal: stop.signal });
    let busy = null;
    const ended = new MutationObserver(() => {
      const [before, now] = [busy, (busy = node.current.querySelector("[aria-busy]"))];
      if (before && !now) leave();
    });
    ended.observe(node.current, { subtree: true, childList: true, attributeFilter: ["aria-busy"] });
    return () => (stop.abort(), ended.disconnect());
  }, []);
  function leave() {
    // An action may have taken its own button away, and the focus with it.
    if (node.current.contains(document.activeElement) || document.activeElement === document.body) node.current.firstElementChild.focus();
    close();
  }
  return html`<details class="menu" ref=${node} onKeyDown=${({ key }) => key === "Escape" && leave()}>
    <summary class="button">${label}</summary>
    <div>${children}</div>
  </details>`;
}
