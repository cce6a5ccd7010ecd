// The filters in the address: their validation, their controls, and the command that gives the same figures.
const NO_FILTERS = Object.fromEntries(FILTER_KEYS.map((key) => [key, ""]));
const LAST_DAY = parseDay(DATA.last_day);
const MIN_TYPED_YEAR = 1970; // While a year is typed, the control passes through years such as 0020.

// Names match as on the command line: in any case, and with any white space.
const foldName = (name) => name.toLowerCase().split(/\s+/).filter(Boolean).join(" ");

// By dimension and folded name, the indexes of its spellings. A name that only a linked session has is no choice.
const CHOICES = Object.fromEntries(
  DATA.dimensions.map((dimension) => {
    const indexes = new Set([...ROLLUP[dimension], ...SESSIONS[dimension].filter((_, row) => SESSIONS.is_listed[row])]);
    if (dimension === "model") DATA.frames.session_models.model.forEach((index) => indexes.add(index));
    if (dimension === "task") RUNS.task.forEach((index, row) => RUNS.is_task_run[row] && indexes.add(index));
    indexes.delete(null);
    return [
      dimension,
      Map.groupBy(
        [...indexes].sort((a, b) => a - b),
        (index) => foldName(NAMES[dimension][index]),
      ),
    ];
  }),
);

// Return the filters of `state`, and a sentence and the keys to clear for each one that cannot be applied.
function parseFilters(state) {
  const filters = { from: -Infinity, to: Infinity, names: {}, indexes: {}, problems: [] };
  const addProblem = (text, ...keys) => filters.problems.push({ text, keys });
  for (const key of ["from", "to"].filter((key) => state.get(key))) {
    filters[key] = parseDay(state.get(key));
    if (isNaN(filters[key]))
      addProblem(`${capitalise(key)} is “${state.get(key)}”, which is no date such as ${DATA.last_day}.`, key);
  }
  if (filters.from > filters.to)
    addProblem(`From (${state.get("from")}) is after To (${state.get("to")}).`, "from", "to");
  else if (filters.to < parseDay(DATA.first_day))
    addProblem(`This report starts on ${DATA.first_day}, after these dates.`, "from", "to");
  else if (filters.from > LAST_DAY && !ROLLUP.day.some((day) => day >= filters.from))
    addProblem(`This report ends on ${DATA.last_day}, before these dates.`, "from", "to");
  for (const dimension of DATA.dimensions) {
    const names = state.getAll(dimension).filter(Boolean);
    if (!names.length) continue;
    filters.names[dimension] = names;
    filters.indexes[dimension] = new Set(names.flatMap((name) => CHOICES[dimension].get(foldName(name)) ?? []));
    for (const name of names.filter((name) => !CHOICES[dimension].has(foldName(name))))
      addProblem(`This report has no ${dimension} named “${name}”.`, dimension);
  }
  return filters;
}

// Return whether the chosen dates start before the report's window, which can start within a day.
function isCutByWindow({ from }) {
  return Number.isFinite(from) && from < parseDay(DATA.first_day) + Boolean(DATA.start_time);
}

function describeFilters({ from, to, names }) {
  const [start, end] = [from, to].map((day) => Number.isFinite(day) && formatDay(day));
  const dates =
    start && end ? (from === to ? start : `${start} to ${end}`) : start ? `from ${start}` : end && `to ${end}`;
  const phrases = Object.entries(names).map(([dimension, values]) => `${dimension} ${values.join(" or ")}`);
  return [...phrases, dates].filter(Boolean).join(" · ");
}

// The report's own options apply too, unless a filter narrows them.
function buildUsageCommand({ from, to, names }, by) {
  const options = { ...DATA.commands.usage_options, ...names };
  if (Number.isFinite(from) && !(from <= parseDay(DATA.first_day))) options.since = [formatDay(from)];
  if (Number.isFinite(to) && !(options.until && to >= LAST_DAY)) options.until = [formatDay(to)];
  const words = Object.entries({ by: [by], ...options }).flatMap(([name, values]) =>
    values.map((value) => `--${name}${value.startsWith("-") ? "=" : " "}${quoteArgument(value)}`),
  );
  return [DATA.commands.usage, ...words].join(" ");
}

function createFilterControls() {
  const createField = (name, control) => createElement("label", {}, capitalise(name), control);
  const presets = Object.entries(DATA.presets).map(([name, [from, to]]) => {
    const isOutside = parseFilters(new URLSearchParams({ from, to })).problems.length > 0;
    const attributes = { class: "preset", "data-range": `${from}/${to}`, disabled: isOutside ? "" : null };
    return createButton(capitalise(name), () => navigate({ from, to }), attributes);
  });
  const selects = DATA.dimensions.map((name) => {
    const options = [...CHOICES[name].values()].map((indexes) => {
      const spellings = indexes.map((index) => NAMES[name][index]);
      return createElement("option", { value: spellings[0] }, spellings.join(", "));
    });
    const onchange = ({ target }) => navigate({ [name]: target.value });
    const select = createElement(
      "select",
      { name, onchange },
      new Option("All", ""),
      options.sort((a, b) => compareText(a.text, b.text)),
    );
    return createField(name, select);
  });
  const dateFields = ["from", "to"].map((name) => createField(name, createDateInput(name)));
  getElement("filters").append(...dateFields, createElement("div", { class: "presets" }, presets), ...selects);
  getElement("filters").addEventListener("submit", (event) => event.preventDefault());
  getElement("filter-panel").open = !matchMedia("(max-width: 50rem), (max-height: 32rem)").matches;
}

// All edits of a date until its control loses the focus make one history entry.
function createDateInput(name) {
  let editedFragment = null;
  const onchange = () => {
    const isIncomplete = input.value ? Number.parseInt(input.value) < MIN_TYPED_YEAR : input.validity.badInput;
    if (isIncomplete) return;
    input.dataset.isTyping = "";
    navigate({ [name]: input.value }, { replaces: editedFragment === location.hash });
    delete input.dataset.isTyping;
    editedFragment = location.hash;
  };
  const onblur = () => {
    editedFragment = null;
    input.value = getState().get(name) ?? "";
  };
  const input = createElement("input", { type: "date", name, max: "9999-12-31", onchange, onblur });
  return input;
}

function updateFilterControls(state, filters) {
  for (const input of getElement("filters").querySelectorAll("input")) {
    const value = Number.isFinite(filters[input.name]) ? state.get(input.name) : "";
    if (!("isTyping" in input.dataset)) input.value = value;
    input.classList.toggle("set", Boolean(value));
  }
  for (const select of getElement("filters").querySelectorAll("select")) {
    const [choices, names] = [CHOICES[select.name], filters.names[select.name] ?? []];
    const index = names.length === 1 ? choices.get(foldName(names[0]))?.[0] : undefined;
    select.querySelector("[disabled]")?.remove();
    select.value = NAMES[select.name][index] ?? "";
    if (names.length && index === undefined)
      select.append(createElement("option", { disabled: "", selected: "" }, names.join(", ")));
    select.classList.toggle("set", names.length > 0);
    select.parentElement.hidden = choices.size < 2 && !names.length;
  }
  for (const button of getElement("filters").querySelectorAll(".preset"))
    button.ariaPressed = button.dataset.range === `${state.get("from")}/${state.get("to")}`;
}
