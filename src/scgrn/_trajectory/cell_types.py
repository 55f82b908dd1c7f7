"""Detection of discrete cell types, by a latent class model.

Noise stretches each type along its most variable features, so that types touch in a neighbor graph. Unlike a
stretch of a trajectory, however, a type has features that vary independently of each other.
"""

import math

import numpy as np
from scipy.cluster import hierarchy
from scipy.sparse import csgraph
from scipy.spatial.distance import pdist, squareform
from scipy.special import ndtri

from scgrn._trajectory.canonical_order import sample_systematically
from scgrn._trajectory.neighbors import find_central_cell
from scgrn._trajectory.topology import MAX_GAP_FRACTION
from scgrn._utils.ranks import compute_weighted_rank
from scgrn._utils.types import FloatArray, IntArray

_SAMPLE_SIZE = 1000
_MAX_CLASS_COUNT = 30
_MIN_MEAN_CLASS_SIZE = 20
_REFINEMENT_ITERATIONS = 4
_MIN_VARIANCE = 1e-3  # of standardized features
_MAX_DEPENDENCE_Z_SCORE = 4
# In standard deviations. Adjacent segments of a uniform continuum are sqrt(12) apart.
_MIN_SEPARATION = 4


def _compute_class_moments(scores: FloatArray, labels: IntArray) -> tuple[FloatArray, FloatArray]:
    """Return classes x features of means and of variances."""
    weights = (labels == np.arange(labels.max() + 1)[:, None]) / np.bincount(labels)[:, None]
    means = weights @ scores
    return means, weights @ np.square(scores - means[labels]) + _MIN_VARIANCE


def _refine_classes(scores: FloatArray, labels: IntArray) -> IntArray:
    """Run classification EM for a mixture of Gaussians with diagonal covariances."""
    for _ in range(_REFINEMENT_ITERATIONS):
        means, variances = _compute_class_moments(scores, labels)
        deviances = np.square(scores) @ (1 / variances).T - 2 * scores @ (means / variances).T
        deviances += (np.square(means) / variances + np.log(variances)).sum(axis=1)
        best_classes = (deviances - 2 * np.log(np.bincount(labels))).argmin(axis=1)
        labels = np.unique(best_classes, return_inverse=True)[1]
    return labels


def _compute_dependence(scores: FloatArray, labels: IntArray) -> float:
    """Return the z-score of the sum of squared correlations within classes, against independent features."""
    means, variances = _compute_class_moments(scores, labels)
    residuals = (scores - means[labels]) / np.sqrt(variances[labels])
    statistic = expected = 0.0
    for label in range(len(means)):
        block = residuals[labels == label]
        products = block.T @ block
        statistic += np.square(np.triu(products, 1)).sum()
        expected += np.triu(np.outer(np.diag(products), np.diag(products)), 1).sum() / max(len(block) - 1, 1)
    degrees_of_freedom = len(means) * math.comb(scores.shape[1], 2)
    return (statistic / expected - 1) * math.sqrt(degrees_of_freedom / 2) if expected else np.inf


def _compute_separations(scores: FloatArray, labels: IntArray) -> FloatArray:
    """Return each class's distance from the nearest other, in SDs of their cells along the discriminant axis."""
    means, variances = _compute_class_moments(scores, labels)
    differences = means[:, None] - means
    axes = differences / (variances[:, None] + variances)
    projections = np.einsum("cf,ckf->ck", scores, axes[labels])
    _, axis_variances = _compute_class_moments(projections, labels)
    separations = np.vecdot(differences, axes) / np.sqrt((axis_variances + axis_variances.T) / 2)
    np.fill_diagonal(separations, np.inf)
    return np.asarray(separations.min(axis=1))


def _fit_latent_classes(scores: FloatArray) -> IntArray | None:
    """Return the fewest classes within which the features are independent, if there are any."""
    if len(scores) < 2 * _MIN_MEAN_CLASS_SIZE:
        return None
    linkage = hierarchy.ward(scores)
    for class_count in range(1, min(_MAX_CLASS_COUNT, len(scores) // _MIN_MEAN_CLASS_SIZE) + 1):
        labels = _refine_classes(scores, hierarchy.fcluster(linkage, class_count, "maxclust") - 1)
        if _compute_dependence(scores, labels) <= _MAX_DEPENDENCE_Z_SCORE:
            return labels
    return None


def _find_unreached_leaves(centers: FloatArray, root_class: int) -> IntArray:
    """Return the leaves of the spanning tree of `centers` for which one step is most of the way from the root."""
    distances = pdist(centers)
    gaps = squareform(hierarchy.cophenet(hierarchy.single(distances)))[root_class]
    tree = csgraph.minimum_spanning_tree(squareform(distances))
    is_leaf = np.bincount(np.concatenate(tree.nonzero()), minlength=len(centers)) == 1
    return np.flatnonzero(is_leaf & (gaps > MAX_GAP_FRACTION * squareform(distances)[root_class]))


def find_unrelated_types(points: FloatArray, root: int) -> list[int]:
    """Return a cell of each type that `root` does not lead to, if all cells fall into discrete types."""
    cells = sample_systematically(len(points), _SAMPLE_SIZE)
    # Duplicates are no independent samples of a type.
    cells = np.union1d(cells[np.unique(points[cells], axis=0, return_index=True)[1]], [root])
    ranks = np.apply_along_axis(compute_weighted_rank, 0, points[cells], np.ones(len(cells)))
    scores = ndtri((ranks * len(cells) + 0.5) / (len(cells) + 1))
    labels = _fit_latent_classes(scores)
    if labels is None or not labels.any():
        return []
    if np.median(_compute_separations(scores, labels)[labels]) < _MIN_SEPARATION:
        return []
    # Ranks hide the few cells in transit between steady states, which correlate the values themselves.
    centered = points[cells] - points[cells].mean(axis=0)
    sds = centered.std(axis=0)
    if _compute_dependence(centered / np.where(sds > 0, sds, 1), labels) > _MAX_DEPENDENCE_Z_SCORE:
        return []
    means, variances = _compute_class_moments(scores, labels)
    leaves = _find_unreached_leaves(means / np.sqrt(variances.mean(axis=0)), labels[cells == root].item())
    return [find_central_cell(points, cells[labels == leaf]) for leaf in leaves]
