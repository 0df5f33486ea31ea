// What the live view has seen of a sale. The API has only the present, so the past is kept here, while the
// page is open.

import { sumUnits } from "./standing.js";

/**
 * @typedef {object} Sample
 * @property {number} timeMs
 * @property {ReturnType<typeof sumUnits>} units
 * @property {number} waiting
 * @property {number} backlog
 * @property {Record<string, number>} totals
 * @property {Record<string, number>} rates Purchases a second, by outcome.
 */

const KEEP_MS = 5 * 60 * 1000;

// Gateways report their counts in batches, so a rate over only one second would jump about.
const RATE_OVER_MS = 1500;

/** @type {{saleId: string, samples: Sample[]}} */
let kept = { saleId: "", samples: [] };

/**
 * Adds a reading, and returns all that are kept, oldest first.
 * @param {string} saleId
 * @param {import("./api.js").Live} live
 */
export function remember(saleId, live) {
  const timeMs = Date.parse(live.now);
  const earlier = kept.saleId === saleId ? kept.samples : [];
  const samples = earlier.filter((sample) => sample.timeMs < timeMs && sample.timeMs >= timeMs - KEEP_MS);
  const base = samples.filter((sample) => sample.timeMs <= timeMs - RATE_OVER_MS).at(-1) ?? samples[0];

  /** @type {Sample["rates"]} */
  const rates = {};
  for (const [code, total] of Object.entries(base ? live.outcomes : {})) {
    const gained = Math.max(total - (base.totals[code] ?? 0), 0); // A total falls if Redis has lost it.
    rates[code] = (1000 * gained) / (timeMs - base.timeMs);
  }
  // The first sample has no earlier one to give it a rate.
  if (samples.length === 1) samples[0].rates = rates;
  const units = sumUnits(live);
  const waiting = live.items.reduce((sum, item) => sum + item.waiting, 0);
  samples.push({ timeMs, units, waiting, backlog: live.backlog, totals: live.outcomes, rates });
  kept = { saleId, samples };
  return samples;
}
