// One sale: its heading, and the tab that is chosen.

import { getSale, setPaused } from "./api.js";
import { auditView } from "./audit.js";
import { button, el, heading, loader, perform, toast } from "./dom.js";
import { words } from "./format.js";
import { liveView } from "./live.js";
import { ordersView } from "./orders.js";
import { saleForm } from "./sale-form.js";
import { schedule, stateBadge } from "./standing.js";

/**
 * @typedef {import("./api.js").Sale} Sale
 * @typedef {ReturnType<typeof saleHeading>} SaleHeading
 */

const TABS = ["live", "orders", "settings", "audit"];

/**
 * The sale's heading, which also keeps the latest known state of the sale.
 * @param {Sale} sale
 */
function saleHeading(sale) {
  const about = el("p", { className: "about" });
  const pause = button("", () =>
    perform(pause, async () => {
      show(await setPaused(sale.id, !sale.paused));
      toast(sale.paused ? "The sale is paused on every gateway." : "The sale is resumed.");
    }),
  );
  const element = heading(sale.name ?? sale.id, el("div", { className: "actions" }, pause), about);

  /**
   * @param {Sale} latest
   * @param {import("./api.js").Live} [live]
   */
  function show(latest, live) {
    if (latest.version >= sale.version) sale = latest;
    element.children[0].textContent = sale.name ?? sale.id;
    const state = stateBadge(sale, live, live && Date.parse(live.now));
    about.replaceChildren(state, el("code", {}, sale.id), el("span", {}, schedule(sale)));
    pause.textContent = sale.paused ? "Resume" : "Pause";
    pause.className = sale.paused ? "primary" : "";
    pause.hidden = sale.archived;
  }

  show(sale);
  return { element, show, sale: () => sale };
}

/**
 * @param {string} id
 * @param {string} chosen
 */
function tabs(id, chosen) {
  const links = TABS.map((tab) =>
    el("a", { href: `#/sales/${id}/${tab}`, ariaCurrent: tab === chosen ? "page" : null }, words(tab)),
  );
  return el("nav", { className: "tabs", ariaLabel: "This sale" }, ...links);
}

/**
 * @param {string} id
 * @param {string} tab
 * @param {URLSearchParams} query
 */
export function saleView(id, tab, query) {
  return loader(async () => {
    const sale = await getSale(id);
    const head = saleHeading(sale);
    if (tab === "orders") return [head.element, tabs(id, tab), ordersView(query, id)];
    if (tab === "settings") return [head.element, tabs(id, tab), saleForm(sale)];
    if (tab === "audit") return [head.element, tabs(id, tab), auditView(id)];
    return [head.element, tabs(id, "live"), liveView(head)];
  }).element;
}
