"""The variance of the bin means that the best model explains, on the pancreas as counts and as log1p values.

The regulators are the transcription factors. The figures come from `get.trends` and `get.fit` alone.
"""

from functools import partial

import numpy as np
import pandas as pd
from anndata import AnnData

import scgrn
from benchmarks.common.harness import get_seeds, make_seed_parser, measure_cpu_seconds
from benchmarks.common.real_data import load_pancreas

MARKER_GENES = ["Ins2", "Gcg", "Ghrl", "Arx", "Pax4", "Neurog3"]
TIPS = ["Alpha", "Beta", "Epsilon"]
LAYERS = {"counts": "counts", "log1p": None}
MIN_EXPLAINED_VARIANCE = 0.7
# A trend is clear if at most this fraction of the variance of the bin means is noise between adjacent bins.
MAX_NOISE_FRACTION = 0.2


def score_target(adata: AnnData, target: str) -> dict[str, object]:
    """Each bin is weighted by its cells, so a trunk counts once."""
    bins, curve = scgrn.get.trends(adata, target), scgrn.get.fit(adata, target)
    observed, weights = bins["observed"], bins["n_cells"]
    variance = max(np.cov(observed, aweights=weights, ddof=0), 1e-300)
    differences = observed.groupby(bins["branch"]).diff().dropna()
    noise_variance = np.average(differences**2, weights=weights[differences.index]) / 2
    return {
        "model": curve["model"][0],
        "explained": 1 - np.average((observed - curve["fitted"]) ** 2, weights=weights) / variance,
        "has_clear_trend": 0 < noise_variance <= MAX_NOISE_FRACTION * variance,
    }


def report_fit(adata: AnnData, factors: list[str]) -> None:
    targets = dict.fromkeys([*MARKER_GENES, *factors])
    table = pd.DataFrame([score_target(adata, target) for target in targets], index=list(targets))
    print(table.loc[MARKER_GENES].round(2).to_string())
    clear = table[table.index.isin(factors) & table["has_clear_trend"]]
    is_explained = clear["explained"] >= MIN_EXPLAINED_VARIANCE
    print(
        f"{len(clear)} of {len(factors)} factors have a clear trend. Of these, {is_explained.mean():.0%} have "
        f"at least {MIN_EXPLAINED_VARIANCE:.0%} of their variance explained; "
        f"{(clear['model'] == 'external').sum()} are `external` and {(clear['model'] == 'none').sum()} `none`."
    )
    if not is_explained.all():
        print(clear.loc[~is_explained, ["model", "explained"]].round(2).to_string())


def main() -> None:
    parser = make_seed_parser(__doc__, seed_count=1)
    parser.add_argument("--scales", nargs="+", choices=list(LAYERS), default=list(LAYERS))
    parser.add_argument("--factors", type=int, help="fit a random subset of the factors; by default all")
    parser.add_argument("--cells", type=int, help="use a random subset of the cells; by default all")
    parser.add_argument("--trees", type=int, default=10, help="of GENIE3, which only prioritizes regulators")
    arguments = parser.parse_args()
    pancreas = load_pancreas()
    regulators = list(pancreas.var_names[pancreas.var["is_transcription_factor"]])
    for seed in get_seeds(arguments):
        rng = np.random.default_rng(seed)
        factors = rng.permutation(regulators)[: arguments.factors].tolist()
        cells = np.sort(rng.permutation(pancreas.n_obs)[: arguments.cells])
        options = {
            "groupby": "cell_type",
            "tips": TIPS,
            "regulators": regulators,
            "targets": sorted({*MARKER_GENES, *factors}),
            "n_trees": arguments.trees,
            "rng": seed,
            "n_jobs": 1,
        }
        for scale in arguments.scales:
            adata = pancreas[cells].copy()
            seconds = measure_cpu_seconds(
                partial(scgrn.tl.infer_grn, adata, adata.uns["root"], layer=LAYERS[scale], **options)
            )
            print(f"\n{scale}, seed {seed}: {seconds:.0f} s of CPU", flush=True)
            report_fit(adata, factors)


if __name__ == "__main__":
    main()
