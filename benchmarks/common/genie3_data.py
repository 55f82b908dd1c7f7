"""The data sets of the GENIE3 benchmarks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from benchmarks.common.beeline_data import load_beeline_case, read_genie3_baselines
from benchmarks.common.harness import require_data
from benchmarks.common.real_data import (
    load_beeline_mdc,
    load_beeline_mdc_reference,
    load_scode,
    load_scode_reference,
)

type EdgeCase = tuple[AnnData, pd.DataFrame]  # expression, and true edges as `regulator` and `target`

_CELLS_PER_BLOCK = 5_000


def simulate_factor_model(cell_count: int, gene_count: int, zero_fraction: float = 0.0) -> AnnData:
    """Simulate genes driven by five latent factors; with `zero_fraction`, as sparse log-normalized counts."""
    rng = np.random.default_rng(0)
    loadings = rng.normal(scale=0.6, size=(5, gene_count))
    intercepts = rng.normal(scale=0.7, size=gene_count)

    def draw_signal(row_count: int) -> np.ndarray:
        return np.tanh(rng.normal(size=(row_count, 5))) @ loadings

    if not zero_fraction:
        values = draw_signal(cell_count) + rng.normal(scale=0.5, size=(cell_count, gene_count))
        return AnnData(values.astype(np.float32))
    scales, rates = np.geomspace(0.01, 10, 200), np.exp(draw_signal(200) + intercepts)
    scale = scales[np.argmin([abs(np.exp(-rates * scale).mean() - zero_fraction) for scale in scales])]
    blocks = []
    for start in range(0, cell_count, _CELLS_PER_BLOCK):
        depth = rng.lognormal(sigma=0.3, size=(min(_CELLS_PER_BLOCK, cell_count - start), 1))
        counts = rng.poisson(np.exp(draw_signal(len(depth)) + intercepts) * depth * scale)
        blocks.append(sparse.csr_matrix(np.log1p(counts / depth), dtype=np.float32))
    return AnnData(sparse.vstack(blocks))


def load_dream4_cases() -> Iterator[EdgeCase]:
    directory, columns = require_data() / "dream4_multifactorial", ["regulator", "target", "present"]
    for number in range(1, 6):
        expression = pd.read_csv(directory / f"net{number}_expression.tsv", sep="\t").rename(index=str)
        edges = pd.read_csv(directory / f"net{number}_goldstandard.tsv", sep="\t", names=columns)
        yield AnnData(expression), edges


def load_beeline_cases() -> Iterator[EdgeCase]:
    require_data()
    for case in map(load_beeline_case, read_genie3_baselines().index):
        yield case.adata, case.edges


def load_rna_seq_cases() -> Iterator[EdgeCase]:
    """Yield real cells with reference networks among transcription factors. No default was tuned on these."""
    yield load_scode(), load_scode_reference()
    adata, reference = load_beeline_mdc(), load_beeline_mdc_reference("STRING")
    yield adata[:, adata.var_names.isin(reference["regulator"])].copy(), reference
