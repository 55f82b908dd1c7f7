"""The position of simulated states relative to the landmarks: the tips of the branches, and the root."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from scgrn._prediction.reference_trajectories import STEPS_PER_BRANCH, ReferenceTrajectories
from scgrn._utils.types import Float32Array, FloatArray, IntArray

# A branch's duration is that of an average cell, so slower runs are classified later.
CLASSIFICATION_STEPS = (np.array([1, 1.5, 2]) * STEPS_PER_BRANCH).astype(int)
_MIN_MARGIN = 0.25
_AVERAGED_STEP_COUNT = 10  # a tip is a mean of cells, so the noise of a run is averaged out too


def compute_tip_margins(squared_distances: FloatArray, squared_gaps: FloatArray) -> FloatArray:
    """States x tips, from the distances of states to landmarks (states x landmarks) and between landmarks.

    The margin is taken along the line to each other landmark, and is the smallest of those: 1 at the tip, and 0
    half way to another landmark. `squared_gaps` may have a first axis of states.
    """
    differences = squared_distances[:, None, :] - squared_distances[:, :-1, None]
    margins = differences / np.maximum(squared_gaps[..., :-1, :], 1e-12)
    tips = np.arange(margins.shape[1])
    margins[:, tips, tips] = np.inf
    return np.asarray(margins.min(axis=2))


def classify_fates(
    reference: ReferenceTrajectories,
    solution: Float32Array,
    genes: IntArray,
    ignored_genes: Sequence[int] = (),
) -> IntArray:
    """For steps x `genes` x runs, the last tip that each run is at; the number of branches stands for none.

    `ignored_genes` are the perturbed ones, whose levels carry no information on the fate.
    """
    rows = CLASSIFICATION_STEPS[len(solution) > CLASSIFICATION_STEPS, None] - np.arange(_AVERAGED_STEP_COUNT)
    means = solution[rows].mean(axis=1, dtype=float).swapaxes(1, 2)
    states = reference.normalize_abundance(means.reshape(-1, len(genes)), genes)
    landmarks, is_used = reference.landmarks[:, genes], ~np.isin(genes, ignored_genes)
    squared_gaps = cdist(landmarks, landmarks, "sqeuclidean")
    squared_distances = cdist(states[:, is_used], landmarks[:, is_used], "sqeuclidean")
    # A state can project onto a tip and yet be far from every cell.
    is_near = squared_distances[:, :-1] < squared_gaps[-1, :-1]
    is_at_tip = is_near & (compute_tip_margins(squared_distances, squared_gaps) >= _MIN_MARGIN)
    tips = np.where(is_at_tip.any(axis=1), is_at_tip.argmax(axis=1), -1).reshape(len(means), -1)
    tips = tips[::-1]  # a delayed run can pass near one tip on its way to another
    return tips[(tips >= 0).argmax(axis=0), np.arange(tips.shape[1])] % (len(reference.branches) + 1)
