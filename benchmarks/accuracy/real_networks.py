"""Real data sets from their raw files to a network, beside published interactions."""

from functools import partial

from anndata import AnnData

import scgrn
from benchmarks.common import real_data
from benchmarks.common.harness import measure_seconds, run_subcommands


def infer_network(name: str, adata: AnnData, **options: object) -> None:
    seconds = measure_seconds(
        partial(scgrn.tl.infer_grn, adata, adata.uns["root"], groupby="cell_type", **options)
    )
    best_models = scgrn.get.models(adata).groupby("target")["effective_model"].first()
    print(
        f"{name}: {adata.n_obs} cells, {len(best_models)} targets, {adata.obsm['branches'].shape[1]} branches, "
        f"{seconds:.0f} s; {best_models.isin(['none', 'external']).sum()} without a regulator; "
        f"{(scgrn.get.edges(adata)['score'] > 0.9).sum()} edges above 0.9",
        flush=True,
    )


def print_results(adata: AnnData, targets: list[str], published_edges: list[tuple[str, str, int]]) -> None:
    """Print the three best models of each of `targets`, and the inferred state of each published edge."""
    for target in targets:
        models = scgrn.get.models(adata, target).drop_duplicates("effective_model")
        models = models.nlargest(3, "effective_weight")[["effective_model", "effective_weight"]]
        print(f"  {target}:", ", ".join(f"{model} {weight:.2f}" for model, weight in models.to_numpy()))
    edges = scgrn.get.edges(adata)
    edges = edges.assign(rank=edges.groupby("target").cumcount() + 1).set_index(["regulator", "target"])
    for regulator, target, sign in published_edges:
        summary = "not found"
        if (regulator, target) in edges.index:
            edge = edges.loc[regulator, target]
            summary = f"sign {edge['sign']:+.0f}, probability {edge['score']:.2f}, rank {edge['rank']:.0f}"
        print(f"  {regulator} on {target}, known {sign:+d}: {summary}")


def run_moignard2013() -> None:
    adata = real_data.load_moignard2013()
    infer_network("moignard2013", adata, tips=["PreMegE", "GMP", "CLP"])
    edges = [("scl", "gata2", 1), ("gfi1", "gata2", -1), ("nfe2", "gata2", 1), ("gfi1b", "gfi1", -1)]
    edges += [("gfi1", "gfi1b", -1), ("gata2", "gfi1b", 1)]
    print_results(adata, ["gata2", "gfi1", "gfi1b"], edges)


def run_guo2010() -> None:
    adata = real_data.load_guo2010()
    infer_network("guo2010", adata)
    edges = [("Nanog", "Gata6", -1), ("Gata6", "Nanog", -1), ("Gata6", "Gata4", 1)]
    print_results(adata, ["Nanog", "Gata6"], edges)


def run_moignard2015() -> None:
    adata = real_data.load_moignard2015()
    infer_network("moignard2015", adata)
    erythroid_genes = ["HbbbH1", "Nfe2", "Gfi1b"]
    print_results(adata, ["Gata1", *erythroid_genes], [("Gata1", gene, 1) for gene in erythroid_genes])


def run_paul2015_subset() -> None:
    adata, erythroid_genes = real_data.load_paul2015_subset(), ["Car1", "Hba-a2", "Ermap"]
    infer_network("paul2015_subset", adata, targets=["Klf1", "Irf8", *erythroid_genes])
    edges = [("Klf1", "Irf8", -1), ("Irf8", "Klf1", -1), *(("Klf1", gene, 1) for gene in erythroid_genes)]
    print_results(adata, ["Klf1", "Irf8"], edges)


SUBCOMMANDS = {
    "moignard2013": run_moignard2013,
    "guo2010": run_guo2010,
    "moignard2015": run_moignard2015,
    "paul2015_subset": run_paul2015_subset,
}

if __name__ == "__main__":
    run_subcommands(SUBCOMMANDS, list(SUBCOMMANDS), __doc__)
