"""Every data set with a reference network, as the arguments of `tl.infer_grn` and the references to score against."""

from typing import Any, NamedTuple

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

from benchmarks.common import real_data
from benchmarks.common.beeline_data import load_beeline_case
from benchmarks.common.harness import require_data
from benchmarks.common.random_networks import simulate_inhibitory_fork

SERGIO_MEAN_COUNT = 5
HARISSA_NETWORKS = ("FN4", "CN5", "FN8", "BN8", "Trees10", "Trees20", "Trees50")
BOOLODE_KNOCKOUTS = ("EgrNab", "Eklf", "Fli1", "Fog1", "Gata1", "Gfi1", "Scl", "cJun")


class EdgeCase(NamedTuple):
    """A reference is a table of regulators x targets: 1 for an edge, 0 for none, and NaN where it is not scored."""

    adata: AnnData
    arguments: dict[str, Any]  # of `tl.infer_grn`
    references: dict[str, pd.DataFrame]


def make_reference(edges: pd.DataFrame, regulators: list[str] | None, targets: list[str]) -> pd.DataFrame:
    """Tabulate the first two columns of `edges`. By default, only regulators with an edge are scored."""
    edges = edges.iloc[:, :2].set_axis(["regulator", "target"], axis=1)
    edges = edges[edges["target"].isin(targets) & (edges["regulator"] != edges["target"])]
    table = pd.crosstab(edges["regulator"], edges["target"]).clip(upper=1)
    table = table.reindex(table.index if regulators is None else regulators, columns=targets, fill_value=0)
    return table.mask(table.index.to_numpy()[:, None] == table.columns.to_numpy())


def _make_real_case(
    adata: AnnData, networks: dict[str, pd.DataFrame], target_count: int | None, time_column: str = "hours"
) -> EdgeCase:
    """The candidates are the regulators of any reference, and the targets a random sample of the genes."""
    targets = sorted(np.random.default_rng(0).permutation(adata.var_names.to_numpy())[:target_count])
    references = {
        name: make_reference(edges[edges.iloc[:, 0].isin(adata.var_names)], None, targets)
        for name, edges in networks.items()
    }
    regulators = sorted({name for reference in references.values() for name in reference.index})
    times = adata.obs[time_column]
    adata.obs["stage"] = pd.Categorical(times.map("{:g}".format))
    arguments = {"root": f"{times.min():g}", "groupby": "stage", "collection_time": time_column}
    return EdgeCase(
        adata, arguments | {"n_branches": 1, "regulators": regulators, "targets": targets}, references
    )


def load_mesc_case(target_count: int = 200) -> EdgeCase:
    directory = require_data() / "beeline_mESC"
    adata = AnnData(pd.read_csv(directory / "ExpressionData.csv.gz", index_col=0).T)
    adata.obs["hours"] = adata.obs_names.str.extract(r"_(\d+)h_", expand=False).astype(float)
    adata.uns["log1p"] = {"base": None}
    files = {"ChIP": "chip", "perturbation": "lofgof", "non-specific": "nonspecific", "STRING": "string"}
    networks = {name: pd.read_csv(directory / f"net_{file}.csv.gz") for name, file in files.items()}
    return _make_real_case(adata, networks, target_count)


def load_mdc_case(target_count: int = 150) -> EdgeCase:
    directory = require_data() / "beeline_mDC"
    files = {"ChIP": "ChIP_knockdown", "STRING": "STRING"}
    networks = {name: pd.read_csv(directory / f"refNetwork_{file}.csv") for name, file in files.items()}
    return _make_real_case(real_data.load_beeline_mdc(), networks, target_count)


def load_scode_case() -> EdgeCase:
    string = pd.read_csv(require_data() / "scode" / "net_string.csv")
    return _make_real_case(
        real_data.load_scode(), {"ChIP": real_data.load_scode_reference(), "STRING": string}, None
    )


def _read_time_course(path: str) -> AnnData:
    table = pd.read_csv(require_data() / path).rename(index=str)
    return AnnData(table.drop(columns="time_h").astype(float), obs=table[["time_h"]])


def _list_edges(matrix: pd.DataFrame) -> pd.DataFrame:
    pairs = matrix.stack()
    return pairs[pairs > 0].index.to_frame(index=False)


def load_semrau_case() -> EdgeCase:
    """Retinoic acid is not a gene, so only the three bound factors are scored, with all genes as candidates."""
    adata = _read_time_course("semrau2017/counts.csv.gz")
    edges = _list_edges(pd.read_csv(require_data() / "semrau2017" / "chip_reference.csv", index_col=0))
    case = _make_real_case(adata, {"ChIP": edges}, None, "time_h")
    return case._replace(arguments=case.arguments | {"regulators": None})


def load_renge_case() -> EdgeCase:
    """`"ChIP"` scores the six factors with a bound gene, and `"ChIP, all rows"` all 18, as the peers' authors did."""
    directory = require_data() / "renge_hipsc"
    adata = anndata.read_h5ad(directory / "hipsc.h5ad")
    matrix = pd.read_csv(directory / "chip_reference.csv", index_col=0)
    case, edges, targets = _make_real_case(adata, {}, None, "t"), _list_edges(matrix), list(matrix.columns)
    references = {
        "ChIP": make_reference(edges, None, targets),
        "ChIP, all rows": make_reference(edges, list(matrix.index), targets),
    }
    return EdgeCase(adata, case.arguments | {"regulators": None, "perturbation_key": "ko"}, references)


def load_sergio_case(name: str, *, is_poisson: bool, has_unspliced: bool) -> EdgeCase:
    directory = require_data() / "sergio"
    adata = anndata.read_h5ad(directory / f"{name}.h5ad")
    if is_poisson:
        rng, depth = np.random.default_rng(0), SERGIO_MEAN_COUNT / adata.X.mean()
        adata.X = rng.poisson(depth * adata.X).astype(float)
        adata.layers["unspliced"] = rng.poisson(depth * adata.layers["unspliced"]).astype(float)
    root_index = pd.read_csv(directory / f"{name}_bMat.tab", sep="\t", header=None).sum().argmin()
    genes = list(adata.var_names)
    arguments = {"root": str(root_index), "groupby": "cell_type"}
    return EdgeCase(
        adata,
        arguments | ({"unspliced_layer": "unspliced"} if has_unspliced else {}),
        {"truth": make_reference(pd.read_csv(directory / f"{name}_edges.csv"), genes, genes)},
    )


def load_harissa_case(network: str, replicate: int) -> EdgeCase:
    adata = _read_time_course(f"harissa/{network}/counts_{replicate}.csv.gz")
    matrix = pd.read_csv(require_data() / "harissa" / network / f"true_{replicate}.csv.gz", index_col=0)
    case, genes = _make_real_case(adata, {}, None, "time_h"), list(adata.var_names)
    return EdgeCase(
        adata,
        case.arguments | {"regulators": None, "targets": genes[1:]},
        {"truth": make_reference(_list_edges(matrix), genes, genes[1:])},
    )


def load_boolode_case(knockouts: tuple[str, ...] = BOOLODE_KNOCKOUTS) -> EdgeCase:
    """The controls and the cells of `knockouts`, shuffled and renamed. The root is the earliest control."""
    directory = require_data() / "boolode_knockouts"
    names = {"control": "HSC"} | {gene: f"HSC_ko_{gene}" for gene in knockouts}
    tables = {
        condition: pd.read_csv(directory / name / "ExpressionData.csv.gz", index_col=0).T
        for condition, name in names.items()
    }
    table = pd.concat(tables).sample(frac=1, random_state=0)
    conditions, times = table.index.get_level_values(0), table.index.get_level_values(1).str.split("_").str[1]
    adata = AnnData(table.set_axis([f"cell_{index}" for index in range(len(table))]))
    adata.obs["knockout"] = pd.Categorical(conditions)
    root = adata.obs_names[np.where(conditions == "control", times.astype(float), np.inf).argmin()]
    genes = list(adata.var_names)
    return EdgeCase(
        adata,
        {"root": root} | ({"perturbation_key": "knockout"} if knockouts else {}),
        {
            "truth": make_reference(
                pd.read_csv(directory / "HSC" / "refNetwork.csv")[["Gene1", "Gene2"]], genes, genes
            )
        },
    )


def load_beeline_edge_case(name: str, *, from_root: bool) -> EdgeCase:
    """Without `root`, the arguments are those of `tl.fit_logic_models`."""
    case = load_beeline_case(name)
    genes = list(case.adata.var_names)
    arguments = {"root": case.root} if from_root else {"pseudotime": "pseudotime"}
    return EdgeCase(case.adata, arguments, {"truth": make_reference(case.edges, genes, genes)})


def make_inhibitory_fork_case(seed: int) -> EdgeCase:
    snapshot = simulate_inhibitory_fork(seed)
    genes = list(snapshot.adata.var_names)
    return EdgeCase(
        snapshot.adata, {"root": snapshot.root}, {"truth": make_reference(snapshot.edges, genes, genes)}
    )


def read_renge_scores() -> pd.DataFrame:
    """Regulators x targets: the magnitudes of the coefficients that RENGE's authors stored."""
    return pd.read_csv(require_data() / "renge_hipsc" / "peer_renge.csv.gz", index_col=0).abs()


def read_collectri() -> pd.DataFrame:
    return pd.read_csv(require_data() / "priors" / "collectri_human.csv.gz")[["source", "target", "weight"]]
