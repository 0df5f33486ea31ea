// What a visitor has chosen, in a sale whose orders may have several lines. It holds no units.

/** Stands for the cart among SKUs, none of which is empty. */
export const CART = "";

/** Outlasts a reload, and so signing in. Where a browser forbids storage, it lasts as long as the page. */
export class Cart {
  #name;
  /** @type {Map<string, number>} */
  #quantities = new Map();

  /** @param {string} sale */
  constructor(sale) {
    this.#name = `example-shop:cart:${sale}`;
    try {
      this.#quantities = new Map(JSON.parse(sessionStorage.getItem(this.#name) ?? "[]"));
    } catch {}
  }

  lines() {
    return [...this.#quantities].map(([sku, quantity]) => ({ sku, quantity }));
  }

  /** @param {string} sku */
  quantityOf(sku) {
    return this.#quantities.get(sku) ?? 0;
  }

  /**
   * @param {string} sku
   * @param {number} units Negative to take some out.
   */
  add(sku, units) {
    const quantity = this.quantityOf(sku) + units;
    if (quantity > 0) this.#quantities.set(sku, quantity);
    else this.#quantities.delete(sku);
    this.#store();
  }

  clear() {
    this.#quantities.clear();
    this.#store();
  }

  #store() {
    try {
      sessionStorage.setItem(this.#name, JSON.stringify([...this.#quantities]));
    } catch {}
  }
}
