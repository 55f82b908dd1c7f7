"""GENIE3 on a cluster of processes."""

import numpy as np
import pytest
from anndata import AnnData
from scipy import sparse

import scgrn


def simulate_counts(cell_count=400, gene_count=10):
    rng = np.random.default_rng(0)
    rates = np.exp(rng.normal(size=(cell_count, 2)) @ rng.normal(size=(2, gene_count)))
    return AnnData(sparse.csr_matrix(rng.poisson(rates)))


@pytest.mark.parametrize("method", ["extra_trees", "random_forest"])
def test_genie3_on_the_cluster_equals_the_local_result(cluster, method):
    local = scgrn.tl.genie3(simulate_counts(), method=method, n_trees=50, copy=True)
    remote = scgrn.tl.genie3(simulate_counts(), method=method, n_trees=50, client=cluster, copy=True)
    np.testing.assert_array_equal(remote.varp["genie3"], local.varp["genie3"])
    assert remote.uns["genie3"]["params"]["result_id"] == local.uns["genie3"]["params"]["result_id"]


def test_genie3_is_unchanged_by_a_worker_killed_mid_run(cluster, kill_worker):
    local = scgrn.tl.genie3(simulate_counts(1000), copy=True)
    with kill_worker():
        remote = scgrn.tl.genie3(simulate_counts(1000), client=cluster, copy=True)
    np.testing.assert_array_equal(remote.varp["genie3"], local.varp["genie3"])


def test_client_of_the_wrong_type_raises(cluster):
    with pytest.raises(ValueError, match=r"Client\(cluster\).*LocalCluster"):
        scgrn.tl.genie3(simulate_counts(), client=cluster.cluster)
