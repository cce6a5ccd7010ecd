// The chart of cost over time, stacked by a dimension or by cause.
const MAX_BARS = HAS_WIDE_BARS ? 40 : 100;
const MAX_SERIES = 7;

// Split the days into the shortest periods of which there are at most about MAX_BARS.
function splitIntoPeriods(firstDay, lastDay) {
  const getDay = (day, getMonth) => {
    const date = new Date(day * DAY_MS);
    return Date.UTC(date.getUTCFullYear(), getMonth(date.getUTCMonth())) / DAY_MS;
  };
  const [unit, , getNextStart] = [
    ["day", 1, (day) => day + 1],
    ["week", 7, (day) => day + 7 - ((day + 3) % 7)],
    ["month", 30, (day) => getDay(day, (month) => month + 1)],
    ["year", Infinity, (day) => getDay(day, () => 12)],
  ].find(([, dayCount]) => lastDay - firstDay < dayCount * MAX_BARS);
  const periods = [];
  for (let day = firstDay; day <= lastDay; day = getNextStart(day))
    periods.push({ from: day, to: Math.min(getNextStart(day) - 1, lastDay) });
  return { unit, periods };
}

// Return the series of the chart, and a function that gives their amounts in some rows.
function buildSeries(rows, stack) {
  if (stack === "cause") {
    const indexes = splitRowCosts(rows).flatMap(({ usd }, index) => (usd >= 0.00005 ? [index] : []));
    const selectCauses = (someRows) => splitRowCosts(someRows).filter((_, index) => indexes.includes(index));
    return [selectCauses(rows), (someRows) => selectCauses(someRows).map(({ usd }) => usd)];
  }
  const segments = rankSegments(rows, stack).filter((segment) => segment[PRIMARY_MEASURE].value);
  const namedCount = segments.length > MAX_SERIES ? MAX_SERIES - 1 : MAX_SERIES;
  const series = segments.slice(0, namedCount).map(({ index, name }) => ({ index, name, link: { [stack]: name } }));
  if (segments.length > namedCount) series.push({ name: formatCount(segments.length - namedCount, "other") });
  const getAmounts = (someRows) => {
    const groups = Map.groupBy(
      someRows,
      (row) => series.find(({ index }) => index === ROLLUP[stack][row]) ?? series.at(-1),
    );
    return series.map((entry) => sumColumn(groups.get(entry) ?? [], PRIMARY_MEASURE));
  };
  return [series, getAmounts];
}

// The chart runs to the report's date, so that days without usage show.
function createSpendChart(rows, filters, stack) {
  const rowsByDay = Map.groupBy(rows, (row) => ROLLUP.day[row]);
  const latestDay = [...rowsByDay.keys()].reduce((latest, day) => Math.max(latest, day ?? latest), LAST_DAY);
  const [firstDay, lastDay] = [Math.max(filters.from, FIRST_DAY), Math.min(filters.to, latestDay)];
  if (firstDay > lastDay) return false;
  const { unit, periods } = splitIntoPeriods(firstDay, lastDay);
  const [series, getAmounts] = buildSeries(rows, stack);
  const measureUnit = MEASURE_UNITS[PRIMARY_MEASURE];
  const bars = periods.map(({ from, to }) => {
    const barRows = Array.from({ length: to - from + 1 }, (_, offset) => rowsByDay.get(from + offset) ?? []).flat();
    const [figure, amounts] = [sumRows(barRows)[PRIMARY_MEASURE], getAmounts(barRows)];
    const parts = series.flatMap(({ name }, index) =>
      amounts[index] > 0 ? `${name} ${formatValue(amounts[index], measureUnit)}` : [],
    );
    const dates =
      (from === FIRST_DAY && DATA.start_time ? `From ${DATA.start_time}` : formatDay(from)) +
      (to > from ? ` to ${formatDay(to)}` : "") +
      (to === LAST_DAY && !DATA.commands.usage_options.until ? ", so far" : "");
    return {
      label: [`${dates}: ${barRows.length ? formatFigure(figure) : "nothing was logged"}`, parts.join(", ")]
        .filter(Boolean)
        .join(" · "),
      axisLabel: formatAxisDay(from, lastDay - firstDay > 300),
      segments: amounts.map((value, index) => ({ value, color: `var(--c${index})` })),
      link: { from: formatDay(from), to: formatDay(to) },
      className: barRows.length && isUnknown(figure) ? "unknown" : null,
    };
  });
  const legend = series.map(({ name, link }, index) => {
    const content = [createElement("i", { style: `background:var(--c${index})` }), name];
    return link ? createLink(link, {}, content) : createElement("span", {}, content);
  });
  const hint = `Each bar is a ${unit}, up to ${formatDay(lastDay)}. Point at one for its figures, or choose it to filter.`;
  const chart = createChart(`${capitalise(PRIMARY_MEASURE)} by ${unit}`, bars, measureUnit, { hint });
  return createElement("div", { id: "chart" }, createElement("div", { id: "legend" }, legend), chart);
}
