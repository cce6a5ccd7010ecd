// The address is the only state: filters, `section`, `stack`, open views, and each table's `sort.` and `rows.` keys.
const FILTER_KEYS = ["from", "to", ...DATA.dimensions];
const VIEW_KEYS = ["finding", "history", "session"]; // A later view opens on top of an earlier one.

// A fragment without parameters, such as `#tools`, names a section.
function parseFragment(fragment) {
  const text = fragment.slice(1);
  return new URLSearchParams(text && !text.includes("=") ? { section: text } : text);
}

const getState = () => parseFragment(location.hash);

// Return the fragment that results from `changes`, in which an empty value removes its key.
function buildFragment(changes) {
  const state = getState();
  const viewIndex = VIEW_KEYS.findLastIndex((key) => changes[key]);
  const hasFilter = FILTER_KEYS.some((key) => key in changes);
  const staleKeys = [
    ...(changes.section ? VIEW_KEYS : viewIndex < 0 ? [] : VIEW_KEYS.slice(viewIndex + 1)),
    ...(hasFilter ? (changes.section ? FILTER_KEYS : ["section"]) : []),
  ];
  for (const key of staleKeys) state.delete(key);
  for (const [key, value] of Object.entries(changes)) value ? state.set(key, value) : state.delete(key);
  return "#" + state;
}

// `entry` is stored with a new history entry. A change that `replaces` the current entry keeps that one's.
function navigate(changes, { replaces = false, entry = null } = {}) {
  const fragment = buildFragment(changes);
  if (replaces || fragment === "#" + getState()) history.replaceState(history.state, "", fragment);
  else history.pushState(entry, "", fragment);
  renderPage();
}

// The `href` is complete, for a new tab. A click applies the changes to the state at that time.
function createLink(changes, attributes, ...children) {
  const link = new URLSearchParams(changes);
  return createElement("a", { href: buildFragment(changes), "data-link": "#" + link, ...attributes }, ...children);
}

const getLinkChanges = (link) => Object.fromEntries(parseFragment(link.dataset.link ?? link.hash));
