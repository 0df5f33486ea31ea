// A sale's state and its counts of units, as several views show them.

import { badge, el } from "./dom.js";
import { count, time, timeRange } from "./format.js";

/**
 * @typedef {import("./api.js").Sale} Sale
 * @typedef {import("./api.js").Units} Units
 */

/** @type {Record<string, [label: string, tone: string]>} */
const DRAW_STEPS = {
  open: ["Taking entries", "good"],
  closing: ["Closing", "info"],
  closed: ["Needs beacon", "warn"],
};

/**
 * A draw's state, or "closing" for the seconds between its close and its list.
 * @param {import("./api.js").Draw} draw
 * @param {number} nowMs
 */
export const drawStep = ({ state, closes_at }, nowMs) =>
  state === "open" && Date.parse(closes_at) <= nowMs ? "closing" : state;

/**
 * Items that share a quota cannot each have all of it, so they take what it has left in turn.
 * @param {{items: Units[], quotas: import("./api.js").Quota[]}} counts
 */
export function sumUnits({ items, quotas }) {
  const rooms = quotas.map((quota) => ({ skus: new Set(quota.skus), left: quota.available }));
  const sum = { available: 0, held: 0, paid: 0 };
  for (const item of items) {
    const own = rooms.filter((room) => room.skus.has(item.sku));
    const available = Math.min(item.available, ...own.map((room) => room.left));
    for (const room of own) room.left -= available;
    sum.available += available;
    sum.held += item.held;
    sum.paid += item.paid;
  }
  return { ...sum, stock: sum.available + sum.held + sum.paid };
}

/**
 * @param {Sale} sale
 * @param {Parameters<typeof sumUnits>[0]} counts
 */
export function stateBadge(sale, counts = sale, nowMs = Date.now()) {
  if (sale.archived) return badge("Archived", "plain");
  if (sale.ends_at && Date.parse(sale.ends_at) <= nowMs) return badge("Ended", "plain");
  if (sale.paused) return badge("Paused", "warn");
  if (sale.starts_at && Date.parse(sale.starts_at) > nowMs) return badge("Scheduled", "info");
  if (sale.draw && sale.draw.state !== "drawn") return badge(...DRAW_STEPS[drawStep(sale.draw, nowMs)]);
  return sumUnits(counts).available > 0 ? badge("Open", "good") : badge("Sold out", "bad");
}

/** @param {Sale} sale */
export function schedule({ starts_at, ends_at }) {
  if (starts_at && ends_at) return timeRange(starts_at, ends_at);
  if (starts_at) return `From ${time(starts_at)}`;
  return ends_at ? `Until ${time(ends_at)}` : "No start or end";
}

/** @param {number | null} stock An item's. */
export const stockText = (stock) => (stock === null ? "Shared" : count(stock));

/**
 * A bar that repeats the numbers beside it, so screen readers skip it.
 * @param {import("./api.js").Taken} units
 */
export function unitsBar(units) {
  const parts = /** @type {const} */ (["paid", "held"]).map((key) => {
    const part = el("span", { className: key });
    part.style.width = `${(100 * units[key]) / (units.available + units.held + units.paid || 1)}%`;
    return part;
  });
  return el("div", { className: "units-bar", ariaHidden: "true" }, ...parts);
}
