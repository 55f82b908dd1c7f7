"""Concatenation of plates into one cells x genes dataset."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from scgrn._anndata.keys import CONTROL_COLUMN, PLATE_COLUMN, SAMPLE_COLUMN
from scgrn._anndata.results.qpcr import QpcrDataset
from scgrn._utils.names import format_names
from scgrn.io._qpcr.aggregation import PlateMatrix
from scgrn.io._qpcr.controls import detect_controls
from scgrn.io._qpcr.deduplication import make_names_unique
from scgrn.io._qpcr.fields import is_number, normalize_label, parse_number

logger = logging.getLogger("scgrn")


def merge_plates(
    plates: dict[str, PlateMatrix], *, join: str, controls: str, control_names: Collection[str]
) -> QpcrDataset:
    """Align the plates by gene, concatenate their samples, and drop or flag the control wells."""
    matrices = plates.values()
    genes, dropped_genes = _join_genes(matrices, join)
    gene_indexers = [pd.Index(plate.genes).get_indexer(genes) for plate in matrices]

    def stack_arrays(arrays: Iterable[np.ndarray], fill_value: float) -> np.ndarray:
        return np.vstack(
            [
                np.where(indexer >= 0, array[..., indexer], fill_value)
                for array, indexer in zip(arrays, gene_indexers, strict=True)
            ]
        )

    obs, ct = _concatenate_samples(plates), stack_arrays((plate.ct for plate in matrices), np.nan)
    is_control = detect_controls(obs, control_names)
    control_wells = obs.loc[is_control, [PLATE_COLUMN, SAMPLE_COLUMN]].assign(
        n_amplified=(~np.isnan(ct[is_control])).sum(axis=1)
    )
    is_kept = ~is_control | (controls == "keep")
    if not is_kept.any():
        raise ValueError(
            f"Every sample is a control well ({format_names(obs[SAMPLE_COLUMN])}). Pass `controls='keep'`."
        )
    if not is_kept.all():
        logger.warning(
            "%d control wells are dropped: %s.",
            len(control_wells),
            format_names(control_wells[SAMPLE_COLUMN].unique()),
        )
    obs, ct = obs[is_kept], ct[is_kept]
    columns = {name: _convert_column(name, obs[name]) for name in obs} | {CONTROL_COLUMN: is_control[is_kept]}
    cells = pd.DataFrame(columns, index=_make_cell_names(obs))
    if (is_empty := np.isnan(ct).all(axis=1)).any():
        logger.warning(
            "Nothing amplified in %s. Consider removing these cells.", format_names(cells.index[is_empty])
        )
    return QpcrDataset(
        cells=cells,
        genes=genes,
        ct=ct,
        failed=stack_arrays((plate.failed for plate in matrices), True)[is_kept],
        called_fail=stack_arrays((plate.called_fail for plate in matrices), False)[is_kept],
        n_assays=stack_arrays((plate.assay_counts for plate in matrices), 0).max(axis=0),
        controls=control_wells,
        dropped_genes=dropped_genes,
    )


def _join_genes(plates: Collection[PlateMatrix], join: str) -> tuple[list[str], list[str]]:
    """Return the genes that the inner or outer `join` keeps, and those that it drops."""
    plate_counts = Counter(gene for plate in plates for gene in plate.genes)
    incomplete_genes = [gene for gene, count in plate_counts.items() if count < len(plates)]
    spelling_counts = Counter(map(normalize_label, incomplete_genes))
    if variants := [gene for gene in incomplete_genes if spelling_counts[normalize_label(gene)] > 1]:
        raise ValueError(
            f"The plates spell a gene in different ways: {format_names(variants)}. Use one spelling."
        )
    if join == "outer" or not incomplete_genes:
        return list(plate_counts), []
    if len(incomplete_genes) == len(plate_counts):
        raise ValueError("No gene is on every plate. Pass `join='outer'`, or read the plates separately.")
    logger.warning(
        "%s: not on every plate, and dropped. `join='outer'` keeps them.", format_names(incomplete_genes)
    )
    return [gene for gene in plate_counts if gene not in incomplete_genes], incomplete_genes


def _concatenate_samples(plates: dict[str, PlateMatrix]) -> pd.DataFrame:
    tables = []
    for plate_name, plate in plates.items():
        # A plate column in the file is kept. With several files, `plate_name` becomes its prefix.
        prefix = f"{plate_name}:" if len(plates) > 1 else ""
        labels = prefix + plate.samples[PLATE_COLUMN] if PLATE_COLUMN in plate.samples else plate_name
        tables.append(plate.samples.assign(**{PLATE_COLUMN: labels}))
    obs = pd.concat(tables, ignore_index=True).fillna("")
    # h5ad and zarr cannot store a slash in a column name. `CONTROL_COLUMN` is reserved.
    column_names = make_names_unique([CONTROL_COLUMN, *(name.replace("/", "_") for name in obs.columns)])
    return obs.set_axis(column_names[1:], axis=1)


def _convert_column(name: str, column: pd.Series) -> np.ndarray | pd.Categorical:
    """Convert an annotation to floats if all its non-empty fields are numeric, otherwise to a categorical."""
    codes, categories = pd.factorize(column.to_numpy(dtype=object))
    is_identifier = name in (SAMPLE_COLUMN, PLATE_COLUMN)
    if not is_identifier and any(categories) and all(map(is_number, filter(None, categories))):
        return np.array([parse_number(field) for field in categories])[codes]
    return pd.Categorical.from_codes(codes, pd.Index(categories, dtype=object))


def _make_cell_names(obs: pd.DataFrame) -> pd.Index:
    """Return unique sample names, prefixed with the plate if any name occurs on several plates."""
    names = obs[SAMPLE_COLUMN]
    if (
        not names.is_unique
        and obs.drop_duplicates([PLATE_COLUMN, SAMPLE_COLUMN])[SAMPLE_COLUMN].duplicated().any()
    ):
        names = obs[PLATE_COLUMN] + ":" + names
    if not names.is_unique:
        logger.warning(
            "%s: the name of several wells, which are numbered and kept as separate cells.",
            format_names(names[names.duplicated()].unique()),
        )
    return pd.Index(make_names_unique(names.tolist()), dtype=object)
