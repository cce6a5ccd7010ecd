// Format values as `formatting.py` does. A test compares the two.
const UNKNOWN = "n/a";
const SCALES = {
  milliseconds: [[DAY_MS, " days"], [3_600_000, " h"], [60_000, " min"], [1000, " s"], " ms"],
  bytes: [[1e9, " GB"], [1e6, " MB"], [1e3, " kB"], " B"],
  tokens: [[1e9, "B"], [1e6, "M"], [1e3, "k"], ""],
};
const UNPRINTABLE = /[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

function formatRounded(value, decimalPlaces = 0) {
  return value.toFixed(decimalPlaces).replace(/^-?\d+/, (digits) => digits.replace(/\B(?=(\d{3})+$)/g, ","));
}

function formatValue(value, unit) {
  const [size, days] = [Math.abs(value), value / DAY_MS];
  if (unit === "usd") return "$" + formatRounded(value, size >= 0.01 || size < 0.00005 ? 2 : 4);
  if (unit === "ratio") return value > 0 && value < 0.0005 ? "<0.1%" : formatRounded(value * 100, 1) + "%";
  if (unit === "milliseconds" && days >= 10) return formatRounded(days) + " days";
  if (unit === "milliseconds" && days.toFixed(1) === "1.0") return "1 day";
  if (!Object.hasOwn(SCALES, unit))
    return formatRounded(value, Number.isInteger(value) ? 0 : 1) + (unit === "minutes" ? " min" : "");
  const [scale, suffix] = SCALES[unit].slice(0, -1).find(([scale]) => size >= scale * 0.9995) ?? [];
  if (!scale) return formatRounded(value) + SCALES[unit].at(-1);
  return formatRounded(value / scale, size < 10 * scale && scale >= 1e6 && unit === "tokens" ? 2 : 1) + suffix;
}

const isUnknown = (figure) => figure.value === null || (figure.is_lower_bound && figure.value === 0);

function formatFigure(figure) {
  return isUnknown(figure) ? UNKNOWN : (figure.is_lower_bound ? "≥ " : "") + formatValue(figure.value, figure.unit);
}

const formatCount = (count, noun) => `${formatRounded(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatDay = (day) => new Date(day * DAY_MS).toISOString().slice(0, 10);
const formatTime = (at) => (at === null ? UNKNOWN : new Date(at * 60_000).toISOString().slice(0, 16).replace("T", " "));
const capitalise = (text) => text[0].toUpperCase() + text.slice(1);
const shortenId = (id) => (id.length > 16 ? id.slice(0, 13) : id);
const escapeCharacter = (character) => "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0");
const escapeUnprintable = (text) => text.replace(UNPRINTABLE, escapeCharacter);

// Return the day of a date such as 2026-11-30, or NaN.
function parseDay(text) {
  const day = Date.parse(text) / DAY_MS;
  return Number.isInteger(day) && formatDay(day) === text ? day : NaN;
}

// Quote `text` as one word of a POSIX shell. Unprintable characters need the `$'...'` of bash and zsh.
function quoteArgument(text) {
  if (/^[\w@%+=:,./-]+$/.test(text)) return text;
  return `'${text.replaceAll("'", "'\\''").replace(UNPRINTABLE, (character) => `'$'${escapeCharacter(character)}''`)}'`;
}
