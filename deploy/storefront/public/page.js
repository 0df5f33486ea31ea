// What the drop page does. view.js draws it, and seckill.js talks to the gateway.
import { CART, Cart } from "./cart.js";
import { DrawError, SaleClient, SeckillError } from "./seckill.js";
import * as view from "./view.js";
import { announceTurn, reveal } from "./view-orders.js";
import { checked, explain, isTurn, refusal, unchecked } from "./words.js";

/** @typedef {import("./seckill.js").Order} Order */

const SHOP_TIMEOUT_MS = 60_000;
const RECONNECT_MS = 5_000;
const MESSAGE_MS = 15_000;

const saleId = new URLSearchParams(location.search).get("sale")?.trim() ?? "";

/** @type {view.Model} */
const model = {
  sale: null,
  orders: new Map(),
  cart: new Cart(saleId),
  attempts: new Map(),
  checkouts: new Map(),
  returning: null,
  leaving: null,
  check: { isBusy: false, message: "" },
};
/** @type {SaleClient} */
let client;

/**
 * Calls the shop's own back end. With a body, it is a POST.
 * @param {string} route
 * @param {object} [body]
 */
async function shop(route, body) {
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), SHOP_TIMEOUT_MS);
  const post = body && {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`api/${route}`, { ...post, signal: timeout.signal });
  const answer = await response.json();
  if (response.ok) return answer;
  throw new SeckillError(response.status, {
    code: response.status === 401 ? "unauthorized" : "shop",
    ...answer,
  });
}

/** @returns {Promise<import("./seckill.js").Buyer | null>} */
function login() {
  return shop("login").catch((error) => (isSignedOut(error) ? null : Promise.reject(error)));
}

/** @param {unknown} error */
function isSignedOut(error) {
  return error instanceof SeckillError && error.status === 401;
}

/**
 * What to tell the buyer of a failure.
 * @param {unknown} error
 */
function report(error) {
  if (isSignedOut(error)) view.askToSignIn();
  return explain(error);
}

function draw(isTick = false) {
  const actions = { addToCart, buy, askForTime, pay, cancel, askToReturn, giveBack, askToLeave, checkDraw };
  view.draw(model, client, actions, isTick);
}

/**
 * The client gives up after a minute, and a page that is left open has to outlast longer outages.
 * @param {() => Promise<void>} work
 */
async function keepAt(work) {
  while (true) {
    try {
      return await work();
    } catch (error) {
      view.showNotice(report(error));
      if (!(error instanceof SeckillError && error.isTemporary)) return;
      await new Promise((resolve) => setTimeout(resolve, RECONNECT_MS * (1 + Math.random())));
    }
  }
}

/**
 * An order arrives from purchases, polls and payments, in any order, so the highest version wins.
 * @param {Order} order
 */
function learn(order) {
  const known = model.orders.get(order.id);
  if (known && known.version >= order.version) return;
  model.orders.set(order.id, order);
  draw();
  const isServed = isTurn(order) || order.status === "paid"; // A free order has no payment to wait for.
  if (known?.status === "waiting" && isServed) announceTurn(order, model.sale);
  if (order.status === "pending_payment" && known?.status !== order.status) beginCheckout(order);
  if (known) return;
  keepAt(async () => {
    for await (const changed of client.follow(model.orders.get(order.id) ?? order)) learn(changed);
  });
}

/**
 * @param {string} sku
 * @param {number} units
 */
function addToCart(sku, units) {
  model.cart.add(sku, units);
  model.attempts.delete(CART); // Its message was about another cart.
  draw();
}

/** @param {import("./seckill.js").Wish} wish */
async function buy(wish) {
  const subject = wish.sku ?? CART;
  const stopper = new AbortController();
  let isInDoubt = false;
  const onRetry = (/** @type {SeckillError} */ error) => {
    isInDoubt ||= error.status !== 429;
    const message = isInDoubt ? "Still trying. You will not buy twice." : "It is busy. We keep trying.";
    showAttempt(subject, { isBusy: true, message, stop: () => stopper.abort() });
  };

  showAttempt(subject, { isBusy: true, message: "" });
  try {
    const order = await client.buy(wish, { signal: stopper.signal, onRetry });
    const message = model.orders.has(order.id) ? "Your earlier try had gone through." : "";
    if (subject === CART) model.cart.clear();
    learn(order);
    showAttempt(subject, { isBusy: false, message: subject === CART ? "" : message });
    reveal(order);
  } catch (error) {
    const { code = "", problem = undefined } = error instanceof SeckillError ? error : {};
    // Offer the line at once: places go in the order of joining, and the next read is seconds away.
    const item = model.sale?.items.find(({ sku }) => sku === (problem?.sku ?? wish.sku));
    if (item && code === "sold_out")
      Object.assign(item, { in_stock: false, may_return: problem?.may_return });
    if (code === "price_changed") await showNewPrices();
    const message = stopper.signal.aborted ? "Stopped." : refusal(error, wish, model.sale) || report(error);
    showAttempt(subject, { isBusy: false, message });
    // A request whose answer was lost, or another tab, may have made an order. Buyers who certainly lost
    // skip the lookup, because they are most of the crowd.
    if (isInDoubt || ["", "network", "limit_reached"].includes(code)) keepAt(loadOrders);
  }
}

/** The buyer has to see a new price, and click again. If this fails, `watchSale` brings it. */
async function showNewPrices() {
  const stopper = new AbortController();
  const once = { signal: stopper.signal, onRetry: () => stopper.abort() };
  model.sale = await client.read(once).catch(() => model.sale);
}

/**
 * Clears a finished attempt's message after a while, because "paused" or "sold out" may not stay true.
 * @param {string} subject A SKU, or CART.
 * @param {view.Attempt} attempt
 */
function showAttempt(subject, attempt) {
  model.attempts.set(subject, attempt);
  draw();
  if (attempt.isBusy) return;
  setTimeout(() => {
    attempt.message = "";
    draw();
  }, MESSAGE_MS);
}

/**
 * A message is shown only while the order keeps the status that it had.
 * @param {Order} order
 * @param {() => Promise<string | void>} step May return a message.
 */
async function checkOut({ id, status }, step) {
  model.checkouts.set(id, { isBusy: true, message: "", status });
  draw();
  const message = (await step().catch(report)) ?? "";
  model.checkouts.set(id, { isBusy: false, message, status });
  draw();
}

/**
 * Has the shop add shipping, so that the buyer sees the total before paying. If this fails, paying adds it.
 * @param {Order} order
 */
function beginCheckout(order) {
  checkOut(order, () => shop("checkout", { order: order.id }).then(learn, () => {}));
}

/** @param {Order} order */
function askForTime(order) {
  checkOut(order, async () => {
    const changed = await shop("more-time", { order: order.id });
    learn(changed);
    return changed.pay_by === order.pay_by ? "You have already had more time." : "";
  });
}

/** @param {Order} order */
function pay(order) {
  // A real shop goes to its payment provider's page here.
  checkOut(order, async () => learn(await shop("pay", { order: order.id, total: order.total })));
}

/** @param {Order | null} order */
function askToReturn(order) {
  model.returning = order?.id ?? null;
  draw();
}

/**
 * @param {Order} order
 * @param {Order["lines"][number]} line
 */
function giveBack(order, { sku, restocked }) {
  checkOut(order, async () => learn(await shop("return", { order: order.id, sku, unit: restocked + 1 })));
}

/** @param {Order} order */
function cancel(order) {
  checkOut(order, () => client.cancel(order));
}

/** @param {Order | null} order */
function askToLeave(order) {
  model.leaving = order?.id ?? null;
  draw();
}

async function checkDraw() {
  if (!model.sale) return;
  const stopper = new AbortController();
  const onProgress = (/** @type {number} */ progress) => (model.check.progress = progress);
  model.check = { isBusy: true, message: "", stop: () => stopper.abort() };
  draw();
  try {
    const result = await client.checkDraw(view.listUrl(model.sale), { signal: stopper.signal, onProgress });
    model.check = { isBusy: false, message: checked(result), outcome: "good" };
  } catch (error) {
    if (isSignedOut(error)) view.askToSignIn();
    const outcome = error instanceof DrawError && error.code === "failed" ? "bad" : undefined;
    model.check = { isBusy: false, message: stopper.signal.aborted ? "Stopped." : unchecked(error), outcome };
  }
  draw();
}

async function loadOrders() {
  (await client.orders()).forEach(learn);
}

async function watchSale() {
  const onRetry = () => view.showNotice("The sale cannot be reached. Trying again…");
  for await (const sale of client.watch({ onRetry })) {
    model.sale = sale;
    view.showNotice("");
    draw();
  }
}

async function start() {
  if (!saleId) return view.askForSale("Which sale?");
  const [{ gateway }, buyer] = await Promise.all([shop("settings"), login()]);
  const renewToken = async () => {
    const current = await login();
    // Another tab may have changed the buyer.
    return current && current.id === buyer?.id ? current.token : null;
  };
  client = new SaleClient({ gateway, sale: saleId, buyer, renewToken });

  view.showAccount(buyer, {
    signIn: (account) => shop("sign-in", account).then(() => location.reload()),
    signOut: () => shop("sign-out", {}).then(() => (model.cart.clear(), location.reload())),
  });
  setInterval(() => draw(true), 50); // Often enough for the button to open on time.
  if (buyer) keepAt(loadOrders);
  // `follow` ends when an order is paid, so look for refunds when its buyer comes back to the tab.
  document.addEventListener("visibilitychange", () => {
    const hasPaid = [...model.orders.values()].some((order) => order.status === "paid");
    if (hasPaid && !document.hidden) loadOrders().catch(() => {});
  });
  client.interrupted().forEach(buy);
  await keepAt(watchSale);
  model.sale = null;
  view.askForSale("This sale is not here");
}

start().catch((error) => view.showNotice(explain(error)));
