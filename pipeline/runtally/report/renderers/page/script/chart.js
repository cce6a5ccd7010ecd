// Bar charts, and the keyboard and readout of every row of bars.
const AXIS_LABEL_COUNT = 6;
const HAS_WIDE_BARS = matchMedia("(max-width: 50rem), (pointer: coarse)").matches; // As in `page.css`. They can scroll.
const MAX_WIDE_BARS = 10; // That fit on a phone.

// A bar has `label`, `axisLabel` and `segments` of `value` and `color`, and may have a `link` and a `className`.
function createChart(title, bars, unit, { reference = null, referenceLabel = "", hint = "" } = {}) {
  const sumSegments = (bar) => bar.segments.reduce((sum, segment) => sum + Math.max(segment.value, 0), 0);
  const peak = bars.reduce((peak, bar) => Math.max(peak, sumSegments(bar)), reference ?? 0) || 1;
  const tickUnit = unit === "milliseconds" ? ([DAY_MS, 3_600_000, 60_000].find((size) => peak >= 4 * size) ?? 1000) : 1;
  const magnitude = tickUnit * 10 ** Math.floor(Math.log10(peak / tickUnit / 4));
  const roundInterval = magnitude * [1, 2, 5, 10].find((multiplier) => 4 * multiplier * magnitude >= peak);
  const interval = unit === "usd" ? roundInterval : Math.max(roundInterval, 1);
  const tickCount = Math.ceil(peak / interval);
  const toPercent = (value) => `${(100 * value) / (tickCount * interval)}%`;
  const createLine = (value, text, className) =>
    createElement("div", { class: className, style: `bottom:${toPercent(value)}` }, createElement("span", {}, text));
  const lines = Array.from({ length: tickCount + 1 }, (_, index) =>
    createLine(index * interval, formatValue(index * interval, unit).replace(/\.0+(?!\d)/, ""), "tick"),
  );
  if (reference !== null)
    lines.push(createLine(reference, `${referenceLabel} ${formatValue(reference, unit)}`, "reference"));
  const labelInterval = HAS_WIDE_BARS && bars.length > 4 ? 3 : Math.ceil(bars.length / AXIS_LABEL_COUNT);
  const elements = bars.map((bar, index) => {
    const attributes = { class: bar.className, "aria-label": escapeUnprintable(bar.label) };
    const children = bar.segments
      .filter(({ value }) => value > 0)
      .map(({ value, color }) =>
        createElement("i", { style: `height:${toPercent(value)};${color ? `--fill:${color}` : ""}` }),
      );
    if ((bars.length - 1 - index) % labelInterval === 0) children.push(createElement("small", {}, bar.axisLabel));
    return bar.link
      ? createLink(bar.link, attributes, children)
      : createElement("span", { role: "img", ...attributes }, children);
  });
  const row = createElement("div", { class: "bars", role: "group", "aria-label": title }, elements);
  setTabStop(row.lastElementChild);
  const plot = createElement("div", { class: "plot" }, lines, createElement("div", { class: "track" }, row));
  const scrollHint = HAS_WIDE_BARS && bars.length > MAX_WIDE_BARS && " Scroll sideways for earlier bars.";
  const readout = createElement("p", { class: "note readout", "aria-live": "polite" }, hint, scrollHint);
  return createElement("div", { class: "chart" }, plot, readout);
}

function formatAxisDay(day, hasYear) {
  const options = { day: "numeric", month: "short", year: hasYear ? "numeric" : undefined, timeZone: "UTC" };
  return new Date(day * DAY_MS).toLocaleDateString("en-GB", options);
}

// Draw a table whose first column is a day, and that has a `BarChart`.
function createTableChart({ columns, rows, chart }) {
  const bars = sortRows(rows, 0, 1).map((row) => {
    const [figure, mark] = [row[chart.column_index], row.find((cell) => cell.tone)];
    return {
      label: `${row[0]}: ${formatFigure(figure)}${mark ? ", " + mark.text : ""}`,
      axisLabel: formatAxisDay(parseDay(row[0])),
      segments: [{ value: figure.value }],
      className: mark ? "marked" : null,
    };
  });
  const options = { reference: chart.reference_value, referenceLabel: chart.reference_label };
  const hint = `${columns[chart.column_index]} by day. The marked days are red.`;
  return createChart(columns[chart.column_index], bars, rows[0][chart.column_index].unit, { ...options, hint });
}

// A row of bars is one tab stop, within which the arrow keys move.
function setTabStop(bar) {
  for (const sibling of bar?.parentElement.children ?? []) sibling.tabIndex = sibling === bar ? 0 : -1;
}

function moveBetweenBars(event) {
  const bar = event.target.closest(".bars > *");
  const target = {
    ArrowLeft: bar?.previousElementSibling,
    ArrowRight: bar?.nextElementSibling,
    Home: bar?.parentElement.firstElementChild,
    End: bar?.parentElement.lastElementChild,
  }[event.key];
  if (!target || event.altKey || event.metaKey) return;
  event.preventDefault();
  setTabStop(target);
  target.focus();
}

function showReadout(event) {
  const bar = event.target.closest?.(".bars > *");
  if (bar) bar.closest(".chart, .task").querySelector(".readout").textContent = bar.ariaLabel;
}
