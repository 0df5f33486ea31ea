// Draws the page from its model. All text goes in by `write`, so a name is never taken for markup.
import * as words from "./words.js";

/**
 * @typedef {import("./seckill.js").SaleClient} SaleClient
 * @typedef {import("./seckill.js").Sale} Sale
 * @typedef {import("./seckill.js").Item} Item
 * @typedef {import("./seckill.js").Order} Order
 * @typedef {import("./words.js").Moment} Moment
 * @typedef {{isBusy: boolean, message: string, stop?: () => void}} Attempt
 * @typedef {Attempt & {progress?: number, outcome?: "good" | "bad"}} Check
 *
 * @typedef {object} Model
 * @property {Sale | null} sale
 * @property {Map<string, Order>} orders By id, oldest first.
 * @property {Map<string, Attempt>} attempts Attempts to buy, by SKU.
 * @property {Map<string, Attempt>} checkouts Attempts to pay or cancel, by order.
 * @property {string | null} leaving The waiting order whose buyer is being asked whether to leave.
 * @property {Check} check The latest check of the draw.
 *
 * @typedef {object} Actions
 * @property {(wish: {sku: string, wait?: boolean}) => void} buy
 * @property {(order: Order) => void} pay
 * @property {(order: Order) => void} cancel
 * @property {(order: Order | null) => void} askToLeave
 * @property {() => void} checkDraw
 */

const STATES = { scheduled: "Coming soon", open: "Live now", paused: "Paused", ended: "Ended" };

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 */
function find(selector, root = document) {
  return /** @type {HTMLElement} */ (root.querySelector(selector));
}

/**
 * Sets the text only if it differs, so that a selection stays and a screen reader does not repeat it.
 * @param {HTMLElement} element
 * @param {string} text
 */
function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * The second half of a double click is ignored: by then the first may have bought, and moved the buttons.
 * @param {HTMLElement} button
 * @param {boolean} isEnabled
 * @param {() => void} action
 */
function arm(button, isEnabled, action) {
  button.toggleAttribute("disabled", !isEnabled);
  button.onclick = (event) => event.detail <= 1 && action();
}

/**
 * Gives `list` a card for each key. Cards are kept, so that a button is not replaced under a finger.
 * @param {string} list
 * @param {string} template
 * @param {string[]} keys
 */
function cardsFor(list, template, keys) {
  const parent = find(list);
  const shown = /** @type {HTMLElement[]} */ ([...parent.children]);
  const byKey = new Map(shown.map((card) => [card.dataset.key, card]));
  const blank = find("*", /** @type {HTMLTemplateElement} */ (find(template)).content);
  const cards = keys.map((key) => {
    const card = byKey.get(key) ?? document.importNode(blank, true);
    card.dataset.key = key;
    return card;
  });
  if (cards.length !== shown.length || cards.some((card, i) => card !== shown[i]))
    parent.replaceChildren(...cards);
  return cards;
}

/**
 * @param {HTMLElement} card
 * @param {Item | undefined} item
 */
function drawPicture(card, item) {
  const image = find("img", card);
  const source = item?.image_url ?? "logo.svg";
  if (image.getAttribute("src") !== source) image.setAttribute("src", source);
}

/**
 * @param {Moment} moment
 * @param {SaleClient} client
 */
function drawHero({ sale, state, isBeforeClose }, client) {
  const isEarly = sale.starts_at !== null && client.opensAt(sale) < Date.parse(sale.starts_at);
  const isEarlyNow = isEarly && state === "open" && client.now() < Date.parse(sale.starts_at ?? "");
  const isDrawing = sale.draw && sale.draw.state !== "drawn" && state === "open";
  const label = isDrawing ? (isBeforeClose ? "Draw open" : "Entries closed") : STATES[state];
  write(find("#name"), sale.name ?? sale.id);
  write(find("#terms"), words.terms(sale));
  write(find("#state"), isEarlyNow ? "VIP early access" : label);
  find("#state").hidden = false;
  find("#state").dataset.state = state;

  const closesAt = isBeforeClose ? sale.draw?.closes_at : sale.ends_at;
  const end = state === "scheduled" ? client.opensAt(sale) : Date.parse(closesAt ?? "");
  find("#countdown").hidden = state === "ended" || Number.isNaN(end);
  if (find("#countdown").hidden) return;
  const opening = isEarly ? "Early access in" : "Opens in";
  const closing = isBeforeClose ? "Entries close in" : "Ends in";
  write(find("#countdown-label"), state === "scheduled" ? opening : closing);
  const left = words.duration(end - client.now());
  for (const [unit, digits] of Object.entries(left)) write(find(`#${unit} b`), digits);
  find("#days").hidden = left.days === "00";
}

/**
 * What an item's button says to this buyer, and the purchase that it makes, if any.
 * @param {Moment} moment
 * @param {Item} item
 * @param {Order[]} orders Those that count toward the buyer's limits.
 * @returns {{label: string, wish?: {sku: string, wait?: boolean}}}
 */
function offer({ sale, state, isBeforeClose }, item, orders) {
  const units = (/** @type {Order[]} */ some) => some.reduce((sum, order) => sum + order.quantity, 0);
  const own = orders.filter((order) => order.sku === item.sku);
  const isWaiting = own.some((order) => order.status === "waiting");
  if (state === "ended") return { label: STATES.ended };
  if (units(orders) >= (sale.per_buyer_limit ?? Infinity) || units(own) >= (item.per_buyer_limit ?? Infinity))
    return { label: !isWaiting ? "Limit reached" : isBeforeClose ? "Entered" : "In line" };

  const mustWait = isBeforeClose || !item.in_stock;
  if (mustWait && !sale.max_waiting) return { label: item.may_return ? "Sold out for now" : "Sold out" };
  if (state !== "open") return { label: STATES[state] };
  if (!mustWait) return { label: "Buy now", wish: { sku: item.sku } };
  if (item.waiting >= sale.max_waiting) return { label: "The line is full" };
  const first = isBeforeClose ? "Enter the draw" : "Join the waiting list";
  const again = isBeforeClose ? "Enter for one more" : "Wait for one more";
  return { label: isWaiting ? again : first, wish: { sku: item.sku, wait: true } };
}

/**
 * @param {Moment} moment
 * @param {Model} model
 * @param {Actions} actions
 */
function drawItems(moment, model, actions) {
  const { sale } = moment;
  const orders = [...model.orders.values()].filter(
    (order) => order.holds_units || order.status === "waiting",
  );
  const skus = sale.items.map((item) => item.sku);
  cardsFor("#items", "#item", skus).forEach((card, i) => {
    const item = sale.items[i];
    const attempt = model.attempts.get(item.sku);
    const { label, wish } = offer(moment, item, orders);
    const busyLabel = wish?.wait ? "Joining…" : "Reserving…";
    card.classList.toggle("gone", !item.in_stock);
    drawPicture(card, item);
    write(find(".name", card), item.name ?? item.sku);
    write(find(".price", card), words.money(item.price, sale.currency));
    write(find(".stock", card), words.stock(item, moment));
    write(find(".line", card), words.line(item, moment));
    write(find(".message", card), attempt?.message ?? "");
    write(find(".buy", card), attempt?.isBusy ? busyLabel : label);
    arm(find(".buy", card), Boolean(wish) && !attempt?.isBusy, () => wish && actions.buy(wish));
    find(".stop", card).hidden = !attempt?.stop;
    find(".stop", card).onclick = attempt?.stop ?? null;
  });
}

/**
 * @param {Moment} moment
 * @param {number} now
 * @param {Model} model
 * @param {Actions} actions
 */
function drawOrders(moment, now, model, actions) {
  const orders = [...model.orders.values()].reverse();
  const ids = orders.map((order) => order.id);
  cardsFor("#orders", "#order", ids).forEach((card, i) => {
    const order = orders[i];
    const item = moment.sale.items.find(({ sku }) => sku === order.sku);
    const checkout = model.checkouts.get(order.id);
    const { status, advice } = words.describe(order, moment, orders);
    card.dataset.status = order.status;
    drawPicture(card, item);
    write(find(".status", card), status);
    write(find(".advice", card), advice);
    write(
      find(".name", card),
      `${order.quantity > 1 ? `${order.quantity} × ` : ""}${item?.name ?? order.sku}`,
    );
    write(find(".amount", card), words.money(order.amount, order.currency));
    write(find(".ticket code", card), order.ticket ?? "");
    find(".ticket", card).hidden = !order.ticket;

    const isDue = order.status === "pending_payment";
    const isWaiting = order.status === "waiting" && moment.state !== "ended";
    write(find(".error", card), ((isDue || isWaiting) && checkout?.message) || "");
    find(".checkout", card).hidden = !isDue;
    find(".figures", card).hidden = !isWaiting || !order.place;
    find(".in-line", card).hidden = !isWaiting || model.leaving === order.id;
    find(".leaving", card).hidden = !isWaiting || model.leaving !== order.id;
    if (isDue) {
      write(find(".time-left", card), words.timeLeft(Date.parse(order.pay_by ?? "") - now));
      arm(find(".pay", card), !checkout?.isBusy, () => actions.pay(order));
      arm(find(".cancel", card), !checkout?.isBusy, () => actions.cancel(order));
    } else if (isWaiting) {
      write(find(".place", card), order.place?.toLocaleString() ?? "");
      write(find(".serving", card), item?.serving ? item.serving.toLocaleString() : "–");
      // The sale may have been read before this order joined.
      write(find(".waiting", card), Math.max(1, item?.waiting ?? 0).toLocaleString());
      write(find(".leave", card), moment.isBeforeClose ? "Leave the draw" : "Leave the line");
      find(".notify", card).hidden = !canAskToNotify;
      arm(find(".notify", card), true, askToNotify);
      // Until a draw closes there is no place to lose, so leaving needs no second thought.
      const leave = moment.isBeforeClose ? actions.cancel : actions.askToLeave;
      arm(find(".leave", card), !checkout?.isBusy, () => (leave(order), focusOn(".stay", card)));
      arm(find(".stay", card), true, () => (actions.askToLeave(null), focusOn(".leave", card)));
      arm(find(".really-leave", card), !checkout?.isBusy, () => actions.cancel(order));
    }
  });
}

/**
 * Keeps the keyboard in a card whose buttons have just changed.
 * @param {string} selector
 * @param {HTMLElement} card
 */
function focusOn(selector, card) {
  find(selector, card).focus();
}

/**
 * @param {Moment} moment
 * @param {Check} check
 * @param {Actions} actions
 */
function drawDraw({ sale, isBeforeClose }, check, actions) {
  const { draw } = sale;
  find("#draw").hidden = !draw;
  if (!draw) return;
  const rules =
    "Every buyer gets one ticket, however early or often they enter. Anyone can check the result.";
  write(find("#draw-news"), isBeforeClose ? rules : words.drawNews(sale));
  for (const [name, value] of Object.entries(draw)) {
    const row = find(`[data-value="${name}"]`);
    if (!row) continue;
    row.hidden = value === null;
    write(find("dd", row), value?.toLocaleString() ?? "");
  }

  find("#draw-actions").hidden = draw.state === "open";
  find("#draw-list").setAttribute("href", listUrl(sale));
  find("#check").hidden = draw.state !== "drawn";
  arm(find("#check"), !check.isBusy, actions.checkDraw);
  find("#check-stop").hidden = find("#check-progress").hidden = !check.isBusy;
  find("#check-stop").onclick = check.stop ?? null;
  if (check.progress === undefined) find("#check-progress").removeAttribute("value");
  else find("#check-progress").setAttribute("value", String(check.progress));
  write(find("#verdict"), check.message);
  find("#verdict").dataset.outcome = check.outcome ?? "";
}

/**
 * Where the shop publishes a draw's list.
 * @param {Sale} sale
 */
export function listUrl(sale) {
  return `draws/${sale.id}/entries`;
}

/**
 * @param {Model} model
 * @param {SaleClient} client
 * @param {Actions} actions
 * @param {boolean} isTick Only time has passed, so the items (up to 1,000) seldom need redrawing.
 */
export function draw(model, client, actions, isTick) {
  const { sale } = model;
  if (!sale) return;
  const moment = { sale, state: client.stateOf(sale), isBeforeClose: client.isBeforeClose(sale) };
  const phase = `${moment.state} ${moment.isBeforeClose}`;
  if (!isTick || phase !== find("#items").dataset.phase) drawItems(moment, model, actions);
  find("#items").dataset.phase = phase;
  drawHero(moment, client);
  drawOrders(moment, client.now(), model, actions);
  drawDraw(moment, model.check, actions);

  // A background tab shows only its title and its icon.
  const isTurn = [...model.orders.values()].some(words.isTurn);
  write(find("title"), `${isTurn ? "Your turn! · " : ""}${sale.name ?? sale.id} · Example Shop`);
  const [icon, source] = [find("link[rel=icon]"), isTurn ? "turn.svg" : "logo.svg"];
  if (icon.getAttribute("href") !== source) icon.setAttribute("href", source);
}

let canAskToNotify = window.Notification?.permission === "default";

async function askToNotify() {
  canAskToNotify = (await Notification.requestPermission()) === "default";
}

/**
 * Tells a buyer who is looking elsewhere that their turn has come, if they have allowed that.
 * @param {Order} order
 * @param {Sale | null} sale
 */
export function announceTurn(order, sale) {
  reveal(order);
  if (window.Notification?.permission !== "granted" || (!document.hidden && document.hasFocus())) return;
  const name = sale?.items.find(({ sku }) => sku === order.sku)?.name ?? order.sku;
  try {
    const options = { body: `${name} is reserved for you. Pay in time to keep it.`, tag: order.id };
    new Notification("It’s your turn", options).onclick = () => window.focus();
  } catch {} // On Android, only a service worker may notify.
}

/** @param {Order} order */
export function reveal(order) {
  document.querySelector(`#orders [data-key="${order.id}"]`)?.scrollIntoView({ block: "center" });
}

/** @param {string} text Empty for none. */
export function showNotice(text) {
  write(find("#notice"), text);
  find("#notice").hidden = text === "";
}

/** @param {string} heading */
export function askForSale(heading) {
  write(find("#name"), heading);
  for (const part of ["#state", "#terms", "#countdown", "#items", "#orders", "#draw"])
    find(part).hidden = true;
  find("#choice").hidden = false;
}

const dialog = /** @type {HTMLDialogElement} */ (find("#sign-in-dialog"));

export function askToSignIn() {
  if (!dialog.open) dialog.showModal();
}

/**
 * @param {import("./seckill.js").Buyer | null} buyer
 * @param {{signIn(account: object): Promise<void>, signOut(): Promise<void>}} actions
 */
export function showAccount(buyer, { signIn, signOut }) {
  write(find("#buyer"), buyer?.id ?? "");
  find("#vip").hidden = !buyer?.vip;
  find("#sign-in").hidden = buyer !== null;
  find("#sign-out").hidden = buyer === null;
  find("#sign-in").onclick = askToSignIn;
  find("#sign-out").onclick = () => signOut().catch((error) => showNotice(words.explain(error)));
  find("#sign-in-close").onclick = () => dialog.close();

  const form = /** @type {HTMLFormElement} */ (find("#sign-in-form"));
  form.onsubmit = (event) => {
    event.preventDefault();
    const fields = new FormData(form);
    const account = { name: fields.get("name"), vip: fields.has("vip") };
    signIn(account).catch((error) => write(find("#sign-in-error"), words.explain(error)));
  };
}
