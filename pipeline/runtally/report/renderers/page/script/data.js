// The data that `report/page_data/` builds. All counting rules are applied there: this script selects, sums and sorts.
// A frame is an object of columns, so a `row` is an index into them. A text column holds indexes into its `names`.
// A day counts from 1970-01-01, and `at` counts minutes from then, both in the report's time zone.
const DATA = await decodeData(document.getElementById("data").textContent);
const { rollup: ROLLUP, sessions: SESSIONS, runs: RUNS } = DATA.frames;
const NAMES = { ...DATA.names, session: DATA.session_ids };
const SESSION_IDS = new Set(NAMES.session); // Also those of runs.
// The bit of the column `short` that marks each measure as a lower bound.
const LOWER_BOUND_BITS = {
  cost: 1,
  tokens: 2,
  total_tokens: 2,
  output_tokens: 2,
  requests: 4,
  turns: 4,
  tool_errors: 4,
  tool_calls: 8,
};
const DAY_MS = 86_400_000;
const DAY_MINUTES = 1440;

function decodeData(base64) {
  const bytes = new Blob([Uint8Array.from(atob(base64), (character) => character.charCodeAt(0))]);
  return new Response(bytes.stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const listRows = (frame) => [...Object.values(frame)[0].keys()];
const getName = (frame, column, row) => NAMES[column][frame[column][row]];

function selectSessionRows(frame, id) {
  const index = NAMES.session.indexOf(id);
  return listRows(frame).filter((row) => frame.session[row] === index);
}

// Return the row's `measure` in the shape of Python's `Figure`.
function getFigure(frame, row, measure, unit = "") {
  return { value: frame[measure][row], unit, is_lower_bound: Boolean(frame.short[row] & LOWER_BOUND_BITS[measure]) };
}

// Return the cost of each cause. `getCost` gives a column's value; `other_usd` is the remainder.
function splitCost(total, getCost) {
  const costs = Object.keys(DATA.causes).map((cause) => [cause, getCost(cause) ?? 0]);
  const remainder = roundSum(total - costs.reduce((sum, [, usd]) => sum + usd, 0));
  return costs.map(([cause, usd]) => ({ name: DATA.causes[cause], usd: cause === "other_usd" ? remainder : usd }));
}

// Remove the noise of floating-point addition. The terms have 9 decimal places at most.
function roundSum(value) {
  return Number(value.toFixed(9));
}
