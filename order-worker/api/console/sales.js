// The list of sales.

import { listSales } from "./api.js";
import { el, emptyState, heading } from "./dom.js";
import { count } from "./format.js";
import { schedule, stateBadge, sumUnits, unitsBar } from "./standing.js";
import { pager, table, twoLines } from "./table.js";

/** @type {import("./table.js").Column[]} */
const COLUMNS = [
  ["Sale"],
  ["State"],
  ["Schedule", "minor"],
  ["Available", "meter"],
  ["Buyers", "number minor"],
];

/** @param {import("./api.js").Sale} sale */
function row(sale) {
  const units = sumUnits(sale);
  return [
    twoLines(el("a", { href: `#/sales/${sale.id}` }, sale.name ?? sale.id), sale.name && sale.id),
    stateBadge(sale),
    schedule(sale),
    el("div", {}, `${count(units.available)} of ${count(units.stock)}`, unitsBar(units)),
    count(sale.buyers),
  ];
}

export function salesView() {
  const pages = pager(async (after) => {
    const { sales, next } = await listSales(after);
    const content = sales.length
      ? el("div", { className: "card" }, table("Sales", COLUMNS, sales.map(row)))
      : emptyState("No sales yet", "A sale needs only a currency, and an item with a price and some stock.");
    return { content, next };
  });
  return [
    heading("Sales", el("a", { className: "button primary", href: "#/new" }, "New sale")),
    pages.element,
  ];
}
