"""Time and memory of every step as cells grow, dense and sparse.

time    CPU time at 400 to 400,000 cells
memory  what each step allocates at 40,000 and 400,000 cells
"""

import io
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.sparse import issparse

import scgrn
from benchmarks.common.harness import (
    measure_cpu_seconds,
    run_subcommands,
)
from benchmarks.common.large_data import simulate_dense_cells, simulate_sparse_counts

_FITTED_GENE_COUNT = 12
_DETECTION_LIMIT = 30.0


def _simulate_ct_values(cell_count: int) -> AnnData:
    adata = simulate_dense_cells(cell_count, _FITTED_GENE_COUNT)
    adata.X = np.minimum(_DETECTION_LIMIT - 10 * adata.X + 1, _DETECTION_LIMIT)
    return adata


def _simulate_counts(cell_count: int) -> AnnData:
    return simulate_sparse_counts(cell_count, 200, signal_gene_count=40)


def _render_plot(plot: Callable[..., Any], *arguments: object) -> None:
    figure = plot(*arguments, show=False, return_fig=True)
    figure.savefig(io.BytesIO())
    plt.close(figure)


def _iterate_steps(adata: AnnData) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield every public function that reads the cells, or whose bins and weights follow from their number."""
    pp, tl, get, pl = scgrn.pp, scgrn.tl, scgrn.get, scgrn.pl
    genes, is_ct = adata.var_names[:_FITTED_GENE_COUNT], not issparse(adata.X)
    if is_ct:
        yield "pp.ct_to_expression", partial(pp.ct_to_expression, adata, limit=_DETECTION_LIMIT)
        yield "pp.impute_non_detects", partial(pp.impute_non_detects, adata, copy=True)
    yield "tl.diffmap", partial(tl.diffmap, adata)
    yield "tl.branches", partial(tl.branches, adata, adata.obs["true_time"].idxmin())
    yield "tl.wanderlust", partial(tl.wanderlust, adata)
    if is_ct:
        yield "pp.mask_outliers", partial(pp.mask_outliers, adata, copy=True)
    yield "tl.genie3", partial(tl.genie3, adata, regulators=genes, targets=genes)
    yield "tl.fit_logic_models", partial(tl.fit_logic_models, adata, genes, regulators=genes)
    # One model at all sizes, since a sampler's steps depend on the shape of the posterior.
    target, model = genes[0], f"{genes[1]}+"
    tl.fit_logic_models(adata, target, models=model, key_added="one")
    yield "tl.sample_posterior", partial(tl.sample_posterior, adata, target, models=model, key="one")
    yield "tl.model_evidence", partial(tl.model_evidence, adata, target, models=model, key="one")
    yield "tl.refine_network", partial(tl.refine_network, adata, key_added="refined")
    yield "tl.perturb", partial(tl.perturb, adata, {target: 0.0})
    yield "tl.screen_perturbations", partial(tl.screen_perturbations, adata, target)
    yield "tl.suggest_experiments", partial(tl.suggest_experiments, adata, target, pairs=False)
    yield "get.cells", partial(get.cells, adata, genes)
    yield "get.trends", partial(get.trends, adata)
    yield "get.fit", partial(get.fit, adata)
    for name in ("branches", "wanderlust", "trends", "fit"):
        yield f"pl.{name}", partial(_render_plot, getattr(pl, name), adata)


def _measure_peak_megabytes(function: Callable[[], object]) -> float:
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _print_tables(measure: Callable[[Callable[[], object]], float], cell_counts: Sequence[int]) -> None:
    plt.switch_backend("agg")
    for title, simulate in (("Dense Ct values", _simulate_ct_values), ("Sparse counts", _simulate_counts)):
        for _, step in _iterate_steps(simulate(400)):
            step()  # compiles the kernels
        table = pd.DataFrame(
            {
                cell_count: {name: measure(step) for name, step in _iterate_steps(simulate(cell_count))}
                for cell_count in cell_counts
            }
        )
        table["last / previous"] = table.iloc[:, -1] / table.iloc[:, -2]
        print(title, table.round(2).to_string(), sep="\n", flush=True)


def measure_step_times() -> None:
    _print_tables(measure_cpu_seconds, (400, 4_000, 40_000, 400_000))


def measure_step_memory() -> None:
    _print_tables(_measure_peak_megabytes, (40_000, 400_000))


SUBCOMMANDS = {"time": measure_step_times, "memory": measure_step_memory}

if __name__ == "__main__":
    run_subcommands(SUBCOMMANDS, ["time"], __doc__)
