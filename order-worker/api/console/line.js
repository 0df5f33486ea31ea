// The live view's line: how many orders wait for each item, and how far each item's line has moved.

import { chart } from "./chart.js";
import { card, el } from "./dom.js";
import { count } from "./format.js";
import { table, twoLines } from "./table.js";

/** @type {import("./chart.js").Series[]} */
const WAITING = [{ label: "Waiting", color: "waiting", value: ({ waiting }) => waiting }];

/** @type {import("./table.js").Column[]} */
const COLUMNS = [["Item"], ["Waiting", "number"], ["Serving place", "number"]];

/** Both cards are hidden until somebody has waited. */
export function lineCards() {
  const history = chart("Waiting orders", WAITING);
  const lines = el("div", { className: "lines" });
  const elements = [card("Line", lines), history.element];
  let builtFor = "";
  return {
    elements,
    /**
     * @param {import("./api.js").Sale} sale
     * @param {import("./api.js").Counts[]} items
     * @param {import("./history.js").Sample[]} samples
     */
    show(sale, items, samples) {
      const names = new Map(sale.items.map(({ sku, name }) => [sku, name]));
      const inUse = items.filter(({ waiting, serving }) => waiting > 0 || serving > 0);
      for (const element of elements) element.hidden = inUse.length === 0;
      history.show(samples);

      const shape = JSON.stringify(inUse.map((item) => [names.get(item.sku), item]));
      if (shape === builtFor) return;
      builtFor = shape;
      const rows = inUse.map(({ sku, waiting, serving }) => [
        twoLines(names.get(sku) ?? sku, names.get(sku) ? sku : null),
        count(waiting),
        serving > 0 ? count(serving) : "None yet",
      ]);
      lines.replaceChildren(table("Line", COLUMNS, rows));
    },
  };
}
