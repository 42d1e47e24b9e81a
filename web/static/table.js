// Tables, and lists whose search, order and pages are the server's.
import { html, useEffect } from "./lib.js";
import { url } from "./api.js";
import { setView } from "./location.js";
import { useLive } from "./reading.js";

const PAGE_SIZE = 100;

const sortedBy = (columns, view) => columns.find(({ name, by, sort }) => (by || sort) && name === view.sort?.replace(/^-/, ""));

// A column is {name, cell}, and may be `numeric`, or `minor`: left out on a phone. It sorts on a click if it has
// `by`, which gives a row's value, or `sort`, the server's name for it. The order is kept in `view`.
export function Table({ columns, rows, view, stale }) {
  const descending = view?.sort?.startsWith("-");
  const sorter = view && sortedBy(columns, view);
  function order(one, other) {
    const [a, b] = [sorter.by(one), sorter.by(other)];
    if (a == null || b == null) return (a == null) - (b == null);
    return (typeof a === "number" ? a - b : a.localeCompare(b)) * (descending ? -1 : 1);
  }
  const classes = ({ numeric, minor }) => [numeric && "number", minor && "minor"].filter(Boolean).join(" ") || null;
  function heading(column) {
    const [{ name, head, by, sort }, sorted] = [column, column === sorter];
    const flip = () => setView({ sort: sorted && !descending ? `-${name}` : name, page: null });
    return html`<th class=${classes(column)} aria-sort=${sorted ? (descending ? "descending" : "ascending") : null}>
      ${view && (by || sort) ? html`<button onClick=${flip}>${name}</button>` : (head ?? name)}
    </th>`;
  }
  const cells = (row) => columns.map((column) => html`<td class=${classes(column)}>${(column.cell ?? column.by)(row)}</td>`);
  return html`<div class="scroll ${stale ? "stale" : ""}">
    <table>
      <thead><tr>${columns.map(heading)}</tr></thead>
      <tbody>${(sorter?.by ? rows.toSorted(order) : rows).map((row) => html`<tr key=${row.id}>${cells(row)}</tr>`)}</tbody>
    </table>
  </div>`;
}

const pageOf = (view) => Math.max(1, parseInt(view.page) || 1);

// The page of a list that the address names, live.
export function useList(path, filters, view, columns, firstSort) {
  const sorter = sortedBy(columns, view);
  const sort = sorter ? (view.sort.startsWith("-") ? "-" : "") + sorter.sort : firstSort;
  const list = useLive(url(path, { ...filters, sort, limit: PAGE_SIZE, offset: (pageOf(view) - 1) * PAGE_SIZE || null }));
  const last = list.data && !list.stale && Math.max(1, Math.ceil(list.data.total / PAGE_SIZE));
  useEffect(() => void (last && pageOf(view) > last && setView({ page: last > 1 ? last : null })), [last, view.page]);
  return list;
}

export function Pages({ view, total }) {
  const [page, last] = [pageOf(view), Math.ceil(total / PAGE_SIZE)];
  if (last < 2) return null;
  function turn(to, { target }) {
    setView({ page: to > 1 ? to : null });
    target.closest(".card").scrollIntoView({ block: "start" });
  }
  const button = (label, to) => html`<button disabled=${to < 1 || to > last || to === page} onClick=${(event) => turn(to, event)}>${label}</button>`;
  const [from, to, all] = [(page - 1) * PAGE_SIZE + 1, Math.min(page * PAGE_SIZE, total), total].map((each) => each.toLocaleString("en-US"));
  return html`<div class="row submit" role="group" aria-label="Pages">
    ${button("First", 1)}${button("Previous", page - 1)}${button("Next", page + 1)}${button("Last", last)}
    <span class="muted">${from}–${to} of ${all}</span>
  </div>`;
}

// Rows that the user has ticked. They are in the address.
export function ticksOf(view, rows, nameOf) {
  const ticked = view.ticked?.split(",") ?? [];
  function box(label, ids) {
    const tick = ({ target }) => setView({ ticked: [...ticked.filter((id) => !ids.includes(id)), ...(target.checked ? ids : [])].join() });
    return html`<input type="checkbox" aria-label=${label} checked=${ids.every((id) => ticked.includes(id))} onChange=${tick} />`;
  }
  return { ticked, column: { head: box("Pick all", rows.map(({ id }) => id)), cell: (row) => box(`Pick ${nameOf(row)}`, [row.id]) } };
}

// Unticks what has been deleted, here or elsewhere.
export function useExistingTicks(path, view) {
  const ids = view.ticked?.split(",") ?? [];
  const { data, stale } = useLive(ids.length > 0 && url(path, { ids: view.ticked, archived: "any", limit: 1000 }), 2);
  useEffect(() => {
    if (data && !stale && data.total < ids.length) setView({ ticked: ids.filter((id) => data.items.some((each) => each.id === id)).join() });
  }, [data, stale]);
}
