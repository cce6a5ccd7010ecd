// The views of a finding's evidence and of a task's runs.
const BASELINE_MARK = "baseline"; // As in `report/model.py`.
const VISIBLE_RUNS = 15;
const TABLE_MEASURES = ["cost_usd", "total_tokens", "turns", "duration_ms"];
const STATIC_VIEWS = new Map([...getElement("static-views").children].map((view) => [view.id, view]));

// Return a copy of the view that Python rendered under `id`, or undefined.
function copyRenderedView(id) {
  const template = createElement("template");
  template.innerHTML = Object.hasOwn(DATA.views, id) ? DATA.views[id] : "";
  const view = STATIC_VIEWS.get(id) ?? template.content.firstElementChild;
  const copy = view ? document.importNode(view, true) : undefined;
  copy?.removeAttribute("id");
  return copy;
}

function createView(title, ...children) {
  return createElement("article", { class: "view" }, createElement("h2", {}, title), ...children);
}

function getRunFigure(row, column) {
  return getFigure(RUNS, row, column === "cost_usd" ? "cost" : column, DATA.run_measures[column][1]);
}

const getMeasureHeading = (column) => capitalise(DATA.run_measures[column][0]);

// Each of `runs` has a `row` of RUNS and a `mark`, which may be null.
function createRunChart(runs, { column, baseline = null }) {
  const bars = runs.map(({ row, mark }) => {
    const [figure, status, at] = [getRunFigure(row, column), getName(RUNS, "status", row), RUNS.at[row]];
    const details = [getName(RUNS, "result", row), !isUnknown(figure) && formatFigure(figure), mark !== status && mark];
    return {
      label: `${formatTime(at)}: ${details.filter(Boolean).join(", ")}`,
      axisLabel: at === null ? "undated" : formatAxisDay(at / DAY_MINUTES),
      segments: [{ value: figure.value }],
      link: { session: getName(RUNS, "session", row) },
      className: [
        status !== "unknown" || isUnknown(figure) ? status : "",
        mark && (mark === BASELINE_MARK ? "baseline" : "marked"),
      ].join(" "),
    };
  });
  const marks = [...new Set(runs.map(({ mark }) => mark))].filter((mark) => mark && mark !== BASELINE_MARK);
  const colors =
    (marks.length ? ` Red: ${marks.join(", ")}.` : "") +
    (runs.some(({ mark }) => mark === BASELINE_MARK) ? " Grey: the baseline." : "");
  const [title, hint] = [`${getMeasureHeading(column)} of each run`, `Choose a bar to open its run.${colors}`];
  const chart = createChart(title, bars, DATA.run_measures[column][1], {
    reference: baseline,
    referenceLabel: "usual",
    hint,
  });
  return createElement("div", {}, createElement("h3", {}, title), chart);
}

// The marked runs come first if `listsMarkedFirst`, and otherwise the latest.
function createRunTable(key, runs, chartColumns, listsMarkedFirst = false) {
  const measures = [...new Set([...chartColumns, ...TABLE_MEASURES])];
  const isMarked = ({ mark }) => Boolean(mark) && mark !== BASELINE_MARK;
  const orderedRuns = runs.toReversed().sort((a, b) => listsMarkedFirst * (isMarked(b) - isMarked(a)));
  const rows = orderedRuns.map((run) => [
    { text: formatTime(RUNS.at[run.row]), link: { session: getName(RUNS, "session", run.row) } },
    { text: run.mark ?? "", tone: isMarked(run) ? "bad" : "" },
    getName(RUNS, "name", run.row),
    getName(RUNS, "result", run.row),
    ...measures.map((column) => getRunFigure(run.row, column)),
    getName(RUNS, "status", run.row) === "missed" ? "" : { session_id: getName(RUNS, "session", run.row) },
  ]);
  const columns = ["Started", "Marked as", "Task or repository", "Result", ...measures.map(getMeasureHeading), "Run"];
  return createTable(key, `All ${formatCount(rows.length, "run")}`, { columns, rows, max_rows: VISIBLE_RUNS });
}

function createFindingView(prefix) {
  const key = [...STATIC_VIEWS.keys(), ...Object.keys(DATA.views)].find((key) => key.startsWith(`finding=${prefix}`));
  if (!key)
    return createView(
      "No such finding",
      createNote(`This report has no finding ${prefix}. It may have ended since the link was made.`),
    );
  const [view, selection] = [copyRenderedView(key), DATA.evidence[key.replace("finding=", "")]];
  if (selection) {
    const rowsById = new Map(RUNS.row.map((id, row) => [id, row]));
    const runs = selection.rows.map((id, index) => ({ row: rowsById.get(id), mark: selection.marks[index] }));
    const columns = selection.charts.map(({ column }) => column);
    view.querySelector(".run-charts").append(...selection.charts.map((chart) => createRunChart(runs, chart)));
    view.querySelector(".run-list").replaceChildren(createRunTable("evidence-runs", runs, columns, true));
  }
  const link = view.querySelector(".filter-link");
  if (link && !canFilter(parseFragment(link.hash))) link.remove();
  return view;
}

// Return whether the filters in `state` select any usage, and do not reach back beyond the report's window.
function canFilter(state) {
  const filters = parseFilters(state);
  return (
    getElement("live") && !filters.problems.length && !isCutByWindow(filters) && selectRollupRows(filters).length > 0
  );
}

function createHistoryView(task) {
  const runs = listRows(RUNS)
    .filter((row) => RUNS.is_task_run[row] && foldName(getName(RUNS, "task", row)) === foldName(task))
    .map((row) => ({ row, mark: ["failed", "missed"].find((status) => status === getName(RUNS, "status", row)) }));
  if (!runs.length) return createView(`Task ${task}`, createNote("This report has no run of this task."));
  const changes = { task, section: "explore" };
  const link =
    canFilter(new URLSearchParams(changes)) &&
    createLink(changes, { class: "action" }, "Filter the costs to this task");
  return createView(
    `Task ${task}`,
    createRunChart(runs, { column: IS_UNPRICED ? "total_tokens" : "cost_usd" }),
    createRunTable("task-runs", runs, []),
    runs.length >= DATA.max_runs_per_task &&
      createNote(`The page holds the latest ${formatCount(runs.length, "run")}. The table task_runs has all.`),
    createElement("p", { class: "actions" }, link),
  );
}
