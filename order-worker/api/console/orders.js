// Finding orders, those with a refund due, and exporting either.

import { exportOrders, listOrders, reportRefund } from "./api.js";
import { button, downloadButton, el, emptyState, openDialog, toast } from "./dom.js";
import { input, readObject, select } from "./fields.js";
import { count, time, words } from "./format.js";
import { text } from "./kinds.js";
import { money } from "./money.js";
import { amountPaid, lineText, orderLink, statusBadge } from "./order.js";
import { pager, table, twoLines } from "./table.js";

/**
 * @typedef {import("./api.js").Filter} Filter
 * @typedef {import("./api.js").Order} Order
 * @typedef {import("./api.js").Payment} Payment
 */

const STATUSES = [
  "waiting",
  "pending_payment",
  "paid",
  "expired",
  "cancelled",
  "unserved",
  "refunded",
  "rejected",
];
const DUE = { refund_due: "true" };

/** @type {import("./table.js").Column[]} */
const ORDER_COLUMNS = [
  ["Buyer"],
  ["Order", "minor"],
  ["Created", "time minor"],
  ["Status"],
  ["Amount", "number"],
];

/** @type {import("./table.js").Column[]} */
const REFUND_COLUMNS = [
  ["Buyer"],
  ["Sale", "minor"],
  ["Order", "minor"],
  ["Amount", "number"],
  ["Action", "action"],
];

/**
 * @param {() => Filter} filter
 * @param {string} name
 */
const exportButton = (filter, name) =>
  downloadButton("Export CSV", `${name}.csv`, () => exportOrders(filter()));

/** @param {Order} order */
const orderRow = (order) => [
  twoLines(orderLink(order), order.lines.map(lineText).join(", ")),
  twoLines(el("code", {}, order.id), order.sale),
  time(order.created_at),
  twoLines(statusBadge(order.status), order.place !== null && `Place ${count(order.place)}`),
  money(order.total, order.currency),
];

/**
 * @param {URLSearchParams} query
 * @param {string} [saleId] The only sale to look in.
 */
export function ordersView(query, saleId) {
  const statuses = Object.fromEntries([["", "Any"], ...STATUSES.map((status) => [status, words(status)])]);
  const parts = {
    buyer: input("Buyer", text, query.get("buyer"), { blank: "Any" }),
    payment_id: input("Payment ID", text, query.get("payment_id"), { blank: "Any" }),
    sale: input("Sale ID", text, saleId ?? query.get("sale"), { blank: "Any" }),
    status: select("Status", statuses, query.get("status") ?? ""),
  };
  /** @returns {Filter} */
  const readFilter = () =>
    Object.fromEntries(Object.entries(readObject(parts, {})).filter(([, value]) => value));
  let filter = readFilter();

  const pages = pager(async (after) => {
    const { orders, next } = await listOrders(filter, after);
    const content = orders.length
      ? el("div", { className: "card" }, table("Orders", ORDER_COLUMNS, orders.map(orderRow)))
      : emptyState("No orders found", "A buyer or a payment ID must match exactly.");
    return { content, next };
  });

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    filter = readFilter();
    history.replaceState(null, "", `${location.hash.split("?")[0]}?${new URLSearchParams(filter)}`);
    pages.restart();
  }

  const fields = Object.values(parts).filter((part) => !saleId || part !== parts.sale);
  const actions = el(
    "div",
    { className: "actions" },
    el("button", { className: "primary" }, "Search"),
    exportButton(readFilter, saleId ? `${saleId}-orders` : "orders"),
  );
  const form = el(
    "form",
    { className: "card filter", role: "search", onsubmit },
    ...fields.map((part) => part.element),
    actions,
  );
  return el("div", { className: "stack" }, form, pages.element);
}

/**
 * @param {Order} order
 * @param {Payment} payment
 * @param {() => void} onRefunded
 */
function refundRow(order, payment, onRefunded) {
  const amount = money(Math.max(0, amountPaid(order, payment) - payment.refunded), order.currency);
  const warning = `This moves no money. First refund ${amount} of payment ${payment.id} with your payment provider.`;
  async function action() {
    await reportRefund(order, payment);
    toast(`Payment ${payment.id} is marked as refunded.`);
    onRefunded();
  }
  const mark = button("Mark refunded", () =>
    openDialog("Mark as refunded?", [el("p", {}, warning)], { label: "It is refunded", action }),
  );
  mark.ariaLabel = `Mark refunded: ${payment.id}`;
  return [twoLines(orderLink(order), payment.id), order.sale, statusBadge(order.status), amount, mark];
}

export function refundsView() {
  const pages = pager(async (after) => {
    const { orders, next } = await listOrders(DUE, after);
    /** @type {import("./dom.js").Child[][]} */
    const rows = orders.flatMap((order) =>
      order.payments
        .filter((payment) => payment.status === "refund_due")
        .map((payment) => refundRow(order, payment, () => pages.reload())),
    );
    const content = rows.length
      ? el("div", { className: "card" }, table("Refunds due", REFUND_COLUMNS, rows))
      : emptyState(after ? "No more refunds are due" : "No refunds are due");
    return { content, next };
  });
  const about = "Payments that came too late, twice, or for the wrong amount. The buyer is owed the money.";
  const actions = el(
    "div",
    { className: "actions" },
    exportButton(() => DUE, "refunds-due"),
  );
  return el(
    "div",
    { className: "stack" },
    el("div", { className: "lead" }, el("p", {}, about), actions),
    pages.element,
  );
}
