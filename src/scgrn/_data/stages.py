"""Stages without a pseudotime: small clusters of similar cells. They do not depend on the cells' order."""

import numpy as np
from scipy import sparse
from scipy.cluster.vq import vq

from scgrn._utils.types import FloatArray, IntArray

CELLS_PER_STAGE = 12
MAX_STAGE_COUNT = 100
_MAX_SAMPLE_SIZE = 5000
_LLOYD_ITERATION_COUNT = 10


def assign_stages(points: FloatArray, centers: FloatArray) -> sparse.csr_array:
    """Stages x cells, with a 1 at each cell's nearest center."""
    labels: IntArray = vq(points, centers)[0]
    cell_count = len(points)
    return sparse.csr_array(
        (np.ones(cell_count), (labels, np.arange(cell_count))), (len(centers), cell_count)
    )


def find_stage_centers(points: FloatArray) -> FloatArray:
    """k-means, on a sample that is sorted by distance from the mean."""
    from sklearn.cluster import kmeans_plusplus  # slow to import, and only some inputs need stages

    order = np.argsort(np.linalg.norm(points - points.mean(axis=0), axis=1), kind="stable")
    sample = points[order[:: -(-len(points) // _MAX_SAMPLE_SIZE)]]
    stage_count = int(np.clip(len(sample) // CELLS_PER_STAGE, 1, MAX_STAGE_COUNT))
    centers = kmeans_plusplus(sample, stage_count, random_state=0)[0]
    # scikit-learn's `KMeans` sums in an order that depends on the number of threads.
    for _ in range(_LLOYD_ITERATION_COUNT):
        stages = assign_stages(sample, centers)
        sizes = stages.sum(axis=1)
        centers = (stages @ sample)[sizes > 0] / sizes[sizes > 0, None]
    return np.asarray(centers)


def cluster_stages(points: FloatArray) -> sparse.csr_array:
    """Stages x cells for the cells x features `points`."""
    return assign_stages(points, find_stage_centers(points))
