// The API counts in a currency's minor unit, and people in its major one. The point is moved in text, never
// by arithmetic, which would round.

// ISO 4217's currencies that do not have two decimals. Browsers' own tables follow everyday use, which
// differs for IDR, HUF, IQD and others, and they change between releases.
const CURRENCIES_BY_DECIMALS = {
  0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
  3: "BHD IQD JOD KWD LYD OMR TND",
  4: "CLF UYW",
};

/** @param {string} currency */
export function decimalsOf(currency) {
  const found = Object.entries(CURRENCIES_BY_DECIMALS).find(([, codes]) =>
    codes.split(" ").includes(currency),
  );
  return found ? Number(found[0]) : 2;
}

/**
 * @param {number} minor
 * @param {string} currency
 */
export function toMajor(minor, currency) {
  const decimals = decimalsOf(currency);
  const digits = String(Math.abs(minor)).padStart(decimals + 1, "0");
  const major = decimals ? `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}` : digits;
  return minor < 0 ? `-${major}` : major;
}

/**
 * @param {string} major Digits, perhaps with a point.
 * @param {string} currency
 */
export function toMinor(major, currency) {
  const decimals = decimalsOf(currency);
  const [whole, fraction = ""] = major.split(".");
  if (fraction.length > decimals) {
    throw new RangeError(`can have ${decimals ? `at most ${decimals}` : "no"} decimals in ${currency}`);
  }
  const minor = Number(whole + fraction.padEnd(decimals, "0"));
  if (!Number.isSafeInteger(minor)) {
    throw new RangeError(`can be at most ${toMajor(Number.MAX_SAFE_INTEGER, currency)}`);
  }
  return minor;
}

/**
 * @param {number} minor
 * @param {string} currency
 */
export function money(minor, currency) {
  const decimals = decimalsOf(currency);
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  const format = new Intl.NumberFormat(undefined, { style: "currency", currency, ...digits });
  return format.format(/** @type {any} */ (toMajor(minor, currency))); // A string is formatted exactly.
}
