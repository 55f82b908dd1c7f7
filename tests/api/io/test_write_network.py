"""`io.write_network` and `get.regulons`. Files are parsed with independent readers."""

import json
import re
from itertools import product

import networkx as nx
import pandas as pd
import pytest

import scgrn
from scgrn.io import write_network
from tests.helpers.export_fits import SPECIAL_NAMES, get_nested_gate_fit, get_special_name_fit
from tests.helpers.fitted_systems import TOGGLE, get_fitted_toggle_switch


def get_true_edges(adata):
    if "truth" in adata.uns:
        return {tuple(row) for row in adata.uns["truth"]["edges"].to_numpy().tolist()}
    inputs = {gene: re.findall(r"(g.)([+-])", text) for gene, text in TOGGLE.items()}
    return {(name, gene, int(f"{sign}1")) for gene, pairs in inputs.items() for name, sign in pairs}


@pytest.mark.parametrize("get_fit", [get_fitted_toggle_switch, get_special_name_fit])
def test_graphml_round_trip_equals_true_network(get_fit, tmp_path):
    adata = get_fit()
    write_network(adata, tmp_path / "network.GraphML")
    graph, expected = nx.read_graphml(tmp_path / "network.GraphML"), scgrn.get.graph(adata)
    assert set(graph.edges(data="sign")) == get_true_edges(adata)
    assert dict(graph.edges) == dict(expected.edges)
    assert dict(graph.nodes(data="name")) == {gene: gene for gene in adata.var_names}
    assert dict(graph.nodes(data="model")) == dict(expected.nodes(data="model"))


@pytest.mark.parametrize(("name", "separator"), [("edges.csv", ","), ("edges.tsv", "\t")])
def test_delimited_edges_preserve_names_and_escape_formulas(name, separator, tmp_path):
    write_network(get_special_name_fit(), tmp_path / name)
    table = pd.read_csv(tmp_path / name, sep=separator)
    assert not table["target"].str.match(r"[=+\-@]").any()
    table["target"] = table["target"].replace({"'=1+1": "=1+1", "''@x": "'@x"})
    assert set(table.iloc[:, :3].itertuples(index=False, name=None)) == get_true_edges(get_special_name_fit())


def test_xlsx_stores_names_as_text(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    write_network(get_special_name_fit(), tmp_path / "edges.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "edges.xlsx").active.iter_rows(min_row=2))
    assert {tuple(cell.value for cell in row[:3]) for row in rows} == get_true_edges(get_special_name_fit())
    assert {(row[1].data_type, row[1].number_format, row[3].data_type) for row in rows} == {("s", "@", "n")}


def write_and_read_bnet(adata, path):
    write_network(adata, path)
    return pytest.importorskip("biodivine_aeon").BooleanNetwork.from_file(str(path))


def test_bnet_fixed_points_equal_toggle_switch_fates(tmp_path):
    network = write_and_read_bnet(get_fitted_toggle_switch(), tmp_path / "rules.bnet")
    aeon = pytest.importorskip("biodivine_aeon")
    fixed_points = aeon.FixedPoints.symbolic_vertices(aeon.AsynchronousGraph(network.infer_valid_graph()))
    active_genes = {
        "".join(sorted(gene for gene, value in point.to_named_dict().items() if value))
        for point in fixed_points
    }
    assert active_genes == {"gAgC", "gAgD", "gBgE", "gBgF"}


def test_bnet_parenthesizes_nested_gates(tmp_path):
    network = write_and_read_bnet(get_nested_gate_fit(), tmp_path / "rules.bnet")
    y_rule, z_rule = (network.get_update_function(gene).as_expression() for gene in "yz")
    for a, b, c, y in product([False, True], repeat=4):
        assert y_rule(a=a, b=b, c=c) == ((a and not b) or c)
        assert z_rule(a=a, c=c, y=y) == ((not a or c) and not y)


def test_bnet_records_sanitized_names(tmp_path):
    network = write_and_read_bnet(get_special_name_fit(), tmp_path / "rules.bnet")
    comments = re.findall(r"^# (\w+) is (.*)$", (tmp_path / "rules.bnet").read_text(), re.MULTILINE)
    original_names = {identifier: json.loads(text) for identifier, text in comments}
    assert sorted(original_names.get(name, name) for name in network.variable_names()) == sorted(
        SPECIAL_NAMES
    )


def test_regulons_are_signed_scores_and_min_score_adds_alternative_regulators():
    adata = get_fitted_toggle_switch(mirrored=True)
    regulons, edges = scgrn.get.regulons(adata, min_score=0), scgrn.get.edges(adata)
    assert list(regulons) == ["source", "target", "weight"]
    assert regulons["weight"].tolist() == (edges["sign"] * edges["score"]).tolist()
    assert set(regulons.query("target == 'gC'")["source"]) == {"gA", "gB", "gD"}
    assert len(scgrn.get.regulons(adata).query("target == 'gC'")) == 2


def test_genie3_network_contains_selected_edges(tmp_path):
    adata = get_fitted_toggle_switch()
    scgrn.tl.genie3(adata, n_trees=20)
    write_network(adata, tmp_path / "network.graphml", key="genie3")
    selected = scgrn.get.edges(adata, "genie3").query("selected")
    assert set(nx.read_graphml(tmp_path / "network.graphml").edges) == set(
        zip(selected["regulator"], selected["target"], strict=True)
    )
    with pytest.raises(KeyError, match="fit_logic_models"):
        write_network(adata, tmp_path / "rules.bnet", key="genie3")


def test_network_without_edges_is_written(tmp_path):
    adata = scgrn.datasets.simulate({"a": "none"}, n_cells=100)
    scgrn.tl.fit_logic_models(adata, models={"a": "none"}, pseudotime="true_time")
    for name in ("a.graphml", "a.csv", "a.bnet"):
        write_network(adata, tmp_path / name)
    assert list(nx.read_graphml(tmp_path / "a.graphml")) == ["a"]
    assert pd.read_csv(tmp_path / "a.csv").empty and scgrn.get.regulons(adata).empty
    assert (tmp_path / "a.bnet").read_text() == "targets, factors\na, a\n"


def test_invalid_input_does_not_overwrite_existing_file(tmp_path):
    adata = scgrn.datasets.simulate({"a\x01": "none"}, n_cells=100)
    scgrn.tl.fit_logic_models(adata, models={"a\x01": "none"}, pseudotime="true_time")
    for name, options, message in [
        ("network.graphml", {}, "control characters"),
        ("network.sbml", {}, "write_sbml"),
        ("network.csv", {"min_score": 50}, "between 0 and 1"),
        ("network.bnet", {"min_score": 0.5}, "whole gates"),
    ]:
        (tmp_path / name).write_text("original")
        with pytest.raises(ValueError, match=message):
            write_network(adata, tmp_path / name, **options)
        assert (tmp_path / name).read_text() == "original"
