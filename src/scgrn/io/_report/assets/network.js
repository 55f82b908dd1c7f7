// The interactive network. Node ids are gene indices, so names never reach a selector.

const MAX_OVERVIEW_EDGE_COUNT = 50;
const MAX_NEIGHBORHOOD_EDGE_COUNT = 30;
const NODE_FONT = { size: 13, family: "sans-serif" };
const textContext = Object.assign(document.createElement("canvas").getContext("2d"), {
  font: `${NODE_FONT.size}px ${NODE_FONT.family}`,
});

const graph = cytoscape({
  container: getElement("graph"),
  minZoom: 0.2,
  autounselectify: true,
  style: [
    {
      selector: "node",
      style: {
        label: "data(label)",
        shape: "round-rectangle",
        width: "data(width)",
        height: 22,
        "font-size": NODE_FONT.size,
        "font-family": NODE_FONT.family,
        "text-valign": "center",
        "border-width": 1,
        "border-color": "#222",
        "background-fill": "linear-gradient",
        "background-gradient-direction": "to-right",
        "background-gradient-stop-colors": "data(stopColors)",
        "background-gradient-stop-positions": "data(stopPositions)",
      },
    },
    { selector: "node[?isExternal]", style: { "border-style": "dashed" } },
    { selector: "node[?isFocus]", style: { "border-width": 3 } },
    {
      selector: "edge",
      style: {
        "curve-style": "bezier",
        width: "mapData(score, 0, 1, 0.8, 3.5)",
        opacity: "mapData(score, 0, 1, 0.3, 1)",
        "line-color": "data(color)",
        "target-arrow-color": "data(color)",
        "target-arrow-shape": "data(arrowShape)",
        "target-distance-from-node": 2,
      },
    },
  ],
});

graph.on("tap", "node", (event) => (location.hash = getGeneFragment(report.genes[event.target.id()])));

function makeNodeElement(gene, focusGene, colorMode) {
  const stripes = gene.colors[colorMode].length ? gene.colors[colorMode] : [report.colors.neutral];
  return {
    data: {
      id: String(gene.index),
      label: gene.name,
      width: textContext.measureText(gene.name).width + 12,
      // Two stops for each color make stripes of a gradient.
      stopColors: stripes.flatMap((color) => [color, color]).join(" "),
      stopPositions: stripes
        .flatMap((_, index) => [index, index + 1].map((stop) => `${(100 * stop) / stripes.length}%`))
        .join(" "),
      isExternal: gene.models[0]?.notation === "external",
      isFocus: gene === focusGene,
    },
  };
}

function makeEdgeElement({ regulator, target, sign, score }) {
  const [color, arrowShape] = sign > 0 ? [report.colors.activates, "triangle"] : [report.colors.inhibits, "tee"];
  const endpoints = { source: String(regulator.index), target: String(target.index) };
  return { data: { id: `${regulator.index}-${target.index}`, ...endpoints, score, color, arrowShape } };
}

/** Return the edges that pass the filters, most important first. */
function listEdges({ focusGene, minScore, fateIndex }) {
  const candidates = focusGene ? [...new Set([...focusGene.incoming, ...focusGene.outgoing])] : edges;
  const isOfFate = ({ regulator, target }) => [regulator, target].some((gene) => gene.lineages.includes(fateIndex));
  return candidates.filter((edge) => edge.score >= minScore && (fateIndex === null || isOfFate(edge)));
}

function drawNetwork(options) {
  const { focusGene, colorMode } = options;
  const allEdges = listEdges(options);
  const shownEdges = allEdges.slice(0, focusGene ? MAX_NEIGHBORHOOD_EDGE_COUNT : MAX_OVERVIEW_EDGE_COUNT);
  const genes = new Set([focusGene ?? [], shownEdges.map((edge) => [edge.regulator, edge.target])].flat(2));
  graph.elements().remove();
  graph.add([...Array.from(genes, (gene) => makeNodeElement(gene, focusGene, colorMode)), ...shownEdges.map(makeEdgeElement)]);
  layOutGraph(graph);

  const count = formatCount(shownEdges.length, allEdges.length, "edge");
  getElement("graph-status").textContent = focusGene ? `${count} around ${focusGene.name}` : count;
  const legend = [["activates", report.colors.activates], ["inhibits", report.colors.inhibits], ...report.legends[colorMode]];
  getElement("graph-legend").replaceChildren(...legend.map((entry) => createLegendEntry(...entry)));
}
