// Select the rows that match the filters, and sum those of the rollup.
const IS_UNPRICED = !ROLLUP.priced.some(Boolean);
const PRIMARY_MEASURE = IS_UNPRICED ? "tokens" : "cost";
const MEASURE_UNITS = { cost: "usd", tokens: "tokens", requests: "" };

function selectRows(frame, { from, to, indexes }, getDays, isMatch = () => false) {
  const [hasDates, conditions] = [Number.isFinite(from) || Number.isFinite(to), Object.entries(indexes)];
  return listRows(frame).filter((row) => {
    const [firstDay, lastDay] = hasDates ? getDays(row) : [];
    if (hasDates && (firstDay === null || firstDay > to || lastDay < from)) return false;
    return conditions.every(([dimension, allowed]) => allowed.has(frame[dimension][row]) || isMatch(dimension, row));
  });
}

const selectRollupRows = (filters) => selectRows(ROLLUP, filters, (row) => [ROLLUP.day[row], ROLLUP.day[row]]);
const sumColumn = (rows, name) => ROLLUP[name] && roundSum(rows.reduce((sum, row) => sum + ROLLUP[name][row], 0));

// Return a figure for each measure. The cost of usage without a price is unknown.
function sumRows(rows) {
  const short = rows.reduce((bits, row) => bits | ROLLUP.short[row], DATA.always_short);
  const figures = Object.entries(MEASURE_UNITS).map(([measure, unit]) => [
    measure,
    { value: sumColumn(rows, measure), unit, is_lower_bound: Boolean(short & LOWER_BOUND_BITS[measure]) },
  ]);
  const total = Object.fromEntries(figures);
  if ((total.requests.value || total.tokens.value) && !sumColumn(rows, "priced")) total.cost.value = null;
  return total;
}

const hasUsage = (total) => Boolean(total.requests.value || total.tokens.value || total.cost.value);
const splitRowCosts = (rows) => splitCost(sumColumn(rows, "cost"), (cause) => sumColumn(rows, cause));

function rankSegments(rows, dimension) {
  return [...Map.groupBy(rows, (row) => ROLLUP[dimension][row])]
    .filter(([index]) => index !== null)
    .map(([index, segmentRows]) => ({ index, name: NAMES[dimension][index], ...sumRows(segmentRows) }))
    .filter((segment) => hasUsage(segment) || segment.name !== "unknown")
    .sort((a, b) => b[PRIMARY_MEASURE].value - a[PRIMARY_MEASURE].value || b.tokens.value - a.tokens.value);
}
