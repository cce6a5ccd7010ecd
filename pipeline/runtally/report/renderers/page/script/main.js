// Render the state of the address, and route the page's events. Only the parts whose state changed are rendered.
// The views are not modal dialogs, because a browser prints those on top of the page.
const VIEW_BUILDERS = { finding: createFindingView, history: createHistoryView, session: createSessionView };
const openViews = new Map(); // By key: the `value` in the address, the `dialog`, and the `opener` that had the focus.
let explorerState = null;

function renderPage() {
  const state = getState();
  const newExplorerState = JSON.stringify([...FILTER_KEYS, "stack"].map((key) => state.getAll(key)));
  if (getElement("live") && newExplorerState !== explorerState) {
    const focused = document.activeElement;
    explorerState = newExplorerState;
    renderExplorer(state);
    if (!focused.isConnected)
      (getElement(focused.id) ?? document.querySelector("#live h2")).focus({ preventScroll: true });
  }
  document.querySelectorAll("data-table").forEach((table) => table.update());
  for (const link of document.querySelectorAll("nav a")) {
    link.dataset.link ??= link.hash;
    link.href = buildFragment(getLinkChanges(link));
  }
  renderViews(state);
}

function renderViews(state) {
  let opener = null;
  for (const key of VIEW_KEYS.toReversed()) {
    const view = openViews.get(key);
    if (!view || view.value === state.get(key)) continue;
    view.dialog.remove();
    openViews.delete(key);
    opener = view.opener;
  }
  const newKeys = VIEW_KEYS.filter((key) => state.get(key) && !openViews.has(key));
  for (const key of newKeys) {
    const dialog = createDialog(key, state.get(key));
    openViews.set(key, { value: state.get(key), dialog, opener: opener ?? document.activeElement });
    const upperView = openViews.get(VIEW_KEYS.slice(VIEW_KEYS.indexOf(key) + 1).find((key) => openViews.has(key)));
    (upperView?.dialog ?? getElement("page")).before(dialog);
  }
  const top = openViews.get(VIEW_KEYS.findLast((key) => openViews.has(key)))?.dialog;
  for (const element of document.querySelectorAll("#page, dialog")) element.inert = Boolean(top) && element !== top;
  if (newKeys.length) top.focus();
  else opener?.focus({ preventScroll: true });
}

function createDialog(key, value) {
  const view = VIEW_BUILDERS[key](value);
  keepNamesWholeIn(view);
  const closeButton = createButton("✕", closeView, { class: "close", "aria-label": "Close" });
  const attributes = {
    open: "",
    id: `${key}-view`,
    tabindex: -1,
    "aria-modal": true,
    "aria-label": view.firstElementChild.textContent,
  };
  const onclick = (event) => event.target === event.currentTarget && closeView();
  return createElement("dialog", { ...attributes, onclick }, createElement("div", {}, closeButton, view));
}

// Closing undoes the history entry that opened the view, so that Back does not reopen it.
function closeView() {
  const key = VIEW_KEYS.findLast((key) => openViews.has(key));
  if (key && history.state?.openedView === key) history.back();
  else if (key) navigate({ [key]: "" }, { replaces: true });
}

// Keep what the browser scrolls to clear of the filter bar.
function setScrollPadding() {
  document.documentElement.style.scrollPaddingTop = `${(getElement("filter-bar")?.offsetHeight ?? 0) + 8}px`;
}

function showSection(key) {
  const section = [...document.querySelectorAll("section")].find(({ id }) => id === key);
  setScrollPadding();
  section?.scrollIntoView();
  section?.querySelector("h2").focus({ preventScroll: true });
}

function handleClick(event) {
  const [link, figure] = ["a[href^='#']", "td[title], b[title]"].map((selector) => event.target.closest(selector));
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    link.focus({ preventScroll: true }); // Safari does not focus a link that is clicked.
    const changes = getLinkChanges(link);
    navigate(changes, { entry: { openedView: VIEW_KEYS.findLast((key) => changes[key]) } });
    showSection(changes.section);
  } else if (figure) {
    const note = figure.querySelector(".sample-note");
    note ? note.remove() : figure.append(createElement("small", { class: "sample-note" }, figure.title));
  }
}

getElement("static-views").remove();
keepNamesWholeIn(document);
customElements.define("data-table", DataTable);
document.querySelectorAll(".runs.bars > :last-child").forEach(setTabStop);
if (getElement("live")) {
  getElement("static").remove();
  getElement("live").hidden = getElement("filter-bar").hidden = false;
  createFilterControls();
  new ResizeObserver(setScrollPadding).observe(getElement("filter-bar"));
}
document.addEventListener("click", handleClick);
document.addEventListener("keydown", (event) => (event.key === "Escape" ? closeView() : moveBetweenBars(event)));
for (const type of ["pointerover", "focusin"]) document.addEventListener(type, showReadout);
addEventListener("popstate", renderPage);
renderPage();
if (!openViews.size) showSection(getState().get("section"));
document.documentElement.classList.add("scripted");
