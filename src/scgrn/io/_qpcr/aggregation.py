"""Aggregation of one plate's reactions to a samples x genes matrix."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from scgrn._anndata.inputs.preprocessing import MAX_CT_VALUES
from scgrn._anndata.keys import SAMPLE_COLUMN
from scgrn._utils.names import format_names
from scgrn._utils.types import BoolArray, FloatArray, IntArray
from scgrn.io._qpcr.controls import detect_controls
from scgrn.io._qpcr.deduplication import make_names_unique
from scgrn.io._qpcr.plate import Plate
from scgrn.io._qpcr.plausibility import (
    reject_averaged_sentinel,
    reject_cell_groups,
    validate_ct_range,
    validate_spelling,
    warn_about_date_names,
)

logger = logging.getLogger("scgrn")


@dataclass(frozen=True)
class PlateMatrix:
    """One plate as samples x genes arrays. `assay_counts` is the maximum replicate count of each gene."""

    samples: pd.DataFrame
    genes: list[str]
    ct: FloatArray
    failed: BoolArray
    called_fail: BoolArray
    assay_counts: IntArray


def aggregate_reactions(plate: Plate, *, failed_calls: str, repeats: str) -> PlateMatrix:
    """Average the replicates that amplified. If none did, a non-detect takes precedence over a failure."""
    if repeats == "keep":
        plate = _number_replicates(plate)
    genes = list(dict.fromkeys(filter(None, plate.assay_genes)))
    sample_count, gene_count = shape = (len(plate.samples), len(genes))
    if 0 in shape:
        raise ValueError("No Ct values with a gene name were found. Check the header and the separator.")
    if sample_count * gene_count > MAX_CT_VALUES:
        raise ValueError(
            f"{sample_count:,} cells x {gene_count:,} genes exceeds the limit of {MAX_CT_VALUES:,} values. "
            "Check `columns`."
        )
    warn_about_date_names(genes)
    gene_indices = pd.Index(genes).get_indexer(plate.assay_genes)[plate.assay_indices]
    has_gene = gene_indices >= 0
    flat_indices, ct = (plate.sample_indices * gene_count + gene_indices)[has_gene], plate.ct[has_gene]
    has_ct = ~np.isnan(ct)
    validate_ct_range(ct[has_ct], gene_indices[has_gene][has_ct], genes)
    # Instruments also call Fail on every reaction without amplification. Those are non-detects.
    called_fail = plate.called_fail[has_gene] & has_ct
    is_rejected = called_fail & (failed_calls != "keep")
    is_amplified = has_ct & ~is_rejected

    def sum_replicates(selection: BoolArray | slice, weights: FloatArray | None = None) -> np.ndarray:
        sums = np.bincount(flat_indices[selection], weights, minlength=sample_count * gene_count)
        return sums.reshape(shape)

    reaction_counts, amplified_counts = sum_replicates(slice(None)), sum_replicates(is_amplified)
    mean_ct = np.divide(
        sum_replicates(is_amplified, ct[is_amplified]),
        amplified_counts,
        out=np.full(shape, np.nan),
        where=amplified_counts > 0,
    )
    if (reaction_counts != 1).any():
        is_cell = ~detect_controls(plate.samples, ())
        if replicated_genes := format_names(np.array(genes)[(reaction_counts > 1).any(axis=0)]):
            is_compared = is_amplified & is_cell[flat_indices // gene_count]
            reject_cell_groups(reaction_counts[is_cell], (ct - mean_ct.ravel()[flat_indices])[is_compared])
            if repeats == "raise":
                raise ValueError(
                    f"{replicated_genes}: measured more than once in a cell. Pass `repeats='mean'`."
                )
            reject_averaged_sentinel(
                ct[is_amplified], reaction_counts.ravel()[flat_indices[is_amplified]] > 1
            )
            logger.warning("%s: measured more than once in a cell, and averaged.", replicated_genes)
        if missing_count := (reaction_counts[is_cell] == 0).sum():
            is_measured = reaction_counts[is_cell] > 0
            validate_spelling("gene", genes, is_measured.T)
            validate_spelling("cell", plate.samples[SAMPLE_COLUMN][is_cell].tolist(), is_measured)
            logger.warning(
                "%d cell-gene pairs are missing from the file and marked as failed.", missing_count
            )
    valid_counts = sum_replicates(~is_rejected) if failed_calls == "missing" else reaction_counts
    return PlateMatrix(
        samples=plate.samples,
        genes=genes,
        ct=mean_ct,
        failed=valid_counts == 0,
        called_fail=sum_replicates(called_fail) > 0,
        assay_counts=reaction_counts.max(axis=0),
    )


def _number_replicates(plate: Plate) -> Plate:
    """Make each replicate of a gene an assay with a unique name."""
    reactions = pd.DataFrame({"sample": plate.sample_indices, "assay": plate.assay_indices})
    replicate_indices = reactions.groupby(["sample", "assay"]).cumcount().to_numpy()
    assays, assay_indices = np.unique(
        np.c_[plate.assay_indices, replicate_indices], axis=0, return_inverse=True
    )
    genes = [plate.assay_genes[index] for index in assays[:, 0]]
    names = [gene and name for gene, name in zip(genes, make_names_unique(genes), strict=True)]
    return replace(plate, assay_genes=names, assay_indices=assay_indices)
