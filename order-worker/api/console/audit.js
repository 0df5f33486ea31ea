// The audit. It reads every order, so it runs only when asked.

import { auditSale } from "./api.js";
import { button, card, detail, el, loader } from "./dom.js";
import { count, plural, words } from "./format.js";
import { stockText } from "./standing.js";
import { table, twoLines } from "./table.js";

/** @typedef {import("./api.js").Audit} Audit */

/** @type {import("./table.js").Column[]} */
const UNIT_COLUMNS = [
  ["Item"],
  ["Stock", "number minor"],
  ["Available", "number"],
  ["Held", "number"],
  ["Paid", "number"],
  ["Waiting orders", "number minor"],
];

/** @param {Audit} audit */
function verdict({ ok, problem_count, problems, in_flight }) {
  const lines = [
    ok ? "Every unit is accounted for." : `${plural(problem_count, "problem")} found.`,
    problem_count > problems.length && `The first ${count(problems.length)} are listed.`,
    in_flight > 0 && `${plural(in_flight, "order")} in flight, which is normal during a sale.`,
  ];
  return el(
    "p",
    { className: `notice ${ok ? "good" : "bad"}`, role: "alert" },
    lines.filter(Boolean).join(" "),
  );
}

/** @param {Audit} audit */
function report(audit) {
  const problems = audit.problems.map((problem) => [
    twoLines(words(problem.code), problem.order ?? problem.sku),
    el("span", {}, ...detail(problem.detail)),
  ]);
  const units = audit.items.map((item) => [
    item.sku,
    stockText(item.stock),
    .../** @type {const} */ (["available", "held", "paid", "waiting"]).map((key) => {
      const inRedis = item.redis?.[key] ?? item[key];
      return twoLines(count(item[key]), inRedis !== item[key] && `Redis ${count(inRedis)}`);
    }),
  ]);
  return [
    verdict(audit),
    problems.length > 0 && card("Problems", table("Problems", [["Problem"], ["Detail"]], problems)),
    card("Units in the ledger", table("Units in the ledger", UNIT_COLUMNS, units)),
  ];
}

/** @param {string} saleId */
export function auditView(saleId) {
  const result = el("div");
  const about =
    "Compares every order in the ledger with Redis. It changes nothing, and is safe while the sale runs.";
  const run = () => result.replaceChildren(loader(() => auditSale(saleId).then(report), "Auditing…").element);
  const lead = el("div", { className: "lead" }, el("p", {}, about), button("Run audit", run, "primary"));
  return el("div", { className: "stack" }, lead, result);
}
