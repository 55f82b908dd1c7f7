"""The argument `perturbation_key`."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from anndata import AnnData

from scgrn._anndata.inputs.expression import get_all_genes, require_label_column
from scgrn._anndata.inputs.gene_names import match_gene_names
from scgrn._anndata.inputs.time_axis import TimeAxisInput
from scgrn._data.ordered_cells import MIN_CELLS_PER_BRANCH, OrderedCells
from scgrn._utils.names import format_names
from scgrn._utils.types import BoolArray

MAX_CONDITION_BRANCHES = 200
# The fraction of a condition's cells that must lie on one branch alone for the condition to follow that branch.
_MIN_EXCLUSIVE_FRACTION = 0.03
_GENE_SEPARATORS = r"[\s+,;|_]+"
_CONTROL_LABEL = "ctrl"  # also the symbol of a gene, which only a label of the same case names

logger = logging.getLogger("scgrn")


def read_knockouts(adata: AnnData, key: str) -> pd.Series:
    """The knocked-out gene of each cell; "" for a control."""
    require_label_column(adata, key, "perturbation_key")
    labels = adata.obs[key].astype(object).fillna("").astype(str).str.strip()
    genes, names = get_all_genes(adata), pd.Series(sorted(set(labels) - {""}), dtype=str)
    matches = {
        label: gene
        for label, gene in match_gene_names(list(names), genes).items()
        if label == gene or label.lower() != _CONTROL_LABEL
    }
    controls = names[~names.isin(matches)]
    parts = controls.str.split(_GENE_SEPARATORS, regex=True).set_axis(controls).explode()
    # As a control, such a cell would hide the effect of its knock-out.
    if (
        is_gene := parts.isin(
            match_gene_names(sorted(set(parts[parts.str.lower() != _CONTROL_LABEL])), genes)
        )
    ).any():
        raise ValueError(
            f"In `obs[{key!r}]`, {format_names(parts.index[is_gene].unique())} contain the name of a gene, but are "
            "not one. Give each cell the name of one gene, and exclude cells with several by `mask_obs`."
        )
    if not matches:
        raise ValueError(
            f"`obs[{key!r}]` must name knocked-out genes, but none of its values is a gene: {format_names(names)}."
        )
    logger.info(
        "%d genes are knocked out. The controls are labeled %s.", len(matches), format_names(controls)
    )
    return labels.map(matches).fillna("").astype(str)


def _find_followed_branches(cells: OrderedCells, is_selected: BoolArray) -> list[int]:
    """The branches on which the selected cells go beyond the trunk, or else the one that has most of them."""
    is_member = cells.membership[is_selected] > 0
    counts, exclusive_counts = is_member.sum(axis=0), is_member[is_member.sum(axis=1) == 1].sum(axis=0)
    followed = np.flatnonzero(exclusive_counts >= max(_MIN_EXCLUSIVE_FRACTION * len(is_member), 1))
    branches = followed.tolist() or [int(counts.argmax())]
    return [branch for branch in branches if counts[branch] >= MIN_CELLS_PER_BRANCH]


def _require_time_spans(cells: OrderedCells) -> None:
    if (times := cells.collection_times) is None:
        return
    branches = zip(cells.branch_names, cells.membership[:, cells.branch_indices].T > 0, strict=True)
    if names := [name for name, is_member in branches if not np.ptp(times[is_member])]:
        raise ValueError(
            f"`collection_time` must take two values or more in each condition, but has one on {format_names(names)}. "
            "Omit `collection_time`, or exclude these cells with `mask_obs`."
        )


def split_by_knockout(time_axis: TimeAxisInput, knockouts: pd.Series) -> TimeAxisInput:
    """Give each condition its own copy of the branches that it follows. Cells on none of them are left out."""
    cells, labels = time_axis.cells, knockouts.to_numpy()[time_axis.cell_indices]
    copies = [
        (condition, branch)
        for condition in sorted(set(labels))
        for branch in _find_followed_branches(cells, labels == condition)
    ]
    fitted = [
        (column, cells.branch_indices.index(branch))
        for column, (_, branch) in enumerate(copies)
        if branch in cells.branch_indices
    ]
    if not 1 <= len(fitted) <= MAX_CONDITION_BRANCHES:
        raise ValueError(
            f"The conditions of `perturbation_key` have {len(fitted)} branches of {MIN_CELLS_PER_BRANCH} cells or "
            f"more, and from 1 to {MAX_CONDITION_BRANCHES} can be fitted. Select conditions with `mask_obs`."
        )
    conditions, branches = map(list, zip(*copies, strict=True))
    if dropped := sorted(set(labels).difference(conditions)):
        logger.warning(
            "Too few cells to fit the conditions %s.", format_names(name or "control" for name in dropped)
        )
    membership = cells.membership[:, branches] * (labels[:, None] == np.array(conditions))
    rows = membership.any(axis=1)
    columns, originals = map(list, zip(*fitted, strict=True))
    split_cells = replace(
        cells,
        pseudotime=np.where(membership > 0, cells.pseudotime[:, branches], np.nan)[rows],
        membership=membership[rows],
        branch_indices=columns,
        branch_names=[
            cells.branch_names[original]
            + (f" ({conditions[column]} knock-out)" if conditions[column] else "")
            for column, original in fitted
        ],
        collection_times=None if cells.collection_times is None else cells.collection_times[rows],
        branch_durations=None if cells.branch_durations is None else cells.branch_durations[originals],
        knockouts=tuple(conditions),
    )
    _require_time_spans(split_cells)
    return time_axis._replace(cells=split_cells, cell_indices=time_axis.cell_indices[rows])
