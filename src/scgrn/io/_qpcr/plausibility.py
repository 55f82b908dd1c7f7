"""Checks for values and names that parse correctly, but indicate a misread or edited file."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from scgrn._utils.ct_sentinels import find_lower_sentinel, find_upper_sentinel
from scgrn._utils.names import format_names
from scgrn._utils.types import BoolArray, FloatArray, IntArray

_MAX_ABSOLUTE_CT = 100
_MAX_OUT_OF_RANGE_FRACTION = 0.02
_MAX_MEDIAN_REPLICATE_COUNT = 8
_MAX_REPLICATE_SD = 0.5  # cycles
_DATE_PATTERN = re.compile(r"\d{1,2}[-. ]+(mar|apr|sep|oct|okt|nov|dec|dez)|\d{4}-\d\d-\d\d.*", re.IGNORECASE)

logger = logging.getLogger("scgrn")


def warn_about_date_names(genes: list[str]) -> None:
    if date_names := [gene for gene in genes if _DATE_PATTERN.fullmatch(gene)]:
        logger.warning(
            "%s: a spreadsheet appears to have converted a gene name, such as Oct4, to a date. Rename it in "
            "`var_names`.",
            format_names(date_names),
        )


def validate_ct_range(ct: FloatArray, gene_indices: IntArray, genes: list[str]) -> None:
    """Warn about isolated values above `_MAX_ABSOLUTE_CT`; raise a ValueError for frequent or negative ones."""
    is_out_of_range = np.abs(ct) > _MAX_ABSOLUTE_CT
    if not is_out_of_range.any():
        return
    out_of_range_counts = np.bincount(gene_indices[is_out_of_range], minlength=len(genes))
    has_invalid_gene = (out_of_range_counts > np.bincount(gene_indices, minlength=len(genes)) / 2).any()
    message = (
        f"{is_out_of_range.sum()} values of {format_names(np.array(genes)[out_of_range_counts > 0])}, such as "
        f"{ct[is_out_of_range][0]:g}, are outside the Ct range of -{_MAX_ABSOLUTE_CT} to {_MAX_ABSOLUTE_CT}."
    )
    if (
        is_out_of_range.mean() > _MAX_OUT_OF_RANGE_FRACTION
        or has_invalid_gene
        or ct.min() < -_MAX_ABSOLUTE_CT
    ):
        raise ValueError(
            f"{message} The file may contain other quantities or have lost its decimal marks. Pass a "
            "non-detect sentinel as `non_detects`, and columns that are not genes as `annotations`."
        )
    logger.warning("%s They are kept, and exceed any detection limit.", message)


def validate_spelling(kind: str, names: Sequence[str], is_measured: BoolArray) -> None:
    """Raise a ValueError if two spellings of one name have disjoint rows of `is_measured`."""
    indices_by_name = defaultdict(list)
    for index, name in enumerate(names):
        words = unicodedata.normalize("NFKC", name).casefold().rstrip(".,;").split()
        indices_by_name["".join(words)].append(index)
    for indices in indices_by_name.values():
        spellings = dict.fromkeys(names[index] for index in indices)
        if len(spellings) > 1 and is_measured[indices].sum(axis=0).max() == 1:
            raise ValueError(
                f"The file spells a {kind} in different ways: {format_names(spellings)}. Use one spelling."
            )


def reject_cell_groups(reaction_counts: IntArray, deviations: FloatArray) -> None:
    """Raise a ValueError if samples have many reactions that, unlike technical replicates, disagree.

    `deviations` are the differences of the amplified reactions from their sample's mean.
    """
    if not reaction_counts.any():
        return
    median_count = np.median(reaction_counts[reaction_counts > 0])
    if (
        median_count > _MAX_MEDIAN_REPLICATE_COUNT
        and len(deviations)
        and deviations.std() > _MAX_REPLICATE_SD
    ):
        raise ValueError(
            f"Most genes have {median_count:g} or more values per sample, which differ by {deviations.std():.1f} "
            "cycles (SD), so the samples appear to be groups of cells. Pass the column that identifies cells as "
            "`columns={'cell': ...}`."
        )


def reject_averaged_sentinel(ct: FloatArray, is_replicate: BoolArray) -> None:
    """Raise a ValueError if a replicate is a non-detect sentinel. Both arrays are per amplified reaction."""
    for sentinel in (find_upper_sentinel(ct), find_lower_sentinel(ct)):
        if sentinel is not None and (ct[is_replicate] == sentinel).any():
            raise ValueError(
                f"The value {sentinel:g} occurs {np.sum(ct == sentinel)} times and appears to be a non-detect "
                f"sentinel, which must not be averaged with a replicate. Pass `non_detects=[{sentinel:g}]`."
            )
