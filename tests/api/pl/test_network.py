"""`pl.network`."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.patches import FancyBboxPatch, Rectangle
from matplotlib.path import Path
from numpy.testing import assert_allclose

from scgrn import get, pl
from scgrn._model.gate_parser import parse_gate
from tests.helpers.plots import (
    BRANCH_NAMES,
    GENE_A,
    GENE_D,
    TRUE_GATE,
    get_edge_arrows,
    get_legend_handles,
    get_visible_texts,
)


def replace_gates(adata, gates):
    """Overwrite the model and edge tables, which are all that `pl.network` reads, to avoid a slow fit."""
    entry = adata.uns["logic_models"]
    table = entry["models"].iloc[[0] * len(gates)]
    entry["models"] = table.assign(target=list(gates), model=gates.values(), effective_model=gates.values())
    inputs = [
        (*gate_input, target) for target, text in gates.items() for gate_input in parse_gate(text).inputs
    ]
    entry["edges"] = pd.DataFrame(inputs, columns=["regulator", "sign", "target"]).assign(score=0.8)
    return adata


def test_edges_end_at_gate_nodes(stored_adata):
    ax = pl.network(stored_adata, show=False)
    arrows, labels = get_edge_arrows(ax), {text.get_position(): text.get_text() for text in ax.texts}
    assert {
        f"{GENE_A} -> gB",
        f"gB -> {GENE_A}",
        f"{GENE_D} -> gC",
        f"gC -> {GENE_D}",
        "gF -> gE",
        "gB -> gE",
    } <= set(arrows)
    assert list(labels.values()).count("AND") == 4 and set(stored_adata.var_names) <= set(labels.values())
    ax.figure.canvas.draw()

    def find_destination_label(arrow):
        codes, vertices = arrow.get_path().codes, arrow.get_path().vertices
        end = vertices[np.flatnonzero(codes == Path.CURVE3)[-1]]
        nodes = {position: label for position, label in labels.items() if "0." not in label}
        return nodes[min(nodes, key=lambda position: np.hypot(*(end - position)))]

    assert [find_destination_label(arrows[edge]) for edge in (f"{GENE_A} -> gB", "gF -> gE")] == ["gB", "AND"]
    arrow_styles = {edge: type(arrows[edge].get_arrowstyle()).__name__ for edge in ("gB -> gE", "gF -> gE")}
    assert arrow_styles == {"gB -> gE": "CurveFilledB", "gF -> gE": "BracketB"}


def test_edges_show_probability_and_membership_in_the_best_model(adata):
    edges = adata.uns["logic_models"]["edges"]
    best = get.models(adata, "gC")["model"][0]
    included_regulator, excluded_regulator = (GENE_A, "gB") if best == TRUE_GATE else ("gB", GENE_A)
    for regulator, score in {included_regulator: 0.25, excluded_regulator: 0.75, GENE_D: 0.9}.items():
        edges.loc[(edges["regulator"] == regulator) & (edges["target"] == "gC"), "score"] = score
    ax = pl.network(adata, "gC", show=False)
    arrows = [
        get_edge_arrows(ax)[f"{name} -> gC"] for name in (included_regulator, excluded_regulator, GENE_D)
    ]
    assert arrows[0].get_linewidth() < arrows[1].get_linewidth() < arrows[2].get_linewidth()
    assert [arrow.get_linestyle() for arrow in arrows] == ["-", ":", "-"]
    assert {"0.25", "0.75", "0.90", "not in best model"} <= set(get_visible_texts(ax.figure))
    assert pl.network(adata, "gC", min_score=0.95, show=False).get_title() == "No edges"


def test_genie3_network_respects_positions_and_max_edges(stored_adata):
    edges = get.edges(stored_adata, "genie3").query("selected")
    positions = {gene: (index, index**2) for index, gene in enumerate(stored_adata.var_names)}
    ax = pl.network(stored_adata, key="genie3", positions=positions, numbers=False, show=False)
    assert set(get_edge_arrows(ax)) == set(edges["regulator"] + " -> " + edges["target"])
    points = np.array(
        [{text.get_text(): text.get_position() for text in ax.texts}[gene] for gene in positions]
    )
    assert_allclose((points - points[0]) / (points[1] - points[0]), list(positions.values()), atol=1e-9)
    truncated_ax = pl.network(stored_adata, key="genie3", max_edges=3, show=False)
    assert len(get_edge_arrows(truncated_ax)) == 3 and f"3 of {len(edges)}" in truncated_ax.get_title()


@pytest.mark.parametrize(
    ("gene_count", "prefix"), [(3, "Gene"), (12, "Gene"), (50, "Gene"), (8, "GeneMUSG0000003116")]
)
def test_node_boxes_do_not_overlap(adata, gene_count, prefix):
    rng, names = np.random.default_rng(gene_count), [f"{prefix}{number}" for number in range(gene_count)]
    templates = ["external", "{}+", "and({}+,{}-)", "or({}-,{}+)", "or(and({}+,{}-),{}+)"]
    gates = {name: rng.choice(templates).format(*rng.permutation(names)) for name in names}
    ax = pl.network(replace_gates(adata, gates), max_edges=150, show=False)
    ax.figure.canvas.draw()
    boxes = [box.get_window_extent() for box in ax.patches if isinstance(box, FancyBboxPatch)]
    assert len(boxes) == gene_count + sum(text.count("(") for text in gates.values())
    assert len(get_edge_arrows(ax)) == sum(text.count("Gene") for text in gates.values())
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert min(text.get_fontsize() for text in ax.texts if text.get_text() in names) >= 9


@pytest.mark.parametrize(
    ("gates", "edges"),
    [
        ({"a": "a+"}, {"a -> a"}),
        ({"a": "and(a+,b-)", "c": "none"}, {"a -> a", "b -> a"}),
        ({"a": "b+", "c": "d-"}, {"b -> a", "d -> c"}),
        ({"a": "none"}, set()),
    ],
)
def test_self_loops_disconnected_components_and_isolated_genes_are_drawn(adata, gates, edges):
    ax = pl.network(replace_gates(adata, gates), show=False)
    ax.figure.canvas.draw()
    assert set(get_edge_arrows(ax)) == edges and set(gates) <= set(get_visible_texts(ax.figure))
    assert all(np.ptp(arrow.get_path().vertices, axis=0).max() > 8 for arrow in get_edge_arrows(ax).values())


def get_node_boxes(ax):
    return {box.get_gid(): box for box in ax.findobj(FancyBboxPatch) if box.get_gid()}


def get_node_colors(ax):
    """Map each gene to the colors of its box, or of its stripes."""
    stripes = [patch for patch in ax.patches if isinstance(patch, Rectangle)]
    return {
        gene: [
            to_hex(patch.get_facecolor())
            for patch in [box, *stripes]
            if patch.get_facecolor()[3]
            and box.get_window_extent().contains(*patch.get_window_extent().get_points().mean(axis=0))
        ]
        for gene, box in get_node_boxes(ax).items()
    }


def replace_edges(adata, edges):
    """Make every target `external`, with the edges `{(regulator, target): score}`."""
    replace_gates(adata, {target: "external" for _, target in edges})
    rows = [(*pair, 1, score) for pair, score in edges.items()]
    adata.uns["logic_models"]["edges"] = pd.DataFrame(rows, columns=["regulator", "target", "sign", "score"])
    return adata


def get_edge_names(ax):
    return {name.replace(" -> ", ">") for name in get_edge_arrows(ax)}


def test_edges_of_targets_without_a_gate_are_drawn_and_weak_ones_look_weak(adata):
    replace_edges(adata, {("a", "x"): 0.95, ("b", "x"): 0.15, ("c", "x"): 0.05})
    ax = pl.network(adata, show=False)
    strong, weak = (get_edge_arrows(ax)[name] for name in ("a -> x", "b -> x"))
    assert get_edge_names(ax) == {"a>x", "b>x"} and strong.get_linestyle() == weak.get_linestyle() == "-"
    assert weak.get_linewidth() < 0.4 * strong.get_linewidth()
    assert weak.get_mutation_scale() < strong.get_mutation_scale()
    assert min(weak.get_edgecolor()[:3]) > 0.5 > min(strong.get_edgecolor()[:3])
    assert get_edge_names(pl.network(adata, min_score=0.01, show=False)) == {"a>x", "b>x", "c>x"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "gB>gC gC>gE gB>gE"),
        ({"depth": 2}, "gB>gC gC>gE gB>gE up>gB gE>down"),
        ({"targets": "gE"}, "gC>gE"),
        ({"max_edges": 1}, "gB>gC"),
    ],
)
def test_neighborhood_follows_directed_paths(adata, options, expected):
    chain = pairwise(["top", "up", "gB", "gC", "gE", "down", "bottom"])
    edges = dict.fromkeys([*chain, ("gB", "gE"), ("gB", "sibling")], 0.9) | {("gB", "gC"): 0.2}
    ax = pl.network(replace_edges(adata, edges), around="gC", **options, show=False)
    assert get_edge_names(ax) == set(expected.split()) and ax.get_title().startswith("Around gC")
    boxes = get_node_boxes(ax)
    assert max(boxes, key=lambda gene: boxes[gene].get_linewidth()) == "gC"


def test_neighborhood_keeps_gates_whole_and_shows_an_isolated_gene(adata):
    replace_gates(adata, {"gC": "and(gB+,gE-)", "gF": "none"})
    assert get_edge_names(pl.network(adata, around="gB", max_edges=1, show=False)) == {"gB>gC", "gE>gC"}
    ax = pl.network(adata, around="gF", show=False)
    assert list(get_node_boxes(ax)) == ["gF"] and ax.get_title() == "No edges around gF"


def test_fate_selects_the_edges_of_its_genes(stored_adata):
    """In the toggle switch, gB and gE are high on the way to the fate gE."""
    ax = pl.network(stored_adata, fate=BRANCH_NAMES["gE"], show=False)
    assert set(get_node_boxes(ax)) == {GENE_A, "gB", "gE", "gF"} and BRANCH_NAMES["gE"] in ax.get_title()


def test_nodes_have_the_legend_colors_of_their_lineages(stored_adata):
    ax = pl.network(stored_adata, show=False)
    ax.figure.canvas.draw()
    legend = get_legend_handles(ax)
    true_fates = {GENE_A: ["gC", "gD"], "gB": ["gE", "gF"], GENE_D: ["gD"]} | {
        g: [g] for g in ("gC", "gE", "gF")
    }
    assert get_node_colors(ax) == {
        gene: [to_hex(legend[BRANCH_NAMES[fate]].get_facecolor()) for fate in fates]
        for gene, fates in true_fates.items()
    }
    uncolored_boxes = get_node_boxes(pl.network(stored_adata, color=None, show=False))
    assert len({box.get_facecolor() for box in uncolored_boxes.values()}) == 1


def test_later_peaks_are_lighter(adata):
    bins = adata.uns["logic_models"]["bins"]
    times = adata.uns["logic_models"]["nodes"]["position"].to_numpy()
    for gene, peak_time in {"gB": 0.1, "gE": 0.5, "gF": 0.9}.items():
        bins.loc[bins["gene"] == gene, "trend"] = 1000 * (1 - (times - peak_time) ** 2)
    boxes = get_node_boxes(pl.network(adata, color="peak_time", show=False))
    assert np.all(np.diff([boxes[gene].get_facecolor()[1] for gene in ("gB", "gE", "gF")]) > 0.05)


def test_default_of_a_large_network_shows_its_core_legibly(adata):
    hubs = [f"hub{number}" for number in range(5)]
    edges = {(hubs[number % 5], f"leaf{number}"): 1 - 0.01 * (number % 5) for number in range(2000)}
    ax = pl.network(replace_edges(adata, edges | dict.fromkeys(pairwise(hubs), 0.6)), show=False)
    ax.figure.canvas.draw()
    assert "(50 of 2,004 edges)" in ax.get_title()
    assert get_edge_names(ax) >= {f"{first}>{second}" for first, second in pairwise(hubs)}
    assert all(sum(name.startswith(hub) for name in get_edge_names(ax)) >= 6 for hub in hubs)
    boxes = [box.get_window_extent() for box in get_node_boxes(ax).values()]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert ax.figure.get_figwidth() < 13 and min(text.get_fontsize() for text in ax.texts) >= 9


@pytest.mark.parametrize("dpi", [60, 300])
def test_arrows_start_and_end_on_the_boxes(adata, dpi):
    ax = pl.network(replace_edges(adata, {("LongName", "x"): 0.9, ("x", "LongName"): 0.9}), show=False)
    ax.figure.set_dpi(dpi)
    ax.figure.canvas.draw()
    vertices = ax.transData.transform(get_edge_arrows(ax)["LongName -> x"].get_path().vertices)
    for gene, point in {"LongName": vertices[0], "x": vertices[4]}.items():
        box, tolerance = get_node_boxes(ax)[gene].get_window_extent(), 4 * dpi / 72
        assert box.padded(tolerance).contains(*point) and not box.padded(-tolerance).contains(*point)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"around": "gc"}, "Did you mean 'gC'"),
        ({"around": []}, "empty"),
        ({"fate": "f"}, "Did you mean 'F'"),
        ({"depth": 0}, "`depth`"),
        ({"color": "red"}, "`color` must be one of"),
        ({"key": "genie3", "fate": "F"}, "GENIE3"),
        ({"key": "genie3", "color": "lineage"}, "GENIE3"),
    ],
)
def test_invalid_selection_raises(stored_adata, options, message):
    with pytest.raises((KeyError, ValueError), match=message):
        pl.network(stored_adata, **options)
