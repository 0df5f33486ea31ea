// What the page's views share. All text goes in by `write`, so a name is never taken for markup.

/** @typedef {import("./seckill.js").Item} Item */

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 */
export function find(selector, root = document) {
  return /** @type {HTMLElement} */ (root.querySelector(selector));
}

/**
 * Sets the text only if it differs, so that a selection stays and a screen reader does not repeat it.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * The second half of a double click is ignored: by then the first may have bought, and moved the buttons.
 * @param {HTMLElement} button
 * @param {boolean} isEnabled
 * @param {() => void} action
 */
export function arm(button, isEnabled, action) {
  button.toggleAttribute("disabled", !isEnabled);
  button.onclick = (event) => event.detail <= 1 && action();
}

/**
 * Gives `parent` a card for each key. Cards are kept, so that a button is not replaced under a finger.
 * @param {HTMLElement} parent
 * @param {string} template
 * @param {string[]} keys
 */
export function cardsFor(parent, template, keys) {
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
export function drawPicture(card, item) {
  const image = find("img", card);
  const source = item?.image_url ?? "logo.svg";
  if (image.getAttribute("src") !== source) image.setAttribute("src", source);
}
