// The sortable table of all targets. Only one page of rows is in the DOM.

const PAGE_SIZE = 20;
const GENE_COLUMNS = [
  { heading: "target", getValue: (gene) => gene.name, createCell: createGeneLink },
  {
    heading: "best model",
    getValue: (gene) => gene.models[0].notation,
    createCell: (gene) => createHtml("code", {}, gene.models[0].notation),
  },
  {
    heading: "weight",
    isNumeric: true,
    getValue: (gene) => gene.models[0].weight,
    createCell: (gene) => createProbabilityCell(gene.models[0].weight),
  },
  {
    heading: "best regulator",
    getValue: (gene) => gene.incoming[0]?.regulator.name,
    createCell: (gene) => (gene.incoming.length ? createGeneLink(gene.incoming[0].regulator) : ""),
  },
  {
    heading: "its probability",
    isNumeric: true,
    getValue: (gene) => gene.incoming[0]?.score,
    createCell: (gene) => (gene.incoming.length ? createProbabilityCell(gene.incoming[0].score) : ""),
  },
  { heading: "R²", isNumeric: true, getValue: (gene) => gene.rSquared },
  { heading: "R² of the trend", isNumeric: true, getValue: (gene) => gene.trendRSquared },
  { heading: "time of peak", isNumeric: true, getValue: (gene) => gene.peakTime },
];
const tableState = { column: GENE_COLUMNS[4], isDescending: true, page: 0 };

/** Missing values sort last in either direction. */
function compareGenes(firstGene, secondGene) {
  const { column, isDescending } = tableState;
  const [first, second] = [firstGene, secondGene].map(column.getValue);
  if (first == null || second == null) return (first == null) - (second == null);
  return (column.isNumeric ? first - second : first.localeCompare(second)) * (isDescending ? -1 : 1);
}

function updateGeneTable(changes) {
  const { column: sortColumn, isDescending, page } = Object.assign(tableState, changes);
  const genes = searchGenes(getElement("table-filter").value).filter((gene) => gene.models.length);
  const pageGenes = genes.sort(compareGenes).slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  const createCell = (column, gene) => column.createCell?.(gene) ?? createNumberCell(formatNumber(column.getValue(gene)));
  const table = getElement("gene-table");
  table.tBodies[0].replaceChildren(
    ...pageGenes.map((gene) => createRow(...GENE_COLUMNS.map((column) => createCell(column, gene)))),
  );
  GENE_COLUMNS.forEach((column, index) => {
    table.tHead.rows[0].cells[index].ariaSort = column !== sortColumn ? null : isDescending ? "descending" : "ascending";
  });
  const pageCount = Math.max(1, Math.ceil(genes.length / PAGE_SIZE));
  getElement("table-status").textContent = `${formatCount(genes.length, genes.length, "target")}, page ${page + 1} of ${pageCount}`;
  getElement("previous-page").disabled = page === 0;
  getElement("next-page").disabled = page + 1 === pageCount;
}

function initializeGeneTable() {
  const headings = GENE_COLUMNS.map((column) => {
    const button = createHtml("button", {}, column.heading);
    button.onclick = () => {
      const isDescending = column === tableState.column ? !tableState.isDescending : Boolean(column.isNumeric);
      updateGeneTable({ column, isDescending, page: 0 });
    };
    return createHtml("th", column.isNumeric ? { class: "number" } : {}, button);
  });
  getElement("gene-table").tHead.append(createRow(...headings));
  getElement("table-filter").oninput = () => updateGeneTable({ page: 0 });
  getElement("previous-page").onclick = () => updateGeneTable({ page: tableState.page - 1 });
  getElement("next-page").onclick = () => updateGeneTable({ page: tableState.page + 1 });
  updateGeneTable({});
}
