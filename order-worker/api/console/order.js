// One order.

import { badge, button, el, facts, openDialog } from "./dom.js";
import { count, time, words } from "./format.js";
import { money } from "./money.js";
import { table, twoLines } from "./table.js";

/** @typedef {import("./api.js").Order} Order */

/** @type {Record<string, string>} */
const TONES = {
  paid: "good",
  accepted: "good",
  waiting: "info",
  pending_payment: "warn",
  rejected: "bad",
  refund_due: "bad",
};

/** @param {string} status Of an order or a payment. */
export const statusBadge = (status) => badge(words(status), TONES[status] ?? "plain");

/**
 * A payment that was reported with no amount is taken to be of the order's.
 * @param {Order} order
 * @param {import("./api.js").Payment} payment
 */
export const amountPaid = (order, payment) => money(payment.amount ?? order.amount, order.currency);

/** @param {Order} order */
function openOrder(order) {
  const note = order.reason ? words(order.reason) : order.abandoned && "Counts as abandoned";
  const about = facts({
    ID: el("code", {}, order.id),
    Status: el("span", {}, statusBadge(order.status), note && ` ${note}`),
    "Place in line": order.place ? count(order.place) : order.status === "waiting" && "Not drawn yet",
    Ticket: order.ticket && el("span", {}, el("code", {}, order.ticket), order.tier === 0 && " (VIP)"),
    Buyer: order.buyer,
    Sale: el("a", { href: `#/sales/${order.sale}` }, order.sale),
    Item: `${count(order.quantity)} × ${order.sku}`,
    Amount: money(order.amount, order.currency),
    Created: time(order.created_at),
    "Pay by": order.pay_by && time(order.pay_by),
    Updated: time(order.updated_at),
  });
  const payments = order.payments.map((payment) => [
    twoLines(payment.id, time(payment.at)),
    statusBadge(payment.status),
    amountPaid(order, payment),
  ]);
  openDialog("Order", [
    about,
    payments.length > 0 && table("Payments", [["Payment"], ["Status"], ["Amount", "number"]], payments),
  ]);
}

/**
 * The buyer's name, which opens the order.
 * @param {Order} order
 */
export const orderLink = (order) => button(order.buyer, () => openOrder(order), "link");
