// The view of one session, or of a run that has none.
function createRunResults(id) {
  return selectSessionRows(RUNS, id).map((row) => {
    const [name, isFailure] = [getName(RUNS, "name", row), ["failed", "missed"].includes(getName(RUNS, "status", row))];
    const text = `The run of ${name} at ${formatTime(RUNS.at[row])} ${getName(RUNS, "result", row)}.`;
    const link = RUNS.is_task_run[row] && createLink({ history: name }, { class: "action" }, "All runs of this task");
    return createElement(
      "p",
      { class: "actions" },
      createElement("span", { class: isFailure ? "problem" : null }, text),
      link,
    );
  });
}

function createTimeline(id) {
  const frame = DATA.frames.timelines;
  const rows = selectSessionRows(frame, id);
  if (rows.length < 2) return [];
  const peak = Math.max(...rows.map((row) => frame.context_tokens[row]));
  const getX = (index) => (100 * index) / (rows.length - 1);
  const points = rows.map((row, index) => `${getX(index)},${100 - (100 * frame.context_tokens[row]) / peak}`);
  const events = rows.map((row, index) => {
    const event = getName(frame, "event", row);
    return event && createElement("path", { class: event, d: `M${getX(index)} 0V100` });
  });
  const createKey = (event) => createElement("span", { class: `key ${event}` });
  const legend = [
    `up to ${formatValue(peak, "tokens")} tokens; `,
    createKey("compaction"),
    "compaction ",
    createKey("miss"),
    "cache miss",
  ];
  const attributes = {
    class: "context",
    viewBox: "0 0 100 100",
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": "Context size over time",
  };
  return [
    createElement("h3", {}, "Context over the main thread's requests ", createElement("small", {}, legend)),
    createElement("svg", attributes, createElement("polygon", { points: `0,100 ${points.join(" ")} 100,100` }), events),
  ];
}

function createSessionBreakdown(id, frame, dimension, countHeading) {
  const rows = selectSessionRows(frame, id).map((row) => [
    getName(frame, dimension, row),
    { value: frame.usd[row], unit: "usd", is_lower_bound: Boolean(frame.short[row]) },
    { value: frame.count[row], unit: "" },
  ]);
  const table = { columns: [capitalise(dimension), "Cost", countHeading], rows, max_rows: VISIBLE_ROWS };
  return rows.length > 0 && createTable(`session-by-${dimension}`, `By ${dimension}`, table);
}

const createSessionCommand = (id) =>
  createNote("In a terminal: ", createCode(`${DATA.commands.session} ${quoteArgument(id)}`));

function createSessionSummary(id, row) {
  const names = DATA.dimensions.map((dimension) => [dimension, getName(SESSIONS, dimension, row)]);
  const [at, cost] = [SESSIONS.at[row], getFigure(SESSIONS, row, "cost", "usd")];
  const phrases = [
    at !== null && `${formatTime(at)} to ${formatTime(at + SESSIONS.span_minutes[row])}`,
    ...names.map(([dimension, name]) => name !== "unknown" && `${dimension} ${name}`),
  ];
  const causes = SESSIONS.output_usd[row] === null ? [] : splitCost(cost.value, (cause) => SESSIONS[cause]?.[row]);
  const tables = [
    createCauseTable("session-by-cause", "By cause", causes, cost),
    createSessionBreakdown(id, DATA.frames.session_models, "model", "Requests"),
    createSessionBreakdown(id, DATA.frames.session_tools, "tool", "Calls"),
  ];
  return createView(
    `Session ${id}`,
    createElement("p", { class: "quiet" }, phrases.filter(Boolean).join(" · ")),
    createElement("div", { class: "run-result" }),
    createCards({
      Cost: cost,
      Tokens: getFigure(SESSIONS, row, "tokens", "tokens"),
      Requests: getFigure(SESSIONS, row, "requests"),
      "Tool calls": getFigure(SESSIONS, row, "tool_calls"),
      "Active time": getFigure(SESSIONS, row, "active_ms", "milliseconds"),
      "Cold start": getFigure(SESSIONS, row, "cold_start_context_total", "tokens"),
    }),
    createElement("div", { class: "timeline" }),
    createElement("div", { class: "tables" }, tables),
    createSessionCommand(id),
  );
}

function createSessionView(prefix) {
  const matches = NAMES.session.filter((id) => id.startsWith(prefix));
  const id = matches.length === 1 ? matches[0] : prefix;
  const [[sessionRow], [runRow]] = [SESSIONS, RUNS].map((frame) => selectSessionRows(frame, id));
  const view = copyRenderedView(`session=${id}`) ?? (sessionRow !== undefined && createSessionSummary(id, sessionRow));
  if (view) {
    view.querySelector(".run-result").append(...createRunResults(id));
    view.querySelector(".timeline").append(...createTimeline(id));
    if (![...view.querySelectorAll("h3")].some((heading) => heading.textContent === "By cause"))
      view.querySelector(".tables").before(createNote(explainMissingCauses(sessionRow)));
    return view;
  }
  if (runRow === undefined) {
    const runs = listRows(RUNS).filter((row) => getName(RUNS, "session", row).startsWith(prefix));
    const matchingRuns = runs.map((row) => ({ row, mark: null }));
    if (runs.length) return createView(`Runs with the id ${id}`, createRunTable("matching-runs", matchingRuns, []));
    const text = matches.length ? "Several sessions start with this id." : "This report has no session with this id.";
    return createView(`Session ${id}`, createNote(text), createSessionCommand(id));
  }
  if (getName(RUNS, "status", runRow) === "missed")
    return createView(`Missed run: ${id}`, createRunResults(id), createNote("Its cost is unknown, not zero."));
  const cards = createCards(
    Object.fromEntries(TABLE_MEASURES.map((column) => [getMeasureHeading(column), getRunFigure(runRow, column)])),
  );
  return createView(
    `Run ${id}`,
    createRunResults(id),
    cards,
    createNote("This page has no log of the run, so its cost is not split."),
  );
}

function explainMissingCauses(row) {
  if (SESSIONS.requests[row] === 0) return "The session made no request of its own, so it has no cost to split.";
  if (SESSIONS.cost[row] === null) return "Its requests have no price, so there is no cost to split by cause.";
  return "This report has only the session's total, so its cost is not split by cause.";
}
