// The data that `payload.py` writes, linked and indexed. The URL's fragment holds the selected gene.

const GENE_FRAGMENT_PREFIX = "#gene=";
const report = JSON.parse(getElement("report-data").textContent);
const genesByName = new Map(report.genes.map((gene) => [gene.name, gene]));

report.genes.forEach((gene, index) => Object.assign(gene, { index, incoming: [], outgoing: [] }));

const edges = report.edges.score.map((_, index) => {
  const edge = Object.fromEntries(Object.entries(report.edges).map(([name, values]) => [name, values[index]]));
  return { ...edge, regulator: report.genes[edge.regulator], target: report.genes[edge.target] };
});

for (const edge of edges.toSorted((first, second) => second.score - first.score)) {
  edge.target.incoming.push(edge);
  edge.regulator.outgoing.push(edge);
}

/** Return the value of each bin, or NaN where it is missing. */
function decodeCurve(gene, encoded) {
  const [lower, upper] = gene.range;
  return Array.from(atob(encoded), (character) => {
    const code = character.charCodeAt(0);
    return code === report.missingCode ? NaN : lower + ((upper - lower) * code) / (report.missingCode - 1);
  });
}

/** Return the genes whose name contains `query` in any case: exact matches first, then prefixes. */
function searchGenes(query) {
  const foldedQuery = query.trim().toLowerCase();
  const rankMatch = ({ name }) =>
    [name === query, name.toLowerCase() === foldedQuery, name.toLowerCase().startsWith(foldedQuery), true].indexOf(true);
  return report.genes
    .filter((gene) => gene.name.toLowerCase().includes(foldedQuery))
    .sort((first, second) => rankMatch(first) - rankMatch(second));
}

function getGeneFragment(gene) {
  return GENE_FRAGMENT_PREFIX + encodeURIComponent(gene.name);
}

function getSelectedGene() {
  return genesByName.get(new URLSearchParams(location.hash.slice(1)).get("gene"));
}

function createGeneLink(gene) {
  return createHtml("a", { href: getGeneFragment(gene) }, gene.name);
}
