// A client of Seckill's buyer API, made to be copied into a shop's site. It has no dependencies.

/**
 * @typedef {object} Item
 * @property {string} sku
 * @property {string | null} name
 * @property {string | null} image_url
 * @property {number} price In the currency's minor unit.
 * @property {number | null} per_buyer_limit
 * @property {boolean} in_stock
 * @property {boolean} may_return
 * @property {number | null} remaining
 * @property {number} waiting How many orders are in the item's line.
 * @property {number} serving The highest place that has been served, or 0.
 *
 * @typedef {object} Draw
 * @property {string} closes_at
 * @property {string | null} beacon
 * @property {"open" | "closed" | "drawn"} state
 * @property {string} commitment
 * @property {number | null} entries
 * @property {string | null} entries_hash
 * @property {string | null} secret
 * @property {string | null} beacon_value
 *
 * @typedef {"scheduled" | "open" | "paused" | "ended"} State
 *
 * @typedef {object} Sale
 * @property {string} id
 * @property {string | null} name
 * @property {string} currency
 * @property {State} state
 * @property {string} now
 * @property {string | null} starts_at
 * @property {string | null} vip_starts_at
 * @property {string | null} ends_at
 * @property {"open" | "token" | "draw"} entry
 * @property {Draw | null} draw
 * @property {number} max_waiting 0 if the sale has no line.
 * @property {number | null} max_abandoned
 * @property {number | null} per_buyer_limit
 * @property {number} max_lines How many different items an order may have.
 * @property {"confirm" | "hold"} free_orders
 * @property {number} payment_seconds
 * @property {Item[]} items
 *
 * @typedef {"queued" | "waiting" | "pending_payment" | "paid" | "expired" | "cancelled" | "unserved"
 *   | "rejected" | "refunded"} Status
 *
 * @typedef {{sku: string, quantity: number}} Line
 *
 * @typedef {object} Payment
 * @property {string} id
 * @property {"accepted" | "refund_due" | "refunded"} status
 * @property {"late" | "duplicate" | "wrong_amount" | "not_payable" | null} reason Why it bought nothing.
 * @property {number} refunded How much of it has gone back.
 *
 * @typedef {object} Order
 * @property {string} id
 * @property {(Line & {price: number, restocked: number})[]} lines
 * @property {string | null} sku Null if there are several lines.
 * @property {number} quantity Of all lines.
 * @property {number} amount Of all lines.
 * @property {{name: string, amount: number}[]} adjustments Such as shipping or a coupon.
 * @property {number} total What is to be paid: the amount with the adjustments.
 * @property {string} currency
 * @property {Status} status
 * @property {boolean} holds_units
 * @property {number} version
 * @property {string | null} reason
 * @property {string | null} pay_by
 * @property {string | null} ticket
 * @property {number | null} tier
 * @property {number | null} place In its item's line, from 1.
 * @property {boolean} abandoned
 * @property {Payment[]} payments
 * @property {{id: string | null, payment_id: string, amount: number, lines: Line[]}[]} refunds
 * @property {number} owed What the shop has yet to give back of payments that bought nothing.
 *
 * @typedef {object} Wish One item as `sku` and `quantity`, or a cart as `lines`.
 * @property {string} [sku]
 * @property {number} [quantity]
 * @property {{sku: string, quantity?: number}[]} [lines]
 * @property {boolean} [wait]
 * @property {number | null} [expectedAmount] What the buyer was shown. Null accepts any price.
 *
 * @typedef {object} Buyer
 * @property {string} id
 * @property {string} token The JWT that the shop signed.
 * @property {boolean} [vip] Must match the token's claim.
 *
 * @typedef {object} Options
 * @property {AbortSignal} [signal] Ends the call, which rejects with the signal's reason.
 * @property {(error: SeckillError, delayMs: number) => void} [onRetry] Runs before each pause.
 *
 * @typedef {object} CheckOptions
 * @property {AbortSignal} [signal]
 * @property {(fraction: number) => void} [onProgress] Says how much of the list has been checked.
 *
 * @typedef {{place: number, tier: number, ticket: string, quantity: number, sku: string}} Entry
 * @typedef {Wish & {key: string, token?: string, needsToken: boolean, resumeUntil: number}} Purchase
 * @typedef {{method?: string, headers?: Record<string, string>, body?: object, holdMs?: number}} Request
 */

const ANSWER_MS = 10_000; // How long an answer may take, beyond the time that the gateway may hold it.
const TURN_MS = 30_000; // How long a purchase may wait its turn in a leaky bucket.
const LONG_POLL_SECONDS = 25;
const MAX_LONG_POLLS = 3; // Over HTTP/1.1 a browser has six connections to a host, and purchases need some.
const BACKOFF_MS = { first: 500, most: 8_000 };
const REFRESH_MS = { near: 2_000, far: 20_000 }; // Random jitter adds up to as much again.
const CLOCK_SAMPLES = 10;
const NEAR_PLACES = 10; // An order this close to `serving` gets a long poll, to hear of its turn at once.
const CROWD_PER_SECOND = 10_000; // How fast a whole line asks for its orders after a draw or the sale's end.
const CHECK_BYTES = 32_768; // How much of a draw's list is checked before the page gets a turn.
const ENTRY = /^[01] [0-9a-f]{32} [1-9][0-9]* [^\0-\x1f\x7f]+$/; // The SKU is the rest of the line.

export class SeckillError extends Error {
  /**
   * @param {number} status 0 if no answer could be read.
   * @param {{code: string, detail: string, [member: string]: unknown}} problem The API's, or code "network".
   * @param {number} [retryAfterMs]
   */
  constructor(status, problem, retryAfterMs = 0) {
    super(problem.detail);
    this.name = "SeckillError";
    this.status = status;
    this.code = problem.code;
    this.problem = problem;
    this.retryAfterMs = retryAfterMs;
  }

  /** Whether the same call may work later. A failed `buy` may have made an order, which a retry finds. */
  get isTemporary() {
    return [0, 408, 429].includes(this.status) || this.status >= 500;
  }
}

/** A draw has failed a check, or cannot be checked. The message says why. */
export class DrawError extends Error {
  /**
   * @param {"failed" | "not_drawn" | "unsupported"} code Only "failed" says that something is wrong.
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.name = "DrawError";
    this.code = code;
  }
}

/** One sale, for one buyer or for a visitor who only looks. */
export class SaleClient {
  #url;
  #buyer;
  #renewToken;
  #patienceMs;
  #purchases;
  #witness;
  /** @type {Sale | null} */
  #sale = null;
  #readAt = -Infinity;
  #longPolls = 0;
  #waitingOrders = 0;
  /** @type {Set<string>} The ids of the orders that this client has asked to cancel. */
  #cancelled = new Set();
  #news = new EventTarget(); // Wakes waiting orders when the sale is read, or an order is cancelled.
  /** @type {number[]} */
  #clockOffsets = [];

  /**
   * @param {object} settings
   * @param {string} settings.gateway The buyer API's address, such as "https://drop.shop.example".
   * @param {string} settings.sale
   * @param {Buyer | null} [settings.buyer]
   * @param {(signal: AbortSignal) => Promise<string | null>} [settings.renewToken]
   *   Asked after a 401 for a new token of the same buyer. Null says that they must sign in again.
   * @param {number} [settings.patienceMs] The longest that one call may take, with all its retries.
   */
  constructor({ gateway, sale, buyer = null, renewToken = async () => null, patienceMs = 60_000 }) {
    this.#url = `${gateway.replace(/\/+$/, "")}/v1/sales/${encodeURIComponent(sale)}`;
    this.#buyer = buyer && { ...buyer };
    this.#renewToken = renewToken;
    this.#patienceMs = patienceMs;
    this.#purchases = new Purchases(`seckill:${sale}:${buyer?.id}`);
    this.#witness = new Witness(`seckill:draw:${this.#url}`);
  }

  /** The server's time in milliseconds, once the sale has been read. It may be behind, and is never ahead. */
  now() {
    if (this.#clockOffsets.length === 0)
      throw new Error("The server's time is unknown until the sale is read.");
    return performance.now() + Math.max(...this.#clockOffsets);
  }

  /**
   * When this buyer may begin, which is sooner for a VIP.
   * @param {Sale} sale
   */
  opensAt(sale) {
    const time = (this.#buyer?.vip && sale.vip_starts_at) || sale.starts_at;
    return time ? Date.parse(time) : -Infinity;
  }

  /**
   * The sale's state for this buyer at this moment, so that a page opens on time without asking again.
   * @param {Sale} sale
   * @returns {State}
   */
  stateOf(sale) {
    if (sale.ends_at && this.now() >= Date.parse(sale.ends_at)) return "ended";
    return sale.state === "scheduled" && this.now() >= this.opensAt(sale) ? "open" : sale.state;
  }

  /**
   * Whether the sale has a draw that has not closed, so that a purchase is an entry in it.
   * @param {Sale} sale
   */
  isBeforeClose({ draw }) {
    return draw?.state === "open" && this.now() < Date.parse(draw.closes_at);
  }

  /**
   * @param {Options} [options]
   * @returns {Promise<Sale>}
   */
  async read(options = {}) {
    const sale = await this.#persist(options, (signal) => send(this.#url, {}, signal));
    // Caches and the network only ever make `now` old, so the answer that implies the latest time wins.
    // The device's own clock is not used: it may be wrong, or be set at any moment.
    const offset = Date.parse(sale.now) - performance.now();
    this.#clockOffsets = [offset, ...this.#clockOffsets].slice(0, CLOCK_SAMPLES);
    this.#sale = sale;
    this.#readAt = performance.now();
    this.#witness.note(sale);
    this.#news.dispatchEvent(new Event("news"));
    return sale;
  }

  /**
   * Yields the sale now, and then every few seconds; less often if it is far off, over, or out of sight.
   * @param {Options} [options]
   * @returns {AsyncGenerator<Sale, never>}
   */
  async *watch(options = {}) {
    while (true) {
      const sale = await this.read(options);
      yield sale;
      // A phone's timers stop while it sleeps, so read the server's clock again when the tab comes back.
      await sleep(this.#refreshMs(sale) * (1 + Math.random()), options.signal, document, "visibilitychange");
    }
  }

  /**
   * Buys once, however many requests that takes. The order may still be `queued`: `follow` it.
   * The key is kept until there is an order, even across reloads, and buying the same again reuses it.
   * With `wait`, a purchase that finds too few units joins the line, as an order that is `waiting`. In a
   * draw, `wait` is the default.
   * A cart gets all its lines or none. If it would not cost `expectedAmount`, which by default follows from
   * the prices of the last `read`, the purchase is refused with "price_changed".
   * @param {Wish} wish
   * @param {Options} [options]
   * @returns {Promise<Order>}
   */
  async buy(wish, options = {}) {
    const { wait, expectedAmount = this.#amountOf(wish) } = wish;
    const needsToken = this.#sale?.entry === "token";
    /** @type {Purchase} */
    const fresh = { ...goodsOf(wish), key: randomKey(), needsToken, resumeUntil: 0 };
    let purchase = this.#purchases.find(fresh) ?? fresh;
    const terms = { resumeUntil: Date.now() + this.#patienceMs, wait, expectedAmount };
    this.#purchases.save(purchase, terms);

    const attempt = async (/** @type {AbortSignal} */ signal) => {
      const order = await this.#purchase(purchase, signal);
      if (purchase === fresh || order.holds_units || order.status === "waiting") return order;
      // An earlier call made this order but lost the answer, and the order has lapsed since. Buy again.
      this.#purchases.forget(purchase);
      this.#purchases.save((purchase = fresh), terms);
      return this.#purchase(purchase, signal);
    };
    try {
      const order = await this.#persist(options, attempt);
      this.#purchases.forget(purchase);
      return order;
    } catch (error) {
      // Keep the key even after a refusal: an earlier request whose answer was lost may still take effect.
      this.#purchases.save(purchase, { resumeUntil: 0 });
      throw error;
    }
  }

  /**
   * The purchases that a reload has just cut short. Pass each to `buy`.
   * @returns {Wish[]}
   */
  interrupted() {
    return this.#purchases
      .all()
      .filter((purchase) => purchase.resumeUntil > Date.now())
      .map(({ wait, expectedAmount, ...rest }) => ({ ...goodsOf(rest), wait, expectedAmount }));
  }

  /**
   * The buyer's orders in this sale, oldest first.
   * @param {Options} [options]
   * @returns {Promise<Order[]>}
   */
  async orders(options = {}) {
    return (await this.#persist(options, (signal) => this.#asBuyer("/orders", {}, signal))).orders;
  }

  /**
   * Yields the order each time that it changes, until it is not queued, waiting or unpaid.
   * A waiting order follows the public sale, and shares the reads of a running `watch`.
   * @param {Order} order
   * @param {Options} [options]
   * @returns {AsyncGenerator<Order, void>}
   */
  async *follow(order, options = {}) {
    while (["queued", "waiting", "pending_payment"].includes(order.status)) {
      const isInLine = order.status === "waiting";
      const latest = await (isInLine ? this.#waitInLine(order, options) : this.#poll(order, true, options));
      if (latest.version > order.version) yield (order = latest);
      else await sleep(1_000 * (1 + Math.random()), options.signal);
    }
  }

  /**
   * Asks for an unpaid order to be cancelled, or for a waiting one to leave the line for good. `follow` tells
   * when that is done.
   * @param {Order} order
   * @param {Options} [options]
   */
  async cancel(order, options = {}) {
    await this.#persist(options, (signal) =>
      this.#asBuyer(`/orders/${order.id}/cancel`, { method: "POST" }, signal),
    );
    this.#cancelled.add(order.id);
    this.#news.dispatchEvent(new Event("news"));
  }

  /**
   * Runs `verifyDraw` on the list that the shop published, and on this buyer's orders. It also checks that
   * the draw has kept the values that this browser saw earlier. `sawCommitment` says whether the browser saw
   * the commitment before the close: if not, the shop could have chosen the secret afterwards.
   * @param {string} listUrl
   * @param {Options & CheckOptions} [options]
   * @returns {Promise<{draw: Draw, entries: Entry[], sawCommitment: boolean}>} `entries` are this buyer's.
   */
  async checkDraw(listUrl, options = {}) {
    const sale = await this.read(options);
    const draw = drawnOf(sale);
    const sawCommitment = this.#witness.confirm(draw);
    const orders = this.#buyer ? await this.orders(options) : [];
    const list = await download(listUrl, options.signal);
    return { draw, entries: await verifyDraw(sale, list, orders, options), sawCommitment };
  }

  /**
   * What a wish costs at the prices of the last `read`, or null if one of them is unknown.
   * @param {Wish} wish
   */
  #amountOf(wish) {
    let amount = 0;
    for (const [sku, quantity] of unitsOf(wish))
      amount += quantity * (this.#sale?.items.find((item) => item.sku === sku)?.price ?? NaN);
    return Number.isSafeInteger(amount) ? amount : null;
  }

  /**
   * How long a page may go without reading the sale, before jitter.
   * @param {Sale} sale
   */
  #refreshMs(sale) {
    if (sale.state === "ended" || this.opensAt(sale) - this.now() > 60_000) return REFRESH_MS.far;
    if (!document.hidden) return REFRESH_MS.near;
    return this.#waitingOrders > 0 ? slackMs(sale) : REFRESH_MS.far;
  }

  /**
   * Returns a waiting order's next version. A line may have a million pages, so each asks for its own order
   * only while the public sale gives it a reason to.
   * @param {Order} order
   * @param {Options} options
   * @returns {Promise<Order>}
   */
  async #waitInLine(order, options) {
    const stagger = 2.5 + Math.random(); // Slower than `watch`, so that only one of them reads the sale.
    const staleAt = (/** @type {Sale} */ sale) => this.#readAt + this.#refreshMs(sale) * stagger;
    let [reason, askAt, pauseMs, hasWaited] = ["", Infinity, 0, false];
    this.#waitingOrders++;
    try {
      while (true) {
        let sale = this.#sale;
        if (!sale || performance.now() >= staleAt(sale)) sale = await this.read(options);

        const latestReason = this.#reasonToAsk(order, sale);
        if (latestReason !== reason) {
          reason = latestReason;
          // A draw and the sale's end concern the whole line at once, but one who joins later comes alone.
          const isCrowd = reason === "ended" || (reason === "unplaced" && (hasWaited || !!order.ticket));
          pauseMs = isCrowd ? spreadMs(sale) : 1_000;
          const isUrgent = reason === "near" || reason === "passed";
          askAt = reason === "" ? Infinity : performance.now() + (isUrgent ? 0 : Math.random() * pauseMs);
        }
        hasWaited ||= reason === "";

        if (performance.now() >= askAt) {
          const latest = await this.#poll(order, reason === "near", options);
          if (latest.version > order.version) return latest;
          askAt = performance.now() + Math.min(pauseMs, slackMs(sale)) * (1 + Math.random());
          if (reason !== "near") pauseMs *= 2;
          continue; // The sale may have been read meanwhile.
        }
        await sleep(Math.min(askAt, staleAt(sale)) - performance.now(), options.signal, this.#news, "news");
      }
    } finally {
      this.#waitingOrders--;
    }
  }

  /**
   * Why a waiting order may have changed, or "". An order that did not fit the free units is passed by
   * `serving`, and the public sale does not show when it is served after all. So "passed" lasts.
   * @param {Order} order
   * @param {Sale} sale
   * @returns {"near" | "ended" | "unplaced" | "passed" | ""}
   */
  #reasonToAsk({ id, sku, place }, sale) {
    const serving = sale.items.find((item) => item.sku === sku)?.serving ?? 0;
    if (this.#cancelled.has(id) || (place && Math.abs(place - serving) <= NEAR_PLACES)) return "near";
    if (this.stateOf(sale) === "ended") return "ended";
    if (!place) return !sale.draw || sale.draw.state === "drawn" ? "unplaced" : "";
    return serving > place ? "passed" : "";
  }

  /**
   * @param {Order} order
   * @param {boolean} isLong Whether the gateway should hold the request until the order changes.
   * @param {Options} options
   * @returns {Promise<Order>}
   */
  async #poll({ id, version }, isLong, options) {
    const most = Math.min(LONG_POLL_SECONDS, Math.floor(this.#patienceMs / 2_000));
    const seconds = isLong && this.#longPolls < MAX_LONG_POLLS ? most : 0;
    const path = `/orders/${id}?wait=${seconds}&after_version=${version}`;
    if (seconds > 0) this.#longPolls++;
    try {
      return await this.#persist(options, (signal) =>
        this.#asBuyer(path, { holdMs: seconds * 1_000 }, signal),
      );
    } finally {
      if (seconds > 0) this.#longPolls--;
    }
  }

  /**
   * A purchase token takes the key's place, so it is kept like one. It is replaced only when the gateway
   * refuses it, which the gateway never does to a token that has bought.
   * @param {Purchase} purchase
   * @param {AbortSignal} signal
   */
  async #purchase(purchase, signal) {
    if (purchase.needsToken && !purchase.token) {
      const { token } = await this.#asBuyer("/tokens", { method: "POST" }, signal);
      this.#purchases.save(purchase, { token });
    }
    const { wait, expectedAmount, key, token } = purchase;
    const body = { ...goodsOf(purchase), wait, expected_amount: expectedAmount ?? undefined };
    /** @type {Record<string, string>} */
    const headers = token ? { "Purchase-Token": token } : { "Idempotency-Key": key };
    try {
      return await this.#asBuyer("/orders", { method: "POST", headers, body, holdMs: TURN_MS }, signal);
    } catch (error) {
      if (wantsNewToken(error)) this.#purchases.save(purchase, { needsToken: true, token: undefined });
      throw error;
    }
  }

  /**
   * @param {string} path
   * @param {Request} request
   * @param {AbortSignal} signal
   */
  async #asBuyer(path, request, signal) {
    const buyer = this.#buyer;
    if (!buyer) throw new SeckillError(401, { code: "unauthorized", detail: "nobody is signed in" });
    const ask = () =>
      send(
        this.#url + path,
        { ...request, headers: { ...request.headers, Authorization: `Bearer ${buyer.token}` } },
        signal,
      );
    try {
      return await ask();
    } catch (error) {
      if (!(error instanceof SeckillError) || error.status !== 401) throw error;
      const token = await within(ANSWER_MS, signal, this.#renewToken);
      if (!token) throw error;
      buyer.token = token;
      return ask();
    }
  }

  /**
   * Tries until there is an answer that another try would not change, or until patience is spent.
   * @param {Options} options
   * @param {(signal: AbortSignal) => Promise<any>} attempt
   */
  async #persist({ signal, onRetry }, attempt) {
    const deadline = performance.now() + this.#patienceMs;
    for (let backoffMs = BACKOFF_MS.first; ; backoffMs = Math.min(backoffMs * 2, BACKOFF_MS.most)) {
      try {
        return await within(deadline - performance.now(), signal, attempt);
      } catch (error) {
        if (!(error instanceof SeckillError) || !(error.isTemporary || wantsNewToken(error))) throw error;
        // Without jitter, a crowd that was turned away together would come back together.
        const delayMs = error.retryAfterMs + Math.random() * backoffMs;
        if (performance.now() + delayMs >= deadline) throw error;
        onRetry?.(error, delayMs);
        await sleep(delayMs, signal);
      }
    }
  }
}

/**
 * A copy of what a wish is for, so that a retry sends the same whatever the page does to its cart meanwhile.
 * @param {Wish} wish
 * @returns {Wish}
 */
function goodsOf({ sku, quantity = 1, lines }) {
  return lines ? { lines: lines.map(({ sku, quantity = 1 }) => ({ sku, quantity })) } : { sku, quantity };
}

/**
 * A wish's units by SKU. As for the gateway, the order of the lines does not count, and equal SKUs add up.
 * @param {Wish} wish
 */
function unitsOf(wish) {
  /** @type {Map<string, number>} */
  const units = new Map();
  for (const { sku, quantity = 1 } of wish.lines ?? [wish])
    units.set(String(sku), (units.get(String(sku)) ?? 0) + quantity);
  return units;
}

/** The purchases that have no order yet. Where a browser forbids storage, they last as long as the page. */
class Purchases {
  #name;
  /** @type {Purchase[]} */
  #list = [];

  /** @param {string} name */
  constructor(name) {
    this.#name = name;
    try {
      this.#list = [...JSON.parse(sessionStorage.getItem(name) ?? "[]")];
    } catch {}
  }

  all() {
    return this.#list;
  }

  /** @param {Wish} wish */
  find(wish) {
    const wanted = unitsOf(wish);
    return this.#list.find((purchase) => {
      const units = [...unitsOf(purchase)];
      return units.length === wanted.size && units.every(([sku, quantity]) => wanted.get(sku) === quantity);
    });
  }

  /**
   * @param {Purchase} purchase
   * @param {Partial<Purchase>} changes
   */
  save(purchase, changes) {
    Object.assign(purchase, changes);
    this.#store(this.find(purchase) ? this.#list : [...this.#list, purchase]);
  }

  /** @param {Purchase} purchase */
  forget(purchase) {
    this.#store(this.#list.filter((other) => other !== purchase));
  }

  /** @param {Purchase[]} list */
  #store(list) {
    this.#list = list;
    try {
      sessionStorage.setItem(this.#name, JSON.stringify(list));
    } catch {}
  }
}

/** Remembers what a draw published at each step. Where a browser forbids storage, it lasts with the page. */
class Witness {
  #name;
  /** @type {Record<string, string | null>} */
  #seen = {};

  /** @param {string} name */
  constructor(name) {
    this.#name = name;
    try {
      this.#seen = { ...JSON.parse(localStorage.getItem(name) ?? "{}") };
    } catch {}
  }

  /** @param {Sale} sale */
  note({ draw, items }) {
    // Until somebody has entered, the shop may change the draw, which gives it a new commitment.
    if (!draw || !(draw.entries || items.some((item) => item.waiting > 0))) return;
    const before = JSON.stringify(this.#seen);
    this.#seen.firstState ??= draw.state;
    for (const [name, value] of Witness.#valuesOf(draw)) this.#seen[name] ??= value;
    try {
      const after = JSON.stringify(this.#seen);
      if (after !== before) localStorage.setItem(this.#name, after);
    } catch {}
  }

  /**
   * Throws if a value has changed. Returns whether the draw was first seen before its close.
   * @param {Draw} draw
   */
  confirm(draw) {
    for (const [name, value] of Witness.#valuesOf(draw))
      demand(
        (this.#seen[name] ?? value) === value,
        `the ${name} is not the one that this browser saw earlier`,
      );
    return this.#seen.firstState === "open";
  }

  /** @param {Draw} draw */
  static #valuesOf({ commitment, beacon, entries_hash, beacon_value }) {
    return Object.entries({ commitment, beacon: beacon ?? "", entries_hash, beacon_value });
  }
}

/**
 * Checks a draw as deploy/verify-draw does, and that each of `orders` that has a ticket is in the list, at
 * the place that it was given. Returns the entries with those tickets, or throws a DrawError.
 *
 * A place is found by counting the entries that rank before it, so the list is never sorted or held as text,
 * and the page stays usable meanwhile.
 * @param {Sale} sale
 * @param {Uint8Array} list The published list's bytes.
 * @param {Order[]} [orders]
 * @param {CheckOptions} [options]
 * @returns {Promise<Entry[]>}
 */
export async function verifyDraw(sale, list, orders = [], options = {}) {
  const { signal, onProgress } = options;
  const draw = drawnOf(sale);
  if (!crypto.subtle) throw new DrawError("unsupported", "a browser checks a draw only on an https page");
  const secret = draw.secret ?? "";
  demand(hex(await sha256(secret)) === draw.commitment, "the secret does not match the commitment");
  demand(draw.beacon || !draw.beacon_value, "the draw has a beacon value, but names no beacon");
  demand(draw.beacon_value || !draw.beacon, "the draw names a beacon, but has no beacon value");
  const isSameList = hex(await sha256(list)) === draw.entries_hash;

  const entered = orders.filter((order) => order.ticket);
  const tickets = new Set(entered.map((order) => order.ticket));
  /** @type {{line: string, number: number}[]} */
  const own = [];
  let [count, previous, flaw] = [0, "", ""];
  const firstShare = entered.length > 0 ? 0.1 : 1; // Ranking takes about nine tenths of the time.
  for await (const lines of linesOf(list, signal, (done) => onProgress?.(done * firstShare))) {
    for (const line of lines) {
      count++;
      if (!ENTRY.test(line)) flaw ||= `line ${count} of the list is not TIER TICKET QUANTITY SKU`;
      if (isBefore(line, previous)) flaw ||= `the list is not sorted at line ${count}`;
      if (tickets.has(line.slice(2, 34))) own.push({ line, number: count });
      previous = line;
    }
  }
  demand(count === draw.entries, `the list has ${count} entries, not ${draw.entries}`);
  demand(isSameList, "the list does not match the draw's entries_hash");
  demand(flaw === "", flaw);
  demand(count === 0 || list.at(-1) === 10, `line ${count} of the list is not TIER TICKET QUANTITY SKU`);

  const seed = await sha256(`${sale.id}\n${draw.entries_hash}\n${secret}\n${draw.beacon_value ?? ""}\n`);
  const onRanked = (/** @type {number} */ done) => onProgress?.(firstShare + done * (1 - firstShare));
  const entries = own.length > 0 ? await rank(own, linesOf(list, signal, onRanked), seed) : [];
  for (const { ticket, tier, quantity, sku, place } of entered) {
    const places = entries
      .filter((entry) => entry.ticket === ticket && entry.tier === tier)
      .filter((entry) => entry.quantity === quantity && entry.sku === sku)
      .map((entry) => entry.place);
    demand(places.length > 0, `the entry of ticket ${ticket} for ${sku} is not in the list`);
    demand(!place || places.includes(place), `the draw gives place ${places[0]}, but the order has ${place}`);
  }
  return entries;
}

/**
 * Compares by UTF-8 bytes, which is by code points. `<` compares UTF-16 units, and puts an emoji too early.
 * @param {string} a
 * @param {string} b
 */
function isBefore(a, b) {
  let at = 0;
  while (at < a.length && a[at] === b[at]) at++;
  return (a.codePointAt(at) ?? -1) < (b.codePointAt(at) ?? -1);
}

/**
 * Gives some of a list's lines their places: by tier, then by the ticket's HMAC, then by the line.
 * @param {{line: string, number: number}[]} own With their line numbers, from 1.
 * @param {AsyncIterable<string[]>} batches The whole list.
 * @param {ArrayBuffer} seed
 * @returns {Promise<Entry[]>}
 */
async function rank(own, batches, seed) {
  const key = await crypto.subtle.importKey("raw", seed, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const encoder = new TextEncoder();
  const skuOf = (/** @type {string} */ line) => line.slice(line.indexOf(" ", 35) + 1);
  const score = async (/** @type {{line: string, number: number}} */ { line, number }) => {
    const hmac = new Uint8Array(await crypto.subtle.sign("HMAC", key, encoder.encode(line.slice(2, 34))));
    return { line, number, hmac, tier: Number(line[0]), sku: skuOf(line), place: 1 };
  };
  const ranked = await Promise.all(own.map(score));
  const skus = new Set(ranked.map((entry) => entry.sku));

  let count = 0;
  for await (const lines of batches) {
    const rivals = lines
      .map((line) => ({ line, number: ++count }))
      .filter(({ line }) => skus.has(skuOf(line)));
    for (const rival of await Promise.all(rivals.map(score))) {
      for (const entry of ranked) {
        if (rival.sku !== entry.sku) continue;
        const at = rival.hmac.findIndex((byte, i) => byte !== entry.hmac[i]);
        const byHmac = at < 0 ? 0 : rival.hmac[at] - entry.hmac[at];
        // The list is sorted, so a line's number stands for its text, and also tells equal lines apart.
        if ((rival.tier - entry.tier || byHmac || rival.number - entry.number) < 0) entry.place++;
      }
    }
  }
  return ranked.map(({ line, place, tier, sku }) => {
    const [, ticket, quantity] = line.split(" ");
    return { place, tier, ticket, quantity: Number(quantity), sku };
  });
}

/**
 * Yields a list's lines in batches, and lets the page run between them.
 * @param {Uint8Array} list
 * @param {AbortSignal | undefined} signal
 * @param {(fraction: number) => void} onProgress
 */
async function* linesOf(list, signal, onProgress) {
  for (let start = 0, end = 0; start < list.length; start = end) {
    end = list.indexOf(10, start + CHECK_BYTES) + 1 || list.length;
    yield decode(list.subarray(start, end)).replace(/\n$/, "").split("\n");
    onProgress(end / list.length);
    // A message, unlike a timer, is not delayed in a background tab.
    const { port1, port2 } = new MessageChannel();
    await new Promise((resume) => ((port1.onmessage = resume), port2.postMessage(null)));
    port1.close();
    if (signal?.aborted) throw signal.reason;
  }
}

/** @param {Uint8Array} bytes */
function decode(bytes) {
  try {
    return new TextDecoder("utf-8", { ignoreBOM: true, fatal: true }).decode(bytes);
  } catch {
    throw new DrawError("failed", "the list is not UTF-8");
  }
}

/** @param {Sale} sale */
function drawnOf({ draw }) {
  if (draw?.state === "drawn") return draw;
  throw new DrawError(
    "not_drawn",
    draw ? `the draw is not drawn yet: it is ${draw.state}` : "this sale has no draw",
  );
}

/**
 * @param {unknown} condition
 * @param {string} otherwise
 */
function demand(condition, otherwise) {
  if (!condition) throw new DrawError("failed", otherwise);
}

/** @param {string | Uint8Array} data */
function sha256(data) {
  return crypto.subtle.digest("SHA-256", typeof data === "string" ? new TextEncoder().encode(data) : data);
}

/** @param {ArrayBuffer} bytes */
function hex(bytes) {
  return Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * A draw's list can have hundreds of megabytes, so only the caller's signal limits how long it may take.
 * @param {string} url
 * @param {AbortSignal} [signal]
 */
async function download(url, signal) {
  try {
    const response = await fetch(url, { signal });
    if (response.ok) return new Uint8Array(await response.arrayBuffer());
    const detail = `the draw's list was answered with ${response.status}`;
    throw new SeckillError(response.status, { code: "unexpected", detail });
  } catch (error) {
    if (signal?.aborted) throw signal.reason;
    if (error instanceof SeckillError) throw error;
    throw new SeckillError(0, { code: "network", detail: String(error) });
  }
}

/**
 * How seldom a waiting buyer's page may look. With jitter, that costs at most a tenth of the time to pay.
 * @param {Sale} sale
 */
function slackMs(sale) {
  return Math.max(REFRESH_MS.near, Math.min(REFRESH_MS.far, (sale.payment_seconds * 1_000) / 20));
}

/**
 * Over how long a whole line asks for its orders. A winner loses at most a quarter of the time to pay.
 * @param {Sale} sale
 */
function spreadMs(sale) {
  const waiting = sale.items.reduce((sum, item) => sum + item.waiting, 0);
  const crowd = Math.max(waiting, sale.draw?.entries ?? 0);
  return 1_000 * Math.max(1, Math.min(crowd / CROWD_PER_SECOND, sale.payment_seconds / 4));
}

/**
 * One request. Resolves to the answer's JSON.
 * @param {string} url
 * @param {Request} request
 * @param {AbortSignal} outerSignal
 */
function send(url, { method, headers, body, holdMs = 0 }, outerSignal) {
  return within(holdMs + ANSWER_MS, outerSignal, async (signal) => {
    const response = await fetch(url, { method, headers, body: body && JSON.stringify(body), signal });
    if (response.ok) return response.json();
    const { status } = response;
    const problem = await response.json().catch(() => null); // A proxy's page is not JSON.
    const retryAfterMs = Math.max(0, Number(response.headers.get("Retry-After")) * 1_000 || 0);
    const stranger = { code: "unexpected", detail: `something other than Seckill answered ${status}` };
    throw new SeckillError(status, problem?.code ? problem : stranger, retryAfterMs);
  });
}

/**
 * Runs `work` for at most `ms`. Fails with the reason of `signal`, or else with a SeckillError.
 * @template T
 * @param {number} ms
 * @param {AbortSignal | undefined} signal
 * @param {(signal: AbortSignal) => Promise<T>} work
 * @returns {Promise<T>}
 */
async function within(ms, signal, work) {
  if (signal?.aborted) throw signal.reason;
  const controller = new AbortController();
  const abort = () => controller.abort();
  const timer = setTimeout(abort, ms);
  signal?.addEventListener("abort", abort);
  /** @type {Promise<never>} */
  const aborted = new Promise(
    (_, reject) => (controller.signal.onabort = () => reject("no answer came in time")),
  );
  try {
    return await Promise.race([aborted, work(controller.signal)]);
  } catch (error) {
    if (signal?.aborted) throw signal.reason;
    throw error instanceof SeckillError
      ? error
      : new SeckillError(0, { code: "network", detail: String(error) });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

/**
 * @param {number} ms
 * @param {AbortSignal} [signal]
 * @param {EventTarget} [waker]
 * @param {string} [wakingEvent] An event of `waker` that ends the pause early.
 */
async function sleep(ms, signal, waker, wakingEvent = "") {
  const over = new AbortController();
  await new Promise((wake) => {
    const timer = setTimeout(wake, signal?.aborted ? 0 : ms);
    over.signal.onabort = () => clearTimeout(timer);
    signal?.addEventListener("abort", wake, { signal: over.signal });
    waker?.addEventListener(wakingEvent, wake, { signal: over.signal });
  });
  over.abort();
  if (signal?.aborted) throw signal.reason;
}

/** @param {unknown} error */
function wantsNewToken(error) {
  return error instanceof SeckillError && (error.code === "token_required" || error.code === "token_invalid");
}

/** A random key. crypto.randomUUID is not available to a page served over plain http. */
function randomKey() {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("-");
}
