// The selected gene: its fit, its rival models, and its edges.

const MAX_LISTED_TARGET_COUNT = 25;
const LOG_ODDS_PREFIX = "log_odds_";
const EVIDENCE_COLUMNS = Object.keys(report.edges).filter(
  (name) => !["regulator", "target", "sign", "score", "sign_probability"].includes(name),
);

function describeGene(gene) {
  const lineages = gene.lineages.map((index) => report.branches[index].name).join(", ");
  const sentences = [
    !gene.models.length && "A candidate regulator that was not fitted. The curve is its trend.",
    gene.rSquared != null && `R² ${formatNumber(gene.rSquared)} for the best model, ${formatNumber(gene.trendRSquared)} for the trend.`,
    gene.hasClearTrend === false && "It has no clear trend.",
    lineages && `Specific to ${lineages}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

function createModelRow(gene, model, index) {
  const curve = model.notation === "external" ? gene.trend : model.curve;
  const radio = Object.assign(createHtml("input", { type: "radio", name: "model" }), {
    checked: index === 0,
    disabled: !curve,
    onchange: () => drawChart(getElement("gene-chart"), gene, curve),
  });
  const label = createHtml("label", {}, radio, createHtml("code", {}, model.notation));
  if (model.effective) label.append(createHtml("span", { class: "note" }, ` in effect ${model.effective}`));
  return createRow(label, createProbabilityCell(model.weight));
}

function fillEdgeTable(id, geneEdges, otherEnd) {
  const rows = geneEdges
    .slice(0, MAX_LISTED_TARGET_COUNT)
    .map((edge) =>
      createRow(
        createGeneLink(edge[otherEnd]),
        createHtml("td", { title: `sign probability ${formatNumber(edge.sign_probability)}` }, edge.sign > 0 ? "activates" : "inhibits"),
        createProbabilityCell(edge.score),
        ...EVIDENCE_COLUMNS.map((name) => createNumberCell(formatNumber(edge[name]))),
      ),
    );
  const table = getElement(id);
  const numberHeadings = ["probability", ...EVIDENCE_COLUMNS].map((name) =>
    createHtml("th", { class: "number", title: name }, name.replace(LOG_ODDS_PREFIX, "").replaceAll("_", " ")),
  );
  table.caption.textContent = formatCount(rows.length, geneEdges.length, otherEnd);
  table.tHead.replaceChildren(createRow(createHtml("th", {}, otherEnd), createHtml("th", {}, "sign"), ...numberHeadings));
  table.tHead.hidden = !rows.length;
  table.tBodies[0].replaceChildren(...rows);
}

function showGene(gene) {
  getElement("gene-name").replaceChildren(createGeneLink(gene));
  getElement("gene-description").textContent = describeGene(gene);
  drawChart(getElement("gene-chart"), gene, gene.models[0]?.curve ?? gene.trend);
  const modelTable = getElement("gene-models");
  modelTable.hidden = !gene.models.length;
  modelTable.tBodies[0].replaceChildren(...gene.models.map((model, index) => createModelRow(gene, model, index)));
  getElement("evidence-note").hidden = !EVIDENCE_COLUMNS.some((name) => name.startsWith(LOG_ODDS_PREFIX));
  fillEdgeTable("gene-regulators", gene.incoming, "regulator");
  fillEdgeTable("gene-targets", gene.outgoing, "target");
}
