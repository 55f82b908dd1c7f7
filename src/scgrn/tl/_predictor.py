"""Common to the prediction calls: reading the fit and its draws, size limits, and storing the result."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any

import pandas as pd
from anndata import AnnData
from scipy import sparse

from scgrn._anndata.results.logic_models import read_probable_models
from scgrn._anndata.results.per_model import POSTERIOR
from scgrn._anndata.results.perturbation import write_prediction
from scgrn._anndata.results.posterior import read_draws
from scgrn._anndata.results.tables import mapping_to_table
from scgrn._prediction.calibrated_network import CalibratedNetwork
from scgrn._prediction.ensemble import NetworkEnsemble
from scgrn._utils.seeds import to_seed
from scgrn._utils.tasks import get_thread_count, run_tasks
from scgrn._utils.types import RngLike
from scgrn._utils.validation import require_count

MAX_STORED_VALUE_COUNT = 30_000_000
MAX_SIMULATED_VALUE_COUNT = 50_000_000_000


def require_size(value_count: int, limit: int, formula: str) -> None:
    if value_count > limit:
        raise ValueError(
            f"Too large: {formula} is {value_count:.2g}, and the limit is {limit:.2g}. Lower one of the factors."
        )


class PredictionContext:
    """The network ensemble of the fit under `key`, and the provenance of a prediction from it."""

    def __init__(
        self,
        adata: AnnData,
        key: str,
        *,
        n_draws: int,
        rivals: bool,
        rng: RngLike,
        n_jobs: int | None,
        reads_all_models: bool = False,
    ) -> None:
        """By default the models that would together be in less than half a draw are not read, to save time."""
        require_count("n_draws", n_draws, 0)
        network_fit = read_probable_models(adata, key, 0 if reads_all_models else 0.5 / max(n_draws, 200))
        require_size(n_draws * len(network_fit.dataset.genes), MAX_STORED_VALUE_COUNT, "`n_draws` x genes")
        posterior = read_draws(adata, key, current=False)
        self.ensemble = NetworkEnsemble(network_fit, posterior, n_draws, rivals, to_seed(rng))
        self.run_tasks = partial(run_tasks, n_jobs=get_thread_count(n_jobs))
        self._adata = adata
        self._source_keys = [key, POSTERIOR.resolve_key(adata, key)] if posterior else [key]
        self._arguments = {"key": key, "n_draws": n_draws, "rivals": rivals, "rng": self.ensemble.seed}

    @cached_property
    def fate_network(self) -> CalibratedNetwork:
        """The network of the genes that determine fates."""
        return CalibratedNetwork(self.ensemble, self.ensemble.fate_gene_indices)

    def write_tables(
        self,
        key: str,
        call: str,
        tables: Mapping[str, pd.DataFrame],
        arguments: Mapping[str, Any],
        *,
        transitions: sparse.csr_matrix | None = None,
        copy: bool,
    ) -> AnnData | None:
        """Store `tables` under `key`, with the call's own `arguments` and the common ones."""
        return write_prediction(
            self._adata,
            key,
            call,
            self.ensemble.network_fit,
            tables,
            arguments={name: mapping_to_table(value) for name, value in arguments.items()} | self._arguments,
            built_on=self._source_keys,
            transitions=transitions,
            copy=copy,
        )
