// Made once, where toLocaleString would make one for each number.
const [WHOLE, ROUNDED] = [{ maximumFractionDigits: 0 }, { maximumSignificantDigits: 3 }].map((digits) => new Intl.NumberFormat("en-US", digits));

export function number(value) {
  if (value == null) return "–";
  const extreme = value !== 0 && (Math.abs(value) < 1e-3 || Math.abs(value) >= 1e13);
  return extreme ? value.toExponential(1) : (Math.abs(value) >= 100 ? WHOLE : ROUNDED).format(value);
}

export function duration(seconds) {
  if (seconds == null) return "–";
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 5400) return `${Math.round(seconds / 60)} min`;
  return seconds < 172800 ? `${(seconds / 3600).toFixed(1)} h` : `${(seconds / 86400).toFixed(1)} days`;
}

export const moment = (time) =>
  time ? new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "–";

export const plural = (count, word) => `${count.toLocaleString("en-US")} ${word}${count === 1 ? "" : "s"}`;

export const text = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export const isActive = (run) => run.status === "queued" || run.status === "running";

export const STATUSES = ["running", "queued", "succeeded", "failed", "cancelled"];

export function bytes(count) {
  const power = Math.min(4, Math.max(0, Math.floor(Math.log10(count) / 3)));
  return `${number(count / 1000 ** power)} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}

export const runTitle = (run) => run.name ?? `${run.method} on ${run.env}, seed ${run.seed}`;

export const runsCode = (run) => !run.external && Boolean(run.spec.agent || run.spec.command);
