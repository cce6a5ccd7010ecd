// Build elements. Text is always inserted as text.
const getElement = (id) => document.getElementById(id);

function createElement(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "polygon", "path"].includes(tag);
  const element = isSvg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat())
    if (child) element.append(typeof child === "string" ? escapeUnprintable(child) : child);
  return element;
}

// Return the parts of `text`, with each hyphenated name in an element that wraps only if it is wider than the line.
function keepNamesWhole(text) {
  return text
    .split(/(?<!\S)(\S*-\w\S*)/)
    .map((part, index) => (index % 2 ? createElement("span", { class: "word" }, part) : part));
}

function keepNamesWholeIn(root) {
  const paragraphs = root.querySelectorAll(".ranked p, .ranked .quiet, .lead, .finding-text, header p, .view > .quiet");
  for (const node of [...paragraphs].flatMap((paragraph) => [...paragraph.childNodes]))
    if (node.nodeType === Node.TEXT_NODE) node.replaceWith(...keepNamesWhole(node.data));
}

const createNote = (...children) => createElement("p", { class: "note" }, ...children);
const createCode = (text) => createElement("code", {}, keepNamesWhole(text));

function createButton(text, onclick, attributes = {}) {
  return createElement("button", { type: "button", class: "action", onclick, ...attributes }, text);
}

function createCards(figuresByLabel) {
  const cards = Object.entries(figuresByLabel).map(([label, figure]) => {
    const value = createElement("dd", {}, createElement("b", {}, formatFigure(figure)));
    return createElement("div", {}, createElement("dt", {}, label), value);
  });
  return createElement("dl", { class: "cards" }, cards);
}
