// A form as a tree of parts that has the shape of its JSON. Reading names each control after its place in
// that JSON, as in items[2].price, which is how the API's errors name it too.

import { button, detail, el } from "./dom.js";

/**
 * @typedef {{element: HTMLElement, read: (path: string) => any}} Part
 * @typedef {Part & {control: HTMLInputElement | HTMLSelectElement}} Field
 */

let fieldCount = 0;

/**
 * @param {string} label
 * @param {HTMLInputElement | HTMLSelectElement} control
 * @param {string | undefined} hint
 * @param {() => unknown} value May throw a RangeError.
 * @returns {Field}
 */
function field(label, control, hint, value) {
  control.id = `field-${++fieldCount}`;
  control.setAttribute("aria-describedby", `${control.id}-notes`);
  const notes = el("div", { id: `${control.id}-notes` }, hint ? el("p", { className: "hint" }, hint) : null);
  const element = el(
    "div",
    { className: "field" },
    el("label", { htmlFor: control.id }, label),
    control,
    notes,
  );
  function absolve() {
    control.removeAttribute("aria-invalid");
    notes.querySelector(".error")?.remove();
  }
  control.addEventListener("input", absolve);
  return {
    element,
    control,
    read(path) {
      control.name = path;
      absolve();
      try {
        return value();
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
        blame(control, error.message);
      }
    },
  };
}

/**
 * @param {HTMLInputElement | HTMLSelectElement} control
 * @param {string} complaint The rest of a sentence that begins with the field's label.
 */
export function blame(control, complaint) {
  const message = detail(`${control.labels?.[0].textContent} ${complaint}.`);
  control.setAttribute("aria-invalid", "true");
  control.nextElementSibling?.prepend(el("p", { className: "error" }, ...message));
}

/**
 * Focuses the first field that has an error. Returns false if there is none.
 * @param {HTMLElement} root
 */
export function focusFault(root) {
  const control = /** @type {HTMLElement | null} */ (root.querySelector(":not([hidden]) > [aria-invalid]"));
  control?.focus({ preventScroll: true });
  control?.scrollIntoView({ block: "center" });
  return control !== null;
}

/**
 * @param {string} label
 * @param {import("./kinds.js").Kind} kind
 * @param {unknown} value
 * @param {{hint?: string, blank?: string, context?: () => string}} options `blank` says what no value means,
 *   and makes the field optional. `context` is whatever else the meaning of its text depends on.
 */
export function input(label, kind, value, { hint, blank, context } = {}) {
  const control = el("input", { autocomplete: "off", ...kind.input, placeholder: blank ?? "" });
  control.ariaRequired = String(blank === undefined);
  control.dataset.unit = kind.unit ?? "";
  control.value = value == null ? "" : (kind.show ?? String)(value);
  const shown = { text: control.value, context: context?.() };
  return field(label, control, hint, () => {
    if (control.validity.badInput) throw new RangeError("is incomplete");
    // An untouched field returns its original value, which may be more exact than the text shown.
    if (value != null && control.value === shown.text && context?.() === shown.context) return value;
    if (control.value.trim()) return kind.parse(control.value.trim());
    if (blank === undefined) throw new RangeError("is required");
    return null;
  });
}

/**
 * @param {string} label
 * @param {Record<string, string>} choices The words for each value.
 * @param {string} value
 * @param {string} [hint]
 */
export function select(label, choices, value, hint) {
  const options = Object.entries(choices).map(
    ([choice, text]) => new Option(text, choice, false, choice === value),
  );
  const control = el("select", {}, ...options);
  return field(label, control, hint, () => control.value);
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {string} [hint]
 */
export function checkbox(label, checked, hint) {
  const control = el("input", { type: "checkbox", checked });
  const made = field(label, control, hint, () => control.checked);
  made.element.classList.add("check");
  return made;
}

/**
 * The parts' values over `original`, whose other members are kept. A part that is hidden is left out.
 * @param {Record<string, Part>} parts
 * @param {object} original
 */
export function readObject(parts, original, path = "") {
  const members = Object.entries(parts).map(([name, part]) => [
    name,
    part.element.hidden ? undefined : part.read(path ? `${path}.${name}` : name),
  ]);
  return { ...original, ...Object.fromEntries(members) };
}

/** @param {Part[]} parts */
export const grid = (...parts) => el("div", { className: "fields" }, ...parts.map((part) => part.element));

/**
 * An object that is null, and whose fields are hidden, unless another field calls for it.
 * @param {Field} decider
 * @param {() => boolean} isWanted
 * @param {object | null} value
 * @param {Record<string, Part>} parts
 * @returns {Part}
 */
export function dependent(decider, isWanted, value, parts) {
  const fields = grid(...Object.values(parts));
  fields.hidden = !isWanted();
  decider.control.addEventListener("input", () => (fields.hidden = !isWanted()));
  return {
    element: el("div", { className: "dependent" }, fields),
    read(path) {
      if (!fields.hidden) return readObject(parts, value ?? {}, path);
      for (const control of fields.querySelectorAll("input")) control.removeAttribute("aria-invalid");
      return null;
    },
  };
}

/**
 * An object that is null unless its box is ticked.
 * @param {string} label
 * @param {object | null} value
 * @param {Record<string, Part>} parts
 * @returns {Part}
 */
export function optional(label, value, parts) {
  const toggle = checkbox(label, value !== null);
  const { element, read } = dependent(toggle, () => toggle.control.matches(":checked"), value, parts);
  return { element: el("div", { className: "stack" }, toggle.element, element), read };
}

/**
 * An array of objects, whose rows can be added and removed.
 * @template {object} Row
 * @param {Row[]} values
 * @param {{noun: string, most: number, fresh: Row, partsOf: (value: Row) => Record<string, Part>}} options
 * @returns {Part}
 */
export function list(values, { noun, most, fresh, partsOf }) {
  /** @type {Map<HTMLFieldSetElement, Part["read"]>} */
  const rows = new Map();
  const add = button(`Add ${noun.toLowerCase()}`, () =>
    changed(addRow(fresh).querySelector("input, select")),
  );
  const element = el("div", { className: "rows" }, add);

  /** @param {Row} value */
  function addRow(value) {
    const parts = partsOf(value);
    const row = el(
      "fieldset",
      {},
      el("legend"),
      button("Remove", remove, "quiet"),
      grid(...Object.values(parts)),
    );
    function remove() {
      rows.delete(row);
      row.remove();
      changed(add);
    }
    rows.set(row, (path) => readObject(parts, value, path));
    add.before(row);
    return row;
  }

  function renumber() {
    [...rows.keys()].forEach((row, index) => (row.children[0].textContent = `${noun} ${index + 1}`));
    add.disabled = rows.size >= most;
  }

  /** @param {HTMLElement | null} focus */
  function changed(focus) {
    renumber();
    focus?.focus();
    element.dispatchEvent(new Event("input", { bubbles: true }));
  }

  values.forEach(addRow);
  renumber();
  return { element, read: (path) => [...rows.values()].map((read, index) => read(`${path}[${index}]`)) };
}
