// A sale's state and its counts of units, as several views show them.

import { badge, el } from "./dom.js";
import { time, timeRange } from "./format.js";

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

/** @param {Units[]} items */
export function sumUnits(items) {
  /** @param {"stock" | "available" | "held" | "paid"} key */
  const sum = (key) => items.reduce((total, item) => total + item[key], 0);
  return { stock: sum("stock"), available: sum("available"), held: sum("held"), paid: sum("paid") };
}

/**
 * @param {Sale} sale
 * @param {Units[]} items
 */
export function stateBadge(sale, items = sale.items, nowMs = Date.now()) {
  if (sale.archived) return badge("Archived", "plain");
  if (sale.ends_at && Date.parse(sale.ends_at) <= nowMs) return badge("Ended", "plain");
  if (sale.paused) return badge("Paused", "warn");
  if (sale.starts_at && Date.parse(sale.starts_at) > nowMs) return badge("Scheduled", "info");
  if (sale.draw && sale.draw.state !== "drawn") return badge(...DRAW_STEPS[drawStep(sale.draw, nowMs)]);
  return sumUnits(items).available > 0 ? badge("Open", "good") : badge("Sold out", "bad");
}

/** @param {Sale} sale */
export function schedule({ starts_at, ends_at }) {
  if (starts_at && ends_at) return timeRange(starts_at, ends_at);
  if (starts_at) return `From ${time(starts_at)}`;
  return ends_at ? `Until ${time(ends_at)}` : "No start or end";
}

/**
 * A bar that repeats the numbers beside it, so screen readers skip it.
 * @param {Omit<Units, "sku">} units
 */
export function unitsBar(units) {
  const parts = /** @type {const} */ (["paid", "held"]).map((key) => {
    const part = el("span", { className: key });
    part.style.width = `${(100 * units[key]) / (units.stock || 1)}%`;
    return part;
  });
  return el("div", { className: "units-bar", ariaHidden: "true" }, ...parts);
}
