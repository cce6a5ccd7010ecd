// The part of the page that follows the filters: the totals, the chart, the breakdowns and the list of sessions.
const NO_SESSION_TEXT = "No session matches. Usage that is known only from a stream or an export has no session.";
const VISIBLE_ROWS = 8;
const STACKS = [...DATA.dimensions, ...(IS_UNPRICED ? [] : ["cause"])];
const FIRST_DAY = DATA.first_day
  ? parseDay(DATA.first_day)
  : ROLLUP.day.reduce((first, day) => Math.min(first, day ?? first), LAST_DAY);

function createHeading(title, filters) {
  const description = describeFilters(filters);
  return [
    title,
    description && " ",
    description && createElement("small", { class: "active-filters" }, keepNamesWhole(description)),
  ];
}

function getFilename(name, filters) {
  return `${name} ${describeFilters(filters)}`
    .trim()
    .replace(/[^\p{L}\p{N}]+/gu, "-")
    .slice(0, 150);
}

// `segments` have a `label`, which is their first cell, and a figure for each measure.
function createUsageTable(dimension, segments, total, filters) {
  const rows = segments.map(({ label, cost, tokens, requests }) => [
    label,
    { ...cost, share: cost.value / total.cost.value || 0 },
    tokens,
    requests,
  ]);
  return createTable(`by-${dimension}`, createHeading(`By ${dimension}`, filters), {
    columns: [capitalise(dimension), "Cost", "Tokens", "Requests"],
    rows,
    max_rows: VISIBLE_ROWS,
    command: buildUsageCommand(filters, dimension),
    filename: getFilename(`by-${dimension}`, filters),
  });
}

function createBreakdowns(rows, total, filters) {
  const dimensions = DATA.dimensions.filter(
    (name) => new Set(ROLLUP[name]).difference(new Set([null])).size > 1 || name === "model",
  );
  const tables = dimensions.map((dimension) => {
    const segments = rankSegments(rows, dimension).map((segment) => {
      const isOnlyChoice = filters.names[dimension]?.length === 1;
      return { ...segment, label: { text: segment.name, link: isOnlyChoice ? null : { [dimension]: segment.name } } };
    });
    return segments.length > 0 && createUsageTable(dimension, segments, total, filters);
  });
  const days = [...Map.groupBy(rows, (row) => ROLLUP.day[row])]
    .sort(([a], [b]) => (b ?? -Infinity) - (a ?? -Infinity))
    .map(([day, dayRows]) => {
      const text = day === null ? "undated" : formatDay(day);
      return { label: { text, link: day === null ? null : { from: text, to: text } }, ...sumRows(dayRows) };
    });
  const filename = getFilename("by-cause", filters);
  return createElement(
    "div",
    { class: "tables", id: "breakdowns" },
    tables,
    createCauseTable("by-cause", createHeading("By cause", filters), splitRowCosts(rows), total.cost, { filename }),
    createUsageTable("day", days, total, filters),
  );
}

// A session is listed if it was active on one of the days, and if it used one of the models.
function createSessionList(filters) {
  const getDays = (row) =>
    [0, SESSIONS.span_minutes[row]].map((offset) =>
      SESSIONS.at[row] === null ? null : Math.floor((SESSIONS.at[row] + offset) / DAY_MINUTES),
    );
  const uses = DATA.frames.session_models;
  const users = new Set(uses.session.filter((_, row) => filters.indexes.model?.has(uses.model[row])));
  const usesModel = (dimension, row) => dimension === "model" && users.has(SESSIONS.session[row]);
  const dimensions = ["repository", "task", "person"].filter(
    (name, index) => !index || new Set(SESSIONS[name]).size > 1,
  );
  const rows = selectRows(SESSIONS, filters, getDays, usesModel)
    .filter((row) => SESSIONS.is_listed[row])
    .map((row) => [
      { session_id: getName(SESSIONS, "session", row) },
      getFigure(SESSIONS, row, "cost", "usd"),
      ...dimensions.map((dimension) => getName(SESSIONS, dimension, row)),
      formatTime(SESSIONS.at[row]),
      getFigure(SESSIONS, row, "requests"),
      getFigure(SESSIONS, row, "tokens", "tokens"),
      getName(SESSIONS, "model", row),
    ]);
  const listedCount = SESSIONS.is_listed.filter(Boolean).length;
  const notes = [
    "A session's figures are for all of it, also where it goes beyond the chosen dates or model.",
    DATA.first_day && `Sessions that started before this report's window are not listed.`,
    listedCount < DATA.session_count &&
      `The page holds ${formatRounded(listedCount)} of ${formatCount(DATA.session_count, "session")}: the costliest, and ` +
        "the costliest of each repository and task. A report with --since or a filter lists the others.",
  ];
  const table = {
    columns: ["Session", "Cost", ...dimensions.map(capitalise), "Started", "Requests", "Tokens", "Main model"],
    rows,
    max_rows: VISIBLE_ROWS,
    note: notes.filter(Boolean).join(" "),
    filename: getFilename("sessions", filters),
  };
  if (!rows.length) return createNote([NO_SESSION_TEXT, ...notes.slice(1).filter(Boolean)].join(" "));
  return createTable("sessions", createHeading("Sessions", filters), table, { id: "sessions" });
}

function createProblemNotes({ problems }) {
  return problems.flatMap(({ text, keys }) => [
    createElement("span", { class: "problem" }, text),
    createLink(Object.fromEntries(keys.map((key) => [key, ""])), { class: "action" }, "Remove this filter"),
  ]);
}

function createTotals(total, filters) {
  const createTotal = (name, noun = "") => {
    const value = createElement(
      "b",
      { "data-figure": name, "data-value": total[name].value },
      formatFigure(total[name]),
    );
    return createElement("span", {}, value, noun);
  };
  const description = describeFilters(filters);
  return [
    createElement(
      "span",
      { class: description ? "active-filters" : null },
      keepNamesWhole(description || "Everything in this report"),
    ),
    createTotal("cost"),
    createTotal("tokens", " tokens"),
    createTotal("requests", " requests"),
    isCutByWindow(filters) &&
      createElement("span", { class: "problem" }, `This report starts on ${DATA.start_time ?? DATA.first_day}.`),
    description && createLink(NO_FILTERS, { class: "action" }, "Clear filters"),
  ].filter(Boolean);
}

function renderExplorer(state) {
  const filters = parseFilters(state);
  const defaultStack = CHOICES.repository.size > 1 && !filters.names.repository ? "repository" : "model";
  const stack = STACKS.includes(state.get("stack")) ? state.get("stack") : defaultStack;
  const heading = createElement(
    "h2",
    { tabindex: -1 },
    createHeading(`${capitalise(PRIMARY_MEASURE)} over time`, filters),
  );
  updateFilterControls(state, filters);
  document.body.classList.toggle("filtered", Boolean(describeFilters(filters) || filters.problems.length));
  if (filters.problems.length) {
    getElement("totals").replaceChildren(...createProblemNotes(filters));
    return getElement("live").replaceChildren(
      heading,
      createElement("p", { class: "actions" }, createProblemNotes(filters)),
    );
  }
  const rows = selectRollupRows(filters);
  const total = sumRows(rows);
  const emptyNote = () =>
    createElement("span", { class: "problem" }, "No usage was logged that matches all of these filters.");
  const options = STACKS.map((name) => new Option(name, name, false, name === stack));
  const select = createElement("select", { id: "stack", onchange: () => navigate({ stack: select.value }) }, options);
  const command = buildUsageCommand(filters, stack === "cause" ? "day" : `day,${stack}`);
  const content = rows.length
    ? [
        createSpendChart(rows, filters, stack),
        createElement("p", { class: "note", id: "command" }, "In a terminal: ", createCode(command)),
        createBreakdowns(rows, total, filters),
      ]
    : [
        createElement(
          "p",
          { class: "actions" },
          emptyNote(),
          createLink(NO_FILTERS, { class: "action" }, "Clear filters"),
        ),
      ];
  getElement("totals").replaceChildren(...createTotals(total, filters), rows.length ? "" : emptyNote());
  getElement("live").replaceChildren(
    createElement("div", { class: "heading" }, heading, createElement("label", {}, "Stack by ", select)),
    ...[...content, createSessionList(filters)].filter(Boolean),
  );
}
