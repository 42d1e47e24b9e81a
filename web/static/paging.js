import { html, useEffect, useState } from "./lib.js";
import { query, send, url, useLive } from "./api.js";

const PAGE = 500;

// A list whose newest page is live, and whose older ones load with the `more` button.
export function useEveryPage(path, filters) {
  const address = url(path, { ...filters, limit: PAGE });
  const { data, error } = useLive(address);
  const [older, setOlder] = useState(null);
  useEffect(() => setOlder(null), [address]);
  if (!data) return { error };
  const live = new Set(data.items.map(({ id }) => id));
  const items = [...data.items, ...(older?.items ?? []).filter(({ id }) => !live.has(id))];
  const cursor = (older ?? data).next_cursor;
  async function load() {
    const page = await send("GET", path + query({ ...filters, limit: PAGE, cursor }));
    setOlder({ ...page, items: [...items, ...page.items] });
  }
  return { items, error, more: cursor && html`<p><button onClick=${load}>Show older ones</button></p>` };
}
