// The one table component. It holds all rows, and sorts and exports all of them, however many it shows.
// A table and its cells have the shapes of `Table` and `Cell` in `report/model.py`.
const ROWS_PER_STEP = 200;
const compareText = new Intl.Collator("en", { numeric: true }).compare;
const isFigure = (cell) => cell.value !== undefined;
const isNumericCell = (cell) => cell.unit !== undefined;

// Return the number or text that `cell` shows, or null if that is unknown.
function getSortKey(cell) {
  if (isFigure(cell)) return isUnknown(cell) ? null : cell.value;
  const key = cell.order ?? (isNumericCell(cell) ? null : (cell.session_id ?? cell.text ?? cell));
  return ["", UNKNOWN, "undated"].includes(key) ? null : key;
}

// Unknown values come last in both directions, as does text in a column of numbers.
function sortRows(rows, columnIndex, sign) {
  const entries = rows.map((row) => ({ row, key: getSortKey(row[columnIndex]) }));
  const type = entries.some(({ key }) => typeof key === "number") ? "number" : "string";
  const compare = type === "number" ? (a, b) => a - b : compareText;
  const known = entries.filter(({ key }) => typeof key === type).sort((a, b) => sign * compare(a.key, b.key));
  return [...known, ...entries.filter(({ key }) => typeof key !== type)].map(({ row }) => row);
}

function createFigureCell(figure) {
  const count = (name) => formatRounded(figure[name]);
  const lowerBounds = figure.partial ? `, lower bounds ${count("partial")}` : "";
  const attributes = {
    class: figure.share === undefined ? "n" : "n share",
    style: figure.share === undefined ? null : `--share:${100 * figure.share}%`,
    title: figure.sample ? `Sample ${count("sample")}, missing ${count("missing")}${lowerBounds}` : null,
  };
  const isIncomplete = figure.missing && figure.value !== null;
  const missing = isIncomplete && createElement("small", {}, `${count("missing")} of ${count("sample")} missing`);
  return createElement("td", attributes, formatFigure(figure), missing);
}

// An export can name a session of which nothing else is known. Such an id is no link.
function createSessionLink(id) {
  const isKnown = SESSION_IDS.has(id) || STATIC_VIEWS.has(`session=${id}`);
  return isKnown ? createLink({ session: id }, { title: id }, shortenId(id)) : shortenId(id);
}

function createCell(cell) {
  if (isFigure(cell)) return createFigureCell(cell);
  if (isNumericCell(cell)) return createElement("td", { class: `n ${cell.tone}` }, cell.text);
  if (cell.session_id) return createElement("td", { class: "run" }, createSessionLink(cell.session_id));
  const { text, tone, link } = typeof cell === "string" ? { text: cell } : cell;
  const isName = /^\S*$|^[\d :-]+$/.test(text);
  const classes = [tone && `mark ${tone}`, isName && "name", text.length > 40 && "long"];
  const content = isName ? text : keepNamesWhole(text);
  return createElement(
    "td",
    { class: classes.filter(Boolean).join(" ") },
    link ? createLink(link, {}, content) : content,
  );
}

// In the data, a cell that is a number is the index of a session's id.
function decodeTable(table) {
  const decodeCell = (cell) => (typeof cell === "number" ? { session_id: NAMES.session[cell] } : cell);
  return { ...table, rows: table.rows.map((row) => row.map(decodeCell)) };
}

class DataTable extends HTMLElement {
  table; // Set by `createTable`, or else found in the data. It can also have a `command` and a `filename`.
  #renderedState;

  connectedCallback() {
    this.table ??= decodeTable(DATA.tables[this.dataset.key]);
    this.update();
  }

  // Render the table if its keys in the address have changed.
  update() {
    const [sort, rowCount] = ["sort", "rows"].map((name) => getState().get(`${name}.${this.dataset.key}`) ?? "");
    if (this.#renderedState === `${sort}/${rowCount}`) return;
    const focusedName = this.contains(document.activeElement) && document.activeElement.name;
    const scrollLeft = this.querySelector(".scroll")?.scrollLeft ?? 0;
    this.#renderedState = `${sort}/${rowCount}`;
    this.#render(sort, Number(rowCount));
    this.querySelector(".scroll").scrollLeft = scrollLeft;
    if (sort || rowCount) this.closest("details")?.setAttribute("open", "");
    const buttons = [...this.querySelectorAll("button")];
    if (focusedName)
      (buttons.find(({ name }) => name === focusedName) ?? buttons.findLast(({ name }) => name))?.focus();
  }

  #setState(name, value) {
    navigate({ [`${name}.${this.dataset.key}`]: value }, { replaces: true });
  }

  // `sort` is a heading, after a minus sign for descending order.
  #render(sort, requestedCount) {
    const { columns, chart, note } = this.table;
    const [sortIndex, sign] = [columns.indexOf(sort.replace(/^-/, "")), sort.startsWith("-") ? -1 : 1];
    const rows = sortIndex < 0 ? this.table.rows : sortRows(this.table.rows, sortIndex, sign);
    const initialCount = this.table.max_rows ?? ROWS_PER_STEP;
    const visibleRows = rows.slice(0, requestedCount > initialCount ? requestedCount : initialCount);
    const headers = columns.map((heading, index) => {
      const isNumeric = rows.some((row) => isNumericCell(row[index]));
      const nextSort = ((index === sortIndex ? sign > 0 : isNumeric) ? "-" : "") + heading;
      const direction = index !== sortIndex ? null : sign > 0 ? "ascending" : "descending";
      const button = createButton(heading, () => this.#setState("sort", nextSort), { name: heading, class: null });
      return createElement("th", { scope: "col", class: isNumeric ? "n" : null, "aria-sort": direction }, button);
    });
    const body = createElement(
      "tbody",
      {},
      visibleRows.map((row) => createElement("tr", {}, row.map(createCell))),
    );
    const table = createElement("table", {}, createElement("thead", {}, createElement("tr", {}, headers)), body);
    this.replaceChildren(
      chart?.column_index ? createTableChart(this.table) : "",
      createElement("div", { class: "scroll" }, table),
      this.#createActions(rows, visibleRows.length, initialCount),
      note ? createNote(note) : "",
    );
  }

  #createActions(rows, visibleCount, initialCount) {
    const { columns, command, filename = this.dataset.key } = this.table;
    const nextCount = Math.min(rows.length, Math.max(visibleCount + ROWS_PER_STEP, 2 * visibleCount));
    const showMore = () => this.#setState("rows", String(nextCount));
    const commandNote = command && createElement("span", { class: "command", hidden: "" }, createCode(command));
    const toggleCommand = ({ target }) => target.setAttribute("aria-expanded", !commandNote.toggleAttribute("hidden"));
    return createElement(
      "p",
      { class: "note actions" },
      visibleCount < rows.length && [
        createElement("span", {}, `${formatRounded(visibleCount)} of ${formatCount(rows.length, "row")}`),
        createButton(`Show ${formatRounded(nextCount - visibleCount)} more`, showMore, { name: "more rows" }),
      ],
      visibleCount > initialCount &&
        createButton("Show fewer", () => this.#setState("rows", ""), { name: "fewer rows" }),
      createButton("Download CSV", () => downloadCsv(filename, columns, rows)),
      command && [createButton("Command", toggleCommand, { "aria-expanded": false }), commandNote],
    );
  }
}

function createTable(key, heading, table, attributes = {}) {
  const element = createElement("data-table", { "data-key": key });
  element.table = table;
  return createElement("div", attributes, heading && createElement("h3", {}, heading), element);
}

function createCauseTable(key, heading, causes, total, table = {}) {
  const rows = causes
    .filter(({ usd }) => usd > Math.min(total.value / 100, 0.00005))
    .sort((a, b) => b.usd - a.usd)
    .map(({ name, usd }) => [
      name,
      { ...total, value: usd, share: usd / total.value },
      { value: usd / total.value, unit: "ratio" },
    ]);
  return rows.length > 0 && createTable(key, heading, { columns: ["Cause", "Cost", "Share"], rows, ...table });
}
