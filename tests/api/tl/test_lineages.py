"""Branches are lineages, whatever the root population, stray cells and the order of the cells."""

import logging

import numpy as np
import pandas as pd
import pytest
import scanpy as sc
from anndata import AnnData

import scgrn
from benchmarks.common.edge_cases import load_sergio_case
from benchmarks.common.random_networks import CT_LIMIT, simulate_snapshot
from benchmarks.common.trajectory_data import PANCREAS_TIPS, load_beeline_snapshot, load_pancreas_components


def make_cells(latent, time, noise=0.04, feature_count=12, seed=0):
    """Embed `latent` coordinates isometrically, and add noise."""
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(rng.normal(size=(feature_count, latent.shape[1])))[0]
    adata = AnnData(latent @ axes.T + rng.normal(3, noise, (len(latent), feature_count)))
    adata.obs["time"] = time
    return adata


def simulate_fork(fate_fractions=(0.5, 0.5), cell_count=600, **options):
    """A trunk until time 1, then orthogonal fates until time 2. Cell "0" is the earliest."""
    rng = np.random.default_rng(1)
    time = np.linspace(0, 2, cell_count)
    fate = rng.choice(len(fate_fractions), cell_count, p=fate_fractions)
    arms = np.eye(len(fate_fractions))[fate] * np.maximum(time - 1, 0)[:, None]
    adata = make_cells(np.column_stack([np.minimum(time, 1), arms]), time, **options)
    adata.obs["fate"] = fate
    return adata


def simulate_cycle(cell_count=500):
    phase = np.linspace(0, 2 * np.pi, cell_count, endpoint=False)
    return make_cells(np.column_stack([np.cos(phase), np.sin(phase)]), phase)


def simulate_clusters(centers, cell_count=60):
    cluster = np.repeat(np.arange(len(centers)), cell_count)
    adata = make_cells(centers[cluster], cluster)
    adata.obs["type"] = [f"type{index}" for index in cluster]
    return adata


def find_branches(adata, root="0", **options):
    scgrn.tl.diffmap(adata)
    scgrn.tl.branches(adata, root, **options)
    return adata.obsm["branches"]


def correlate_with_time(adata):
    return adata.obs["wanderlust_pseudotime"].corr(adata.obs["time"], method="spearman")


def fit_one_gene(adata, **options):
    scgrn.tl.fit_logic_models(adata, adata.var_names[:1], max_inputs=1, **options)
    return adata.uns["logic_models"]


@pytest.mark.parametrize("doublet_count", [1, 6])
def test_doublets_of_root_and_tip_do_not_bypass_the_trunk(doublet_count):
    adata = simulate_fork(noise=0.06, feature_count=30)
    tip_cells = np.flatnonzero(adata.obs["fate"] == 0)[-doublet_count:]
    adata.X[tip_cells] = (adata.X[tip_cells] + adata.X[1 : doublet_count + 1]) / 2
    members = find_branches(adata)
    assert members.shape[1] == 2
    assert members[adata.obs["time"] < 0.8].mean().min() > 0.95


def test_rare_fate_is_found_and_keeps_its_progenitors():
    adata = simulate_fork((0.47, 0.47, 0.06), cell_count=1000)
    members = find_branches(adata)
    assert members.shape[1] == 3
    assert members[adata.obs["time"] < 0.8].all(axis=None)
    assert (members[adata.obs["time"] > 1.5].sum(axis=1) == 1).all()


@pytest.mark.parametrize("root_kind", ["label", "cell"])
@pytest.mark.parametrize("root_phase", [0.25, 0.5])
def test_cycling_root_population_is_no_fate_and_comes_first(root_kind, root_phase):
    phase, time = np.linspace(0, 2 * np.pi, 250), np.linspace(0, 3, 450)
    cycle = 0.6 * np.column_stack([np.cos(phase) - 1, np.sin(phase), np.zeros(250)])
    lineage = np.column_stack([np.zeros((450, 2)), time])
    adata = make_cells(np.vstack([cycle, lineage]), np.append(np.zeros(250), time))
    adata.obs["type"] = np.where(adata.obs["time"] > 0, "committed", "stem")
    root = "stem" if root_kind == "label" else str(int(250 * root_phase))
    members = find_branches(adata, root, groupby="type")
    assert members.shape[1] == 1
    assert members.all(axis=None)
    scgrn.tl.wanderlust(adata)
    pseudotime = adata.obs["wanderlust_pseudotime"]
    assert pseudotime[:250].quantile(0.95) < pseudotime[adata.obs["time"] > 0.6].min()


@pytest.mark.parametrize("seed", range(3))
def test_root_cluster_with_half_of_a_linear_process_gives_one_branch_from_its_start(seed):
    rng = np.random.default_rng(seed)
    time = rng.random(600)
    slope, midpoint = rng.choice([-10, 10], 150), rng.random(150)
    means = rng.uniform(1, 10, 150) / (1 + np.exp(-slope * (time[:, None] - midpoint))) + 0.1
    adata = AnnData(rng.poisson(means * rng.lognormal(0, 0.4, (600, 1))).astype("f4"))
    adata.obs["time"], adata.obs["cluster"] = time, np.where(time < 0.5, "progenitor", "mature")
    assert find_branches(adata, "progenitor", groupby="cluster").shape[1] == 1
    assert adata.obs["time"][adata.uns["branches"]["root"]] < 0.1
    scgrn.tl.wanderlust(adata)
    assert correlate_with_time(adata) > 0.98


@pytest.mark.parametrize("convert", [list, np.array, pd.Index])
def test_list_of_cells_as_root_equals_their_label(convert, tmp_path):
    adata = simulate_fork(cell_count=300)
    adata.obs["stage"] = np.where(adata.obs["time"] < 0.2, "early", "late")
    expected = find_branches(adata, "early", groupby="stage")
    root = convert(list(adata.obs_names[adata.obs["stage"] == "early"]))
    pd.testing.assert_frame_equal(find_branches(adata, root), expected)
    scgrn.tl.wanderlust(adata, root=root)
    assert correlate_with_time(adata) > 0.95
    adata.write_h5ad(tmp_path / "a.h5ad")
    with pytest.raises(KeyError, match="'absent'"):
        scgrn.tl.branches(adata, ["0", "absent"])


@pytest.mark.parametrize("cell_count", [300, 2300])
def test_cell_order_and_rng_change_nothing(cell_count):
    adata = simulate_fork(cell_count=cell_count)
    adata.X[50:80] = adata.X[50]
    shuffled = adata[np.random.default_rng(0).permutation(cell_count)].copy()
    for seed, cells in enumerate([adata, shuffled]):
        scgrn.tl.diffmap(cells, rng=seed)
        scgrn.tl.branches(cells, "0", rng=seed)
        scgrn.tl.wanderlust(cells, n_graphs=4, rng=seed)
    for key in ("branches_membership", "wanderlust"):
        pd.testing.assert_frame_equal(shuffled.obsm[key].loc[adata.obs_names], adata.obsm[key], atol=1e-9)


def test_one_populous_component_beyond_a_gap_is_a_later_stage(public_data):
    case = load_sergio_case("DS4", is_poisson=False, has_unspliced=False)
    scgrn.tl.diffmap(case.adata)
    scgrn.tl.branches(case.adata, **case.arguments)
    is_on_a_branch = case.adata.obsm["branches"].any(axis=1)
    assert is_on_a_branch.groupby(case.adata.obs["cell_type"]).mean().min() > 0.9


def test_run_without_a_mask_after_one_with_uses_all_cells_or_raises():
    adata = scgrn.datasets.ffl(150)
    root, mask = adata.uns["truth"]["root"], (adata.obs["true_time"].rank() < 100).to_numpy()
    options = {"targets": adata.var_names[-1:], "max_inputs": 1, "n_trees": 1}
    scgrn.tl.infer_grn(adata, root, mask_obs=mask, **options)
    with pytest.raises(ValueError, match=r"lacks 51 of 150 cells.*tl\.diffmap"):
        scgrn.tl.branches(adata, root)
    scgrn.tl.infer_grn(adata, root, **options)
    assert adata.obs["wanderlust_pseudotime"].notna().all()


def test_one_pseudotime_over_a_fork_is_refused_unless_branches_are_given():
    adata = scgrn.datasets.toggle_switch()
    with pytest.raises(ValueError, match=r"fork into 4 branches.*tl\.branches"):
        fit_one_gene(adata, pseudotime="true_time")
    scgrn.tl.wanderlust(adata, root=adata.uns["truth"]["root"])
    with pytest.raises(ValueError, match="fork into"):
        fit_one_gene(adata)
    assert "logic_models" not in adata.uns
    adata.obs["lineage"] = "pooled"
    assert list(fit_one_gene(adata, branches="lineage")["branches"]["name"]) == ["pooled"]


def test_cycle_is_refused_from_a_root_and_fitted_on_a_given_phase():
    adata = simulate_cycle()
    with pytest.raises(ValueError, match="form a cycle"):
        find_branches(adata)
    scgrn.tl.wanderlust(adata, root="0")
    with pytest.raises(ValueError, match="form a cycle"):
        fit_one_gene(adata)
    assert list(fit_one_gene(adata, pseudotime="time")["branches"]["name"]) == ["all"]


def test_root_at_a_tip_is_refused_given_collection_times():
    adata = simulate_fork()
    adata.obs["day"] = (adata.obs["time"] * 2.49).astype(int)
    with pytest.raises(ValueError, match="wrong end"):
        find_branches(adata, "599", collection_time="day")
    assert find_branches(adata, collection_time="day").shape[1] == 2


def test_branch_from_tip_to_tip_is_refused_given_collection_times():
    adata = simulate_fork()[300:].copy()
    adata.obs["day"] = (adata.obs["time"] * 4).astype(int)
    adata.obs["path"] = (adata.obs["time"] - 1) * np.where(adata.obs["fate"] == 0, -1, 1)
    adata = adata[adata.obs["path"] > -0.8].copy()
    with pytest.raises(ValueError, match="falls before it rises"):
        fit_one_gene(adata, pseudotime="path", collection_time="day")


@pytest.mark.parametrize("tips", [None, ["type3"]])
@pytest.mark.parametrize("seed", range(3))
def test_unrelated_cell_types_are_refused(seed, tips):
    adata = simulate_clusters(np.random.default_rng(seed).uniform(0, 2, (6, 8)))
    with pytest.raises(ValueError, match="no cells lie between the root and 'type"):
        find_branches(adata, "type0", groupby="type", tips=tips)


@pytest.mark.parametrize("noise", [0.1, 0.45])
@pytest.mark.parametrize("type_count", [2, 3, 6, 12])
def test_unrelated_cell_types_with_multiplicative_noise_are_refused(type_count, noise):
    rng = np.random.default_rng(type_count)
    means = rng.lognormal(0, 0.7, (type_count, 12))[rng.integers(type_count, size=600)]
    with pytest.raises(ValueError, match="disconnected clusters"):
        find_branches(AnnData(means * rng.lognormal(0, noise, means.shape)))


def test_steady_states_with_few_cells_in_transit_are_accepted(public_data):
    adata = load_beeline_snapshot("HSC_2000_0")[:200].copy()
    assert find_branches(adata, adata.obs["true_time"].idxmin()).shape[1] >= 3


def test_branches_have_exclusive_cells(public_data):
    adata = load_beeline_snapshot("dyn-BF_2000_0")
    members = find_branches(adata, adata.uns["truth"]["root"])
    assert members.shape[1] == 2
    assert members[members.sum(axis=1) == 1].sum().min() > 100


@pytest.mark.parametrize(
    ("seed", "readout", "has_delay"), [(0, "gaussian", False), (1, "qpcr", True), (2, "qpcr", True)]
)
def test_root_on_a_short_trunk_stays_early_and_gives_one_branch_for_each_fate(seed, readout, has_delay):
    snapshot = simulate_snapshot(seed, readout, has_delay)
    adata = snapshot.adata
    if readout == "qpcr":
        scgrn.pp.ct_to_expression(adata, limit=CT_LIMIT)
    assert find_branches(adata, snapshot.root).shape[1] == 2
    assert snapshot.time[adata.obs_names.get_loc(adata.uns["branches"]["root"])] < 0.05


def test_separate_samples_of_a_time_course_are_bridged():
    angle = np.linspace(0, 2, 5)
    adata = simulate_clusters(2 * np.column_stack([np.cos(angle), np.sin(angle)]))
    assert find_branches(adata, "type0", groupby="type").shape[1] == 1
    scgrn.tl.wanderlust(adata)
    assert correlate_with_time(adata) > 0.95
    assert find_branches(simulate_clusters(np.eye(3)), collection_time="time").any(axis=1).all()


def test_unrelated_population_beside_a_fork_is_left_out_or_refused_as_a_tip(caplog):
    adata = simulate_fork()
    adata.obs["type"] = np.where(np.arange(600) % 10 == 5, "immune", "lineage")
    is_immune = (adata.obs["type"] == "immune").to_numpy()
    adata.X[is_immune] = np.random.default_rng(0).normal(adata.X[150] + 0.8, 0.04, (60, 12))
    with caplog.at_level(logging.WARNING, "scgrn"):
        members = find_branches(adata)
    assert members.shape[1] == 2
    np.testing.assert_array_equal(members.any(axis=1), ~is_immune)
    assert "60 of 600 cells" in caplog.text
    with pytest.raises(ValueError, match="between the root and 'immune'"):
        scgrn.tl.branches(adata, "0", groupby="type", tips="immune")


@pytest.mark.filterwarnings("ignore:The argument neighbors_key is deprecated")
@pytest.mark.parametrize("cell_count", [300, 2300])
def test_paga_reads_the_neighbors_key(cell_count):
    adata = simulate_fork([1], cell_count)
    adata.obs["stage"] = pd.cut(adata.obs["time"], 3, labels=["early", "middle", "late"])
    adata.obsm["latent"] = adata.X
    scgrn.tl.diffmap(adata, use_rep="latent")
    distances = sc.Neighbors(adata, neighbors_key="scgrn_diffmap").distances.tocoo()
    expected = np.linalg.norm(adata.X[distances.row] - adata.X[distances.col], axis=1)
    np.testing.assert_allclose(distances.data, expected, atol=1e-3)
    assert np.bincount(distances.row, minlength=cell_count).min() >= 5
    sc.tl.paga(adata, "stage", neighbors_key="scgrn_diffmap")
    is_connected = adata.uns["paga"]["connectivities"].toarray() > 0
    np.testing.assert_array_equal(is_connected, [[0, 1, 0], [1, 0, 1], [0, 1, 0]])


@pytest.mark.parametrize("component_count", [20, 50])
def test_pancreas_has_four_lineages_through_the_progenitors(public_data, component_count):
    adata = load_pancreas_components(component_count)
    cell_types = adata.obs["cell_type"]
    find_branches(adata, "Ductal", groupby="cell_type")
    assert sorted(cell_types[list(adata.uns["branches"]["branches"]["tip"])]) == PANCREAS_TIPS
    scgrn.tl.branches(adata, "Ductal", groupby="cell_type", tips=PANCREAS_TIPS)
    assert adata.obsm["branches"][cell_types == "Ngn3 high EP"].mean().min() >= 0.8
    assert min((adata.obs["branch"][cell_types == tip] == tip).mean() for tip in PANCREAS_TIPS) >= 0.7
