// The controls, and the first drawing.

const MAX_SUGGESTION_COUNT = 12;

function updateNetwork() {
  const fate = getElement("fate").value;
  drawNetwork({
    focusGene: getSelectedGene(),
    minScore: getElement("min-score").valueAsNumber,
    fateIndex: fate ? Number(fate) : null,
    colorMode: getElement("color-mode").value,
  });
}

function showSelection() {
  const gene = getSelectedGene();
  updateNetwork();
  if (!gene) return;
  showGene(gene);
  getElement("network").scrollIntoView();
}

function initializeSearch() {
  const input = getElement("search");
  input.oninput = () => {
    input.setCustomValidity("");
    const suggestions = searchGenes(input.value).slice(0, MAX_SUGGESTION_COUNT);
    getElement("suggestions").replaceChildren(...suggestions.map((gene) => new Option(gene.name)));
  };
  input.form.onsubmit = (event) => {
    event.preventDefault();
    const [gene] = searchGenes(input.value);
    if (gene) location.hash = getGeneFragment(gene);
    input.setCustomValidity(gene ? "" : `No gene of the fit matches "${input.value}".`);
    input.reportValidity();
  };
}

function initializeControls() {
  const minScore = getElement("min-score");
  minScore.oninput = () => (getElement("min-score-value").value = minScore.valueAsNumber.toFixed(2));
  minScore.oninput();
  getElement("fate").append(...report.branches.map((branch, index) => new Option(branch.name, index)));
  for (const id of ["min-score", "fate", "color-mode"]) getElement(id).onchange = updateNetwork;
  getElement("chart-legend").append(...report.branches.map(({ name, color }) => createLegendEntry(name, color)));
  addEventListener("hashchange", showSelection);
  // A link to the selected gene fires no `hashchange`.
  addEventListener("click", (event) => event.target.hash === location.hash && showSelection());
}

initializeSearch();
initializeControls();
initializeGeneTable();
showGene(edges[0]?.target ?? report.genes.find((gene) => gene.models.length));
showSelection();
