// DOM construction. Strings become text nodes, so a gene's name is never parsed as markup.

function fillElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function createHtml(tag, attributes = {}, ...children) {
  return fillElement(document.createElement(tag), attributes, children);
}

function createSvg(tag, attributes = {}, ...children) {
  const namespace = document.querySelector("svg").namespaceURI;
  return fillElement(document.createElementNS(namespace, tag), attributes, children);
}

function getElement(id) {
  return document.getElementById(id);
}

/** Strings and nodes are wrapped in a `td`; cells are kept. */
function createRow(...cells) {
  const wrapCell = (cell) => (cell instanceof HTMLTableCellElement ? cell : createHtml("td", {}, cell));
  return createHtml("tr", {}, ...cells.map(wrapCell));
}

function createNumberCell(text) {
  return createHtml("td", { class: "number" }, text);
}

function createLegendEntry(label, color) {
  const swatch = createHtml("span", { class: "swatch" });
  swatch.style.background = color;
  return createHtml("span", { class: "legend-entry" }, swatch, label);
}

function createProbabilityCell(probability) {
  const text = probability >= 0.995 ? ">0.99" : probability < 0.005 ? "<0.01" : probability.toFixed(2);
  const cell = createHtml("td", { class: "number bar" }, text);
  cell.style.setProperty("--fraction", probability);
  return cell;
}

function formatNumber(value) {
  return value == null ? "" : value.toFixed(2);
}

function formatCount(shownCount, totalCount, noun) {
  const total = `${totalCount.toLocaleString("en")} ${noun}${totalCount === 1 ? "" : "s"}`;
  return shownCount < totalCount ? `${shownCount.toLocaleString("en")} of ${total}` : total;
}
