"""A fit whose names are markup, and access to a written report."""

import json
from functools import cache
from html.parser import HTMLParser

import scgrn

SCRIPT_GENE, CLOSING_GENE = "<script>", "</script><img src=x onerror=document.title=1>"
SPECIAL_GENE = "é & 基因/#1+%"
MARKUP_BRANCH = "<b>fate</b>"


@cache
def get_markup_fit():
    """Return the toggle switch, in which gA, gC, gD and the fate gC have the names above."""
    adata = scgrn.datasets.toggle_switch()
    adata.var_names = [SCRIPT_GENE, "gB", CLOSING_GENE, SPECIAL_GENE, "gE", "gF"]
    adata.obs["fate"] = adata.obs["true_fate"].cat.rename_categories({"gC": MARKUP_BRANCH})
    adata.obsm["X_umap"] = adata.X[:, [0, 2]] - adata.X[:, [1, 4]]
    models = {
        SCRIPT_GENE: "gB-",
        "gB": f"{SCRIPT_GENE}-",
        CLOSING_GENE: [f"and({SCRIPT_GENE}+,{SPECIAL_GENE}-)", f"and(gB-,{SPECIAL_GENE}-)"],
        SPECIAL_GENE: f"and({SCRIPT_GENE}+,{CLOSING_GENE}-)",
        "gE": "and(gB+,gF-)",
    }
    options = {"delay": False, "basal": False, "retime": False}
    scgrn.tl.fit_logic_models(adata, models=models, pseudotime="true_time", branches="fate", **options)
    scgrn.tl.perturb(adata, {SCRIPT_GENE: 0.0}, n_draws=8, n_runs=32)
    scgrn.tl.rank_drivers(adata, n_draws=8)
    adata.obs["half"] = ["<u>", "other"] * (adata.n_obs // 2)
    scgrn.tl.compare_conditions(adata, "half", targets=SCRIPT_GENE)
    return adata


class ParsedReport(HTMLParser):
    """The start tags of a report, its visible text, and the data of its scripts."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.payload = [], "", None
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if self.cdata_elem not in ("script", "style"):
            self.text += data
        elif self.tags[-1][1].get("id") == "report-data":
            self.payload = json.loads(data)
