// A table as CSV: plain numbers with the unit in the heading, and columns that say which are lower bounds.
const UNIT_SUFFIXES = { usd: "usd", tokens: "tokens", milliseconds: "ms", ratio: "ratio", bytes: "bytes" };
const FORMULA = /^\s*[=+\-@]|^[\t\r]/; // As in `machine_formats.py`.
const CONTROL_CHARACTERS = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/g;
const formatPlainNumber = new Intl.NumberFormat("en", { useGrouping: false, maximumSignificantDigits: 21 }).format;

function encodeCsvField(value) {
  if (typeof value === "number") return formatPlainNumber(value);
  const text = String(value ?? "").replace(CONTROL_CHARACTERS, "\ufffd");
  const safeText = FORMULA.test(text) ? "'" + text : text;
  return /[",;\t\n]/.test(safeText) ? `"${safeText.replaceAll('"', '""')}"` : safeText;
}

function getCsvValue(cell) {
  if (isFigure(cell)) return cell.value;
  if (cell.unit) return cell.order;
  const text = cell.session_id ?? cell.text ?? cell;
  return text === UNKNOWN ? null : text;
}

// Return the CSV columns for one column of a table, as [name, values].
function buildCsvColumns(heading, cells) {
  const getSuffix = (cell) => UNIT_SUFFIXES[cell.unit] ?? "";
  const values = cells.map(getCsvValue);
  const suffixes = [...new Set(cells.filter((cell, index) => values[index] !== null && cell.unit).map(getSuffix))];
  const hasRange = cells.some((cell) => cell.range);
  const stem = heading
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "_")
    .replace(/^_|_$/g, "");
  const suffix = suffixes.length === 1 && !stem.includes(suffixes[0]) ? "_" + suffixes[0] : "";
  return [
    ...(hasRange && !suffixes.length ? [] : [[stem + suffix, values]]),
    ...(hasRange ? ["low", "high"] : []).map((end, index) => [
      `${stem}_${end}`,
      cells.map((cell) => cell.range?.[index]),
    ]),
    ...(suffixes.length > 1 ? [[stem + "_unit", cells.map((cell) => cell.unit)]] : []),
    ...(cells.some((cell) => cell.missing) ? [[stem + "_missing", cells.map((cell) => cell.missing ?? 0)]] : []),
  ];
}

function buildCsv(headings, rows) {
  const groups = headings.map((heading, index) =>
    buildCsvColumns(
      heading,
      rows.map((row) => row[index]),
    ),
  );
  const names = groups.map(([[name]]) => name);
  const lowerBounds = rows.map((row) => names.filter((_, index) => row[index].is_lower_bound));
  const columns = [
    ...groups.flat(),
    ["is_lower_bound", lowerBounds.map((names) => names.length > 0)],
    ["lower_bound_columns", lowerBounds.map((names) => names.join(" "))],
  ];
  const records = [columns.map(([name]) => name), ...rows.map((_, row) => columns.map(([, values]) => values[row]))];
  return records.map((fields) => fields.map(encodeCsvField).join(",") + "\n").join("");
}

function downloadCsv(name, headings, rows) {
  const url = URL.createObjectURL(new Blob([buildCsv(headings, rows)], { type: "text/csv" }));
  createElement("a", { href: url, download: `runtally-${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
