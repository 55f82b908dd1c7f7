"""`io.write_report`: the file. `tests/integration/test_report_browser.py` opens it."""

import base64
import hashlib
import json
import pickle
from importlib.resources import files

import anndata
import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import scgrn
from benchmarks.common.tiled_fit import tile_targets
from scgrn import get
from scgrn._anndata.results.migrations import FORMAT_VERSION
from tests.helpers.export_fits import SPECIAL_NAMES, get_special_name_fit
from tests.helpers.reports import CLOSING_GENE, MARKUP_BRANCH, SCRIPT_GENE, ParsedReport, get_markup_fit
from tests.helpers.workflow import read_fixture


@pytest.fixture
def write_report(tmp_path):
    def write_and_parse(adata, **options):
        scgrn.io.write_report(adata, tmp_path / "report.html", **options)
        return ParsedReport(tmp_path / "report.html")

    return write_and_parse


def test_names_and_title_create_no_element_and_nothing_is_linked(write_report):
    report = write_report(get_markup_fit(), title="<i>title</i>")
    tags = [tag for tag, _ in report.tags]
    assert (tags.count("script"), tags.count("img")) == (3, 1) and not {"b", "i", "u"} & set(tags)
    assert all(text in report.text for text in ("<i>title</i>", MARKUP_BRANCH, f"{SCRIPT_GENE} knocked out"))
    urls = [
        attributes[name] for _, attributes in report.tags for name in ("src", "href") if name in attributes
    ]
    assert urls and all(url.startswith(("#", "data:")) for url in urls)


def test_curves_edges_and_quality_are_those_of_get(write_report):
    adata = get_markup_fit()
    payload = write_report(adata).payload
    names = [gene["name"] for gene in payload["genes"]]
    gene = payload["genes"][names.index(CLOSING_GENE)]

    def assert_curve_equals(encoded, expected):
        lower, upper = gene["range"]
        values = lower + (upper - lower) * np.frombuffer(base64.b64decode(encoded), np.uint8) / 254
        assert_allclose(values, expected, atol=0.51 * (upper - lower) / 254)

    assert_curve_equals(gene["observed"], get.trends(adata, CLOSING_GENE)["observed"])
    models = get.models(adata, CLOSING_GENE)
    assert [model["notation"] for model in gene["models"]] == list(models["model"])
    assert_allclose([model["weight"] for model in gene["models"]], models["weight"], rtol=1e-3)
    assert_curve_equals(gene["trend"], get.trends(adata, CLOSING_GENE)["trend"])
    curves = {model["notation"]: model["curve"] for model in gene["models"] if "curve" in model}
    assert models["model"][0] in curves
    for notation, curve in curves.items():
        assert_curve_equals(curve, get.fit(adata, CLOSING_GENE, notation)["fitted"])
    assert gene["rSquared"] == pytest.approx(get.fit_quality(adata, CLOSING_GENE)["r_squared"][0], rel=1e-3)
    columns = (payload["edges"][name] for name in ("regulator", "target", "sign", "score"))
    scores = {
        (names[first], names[second], sign): score
        for first, second, sign, score in zip(*columns, strict=True)
    }
    expected = get.edges(adata).query("score >= 0.01").set_index(["regulator", "target", "sign"])["score"]
    assert scores == pytest.approx(expected.to_dict(), rel=1e-3)


def test_predictions_are_those_of_get(write_report):
    adata = get_markup_fit()
    text = " ".join(write_report(adata).text.split())
    for driver in get.drivers(adata).groupby("fate").head(1).itertuples():
        assert f"{driver.regulator} {'needed' if driver.sign > 0 else 'opposes'} {driver.score:.2f}" in text
    for effect in get.effects(adata).itertuples():
        assert f"{effect.gene} {effect.before:.3g} {effect.after:.3g} {effect.log2_fold_change:+z.2f}" in text
    for fate in get.fates(adata).itertuples():
        assert f"{fate.unperturbed:.2f} {fate.perturbed:.2f} {fate.shift:+z.2f}" in text
    assert "other against <u>" in text


def test_report_is_reproducible_and_changes_nothing(tmp_path):
    adata, figure_numbers = get_markup_fit().copy(), plt.get_fignums()
    state = pickle.dumps((adata.uns, adata.obs))
    for name in ("first.html", "second.htm"):
        scgrn.io.write_report(adata, str(tmp_path / name))
    assert (tmp_path / "first.html").read_bytes() == (tmp_path / "second.htm").read_bytes()
    assert pickle.dumps((adata.uns, adata.obs)) == state and plt.get_fignums() == figure_numbers


def test_fit_without_embedding_or_predictions(write_report):
    report = write_report(get_special_name_fit())
    assert {gene["name"] for gene in report.payload["genes"]} == set(SPECIAL_NAMES)
    assert "img" not in dict(report.tags) and "None is stored. Run scgrn.tl.perturb" in report.text


def test_outdated_results_are_named(write_report):
    adata = get_markup_fit().copy()
    assert "cells have been subset" in write_report(adata[:50]).text
    scgrn.tl.fit_logic_models(adata, models={"gB": "none"}, pseudotime="true_time", branches="fate")
    report = write_report(adata)
    assert "perturbation belongs to an earlier fit" in report.text and "knocked out" not in report.text
    assert report.payload["edges"]["score"] == []


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_saved_file_of_each_format_is_reported(write_report, version):
    report = write_report(read_fixture(version))
    assert "Ery/Mk" in report.text and "gY knocked out" in report.text


def test_size_allows_2000_targets_in_20_megabytes(tmp_path):
    sizes = []
    for copy_count in (1, 21):
        scgrn.io.write_report(tile_targets(get_markup_fit(), copy_count), tmp_path / "report.html")
        sizes.append((tmp_path / "report.html").stat().st_size)
    assert sizes[0] < sizes[1] and sizes[0] + 20 * (sizes[1] - sizes[0]) < 20e6  # for each 100 targets


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("report.h5ad", {}, "must be one of .html"),
        ("report.html", {"basis": "tsne"}, "not an embedding"),
        ("report.html", {"key": "missing"}, "Run `scgrn.tl.fit_logic_models`"),
    ],
)
def test_invalid_argument_leaves_the_file_intact(tmp_path, name, options, message):
    (path := tmp_path / name).write_text("previous")
    with pytest.raises((KeyError, ValueError), match=message):
        scgrn.io.write_report(get_markup_fit(), path, **options)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "previous"


def test_backed_file_is_reported(write_report, tmp_path):
    get_markup_fit().copy().write_h5ad(tmp_path / "fit.h5ad")
    backed = anndata.read_h5ad(tmp_path / "fit.h5ad", backed="r")
    assert write_report(backed).payload == write_report(get_markup_fit()).payload
    backed.file.close()


def test_vendored_library_is_unmodified_and_can_be_inlined():
    directory = files("scgrn.io._report") / "assets" / "vendor"
    for name, digest in json.loads((directory / "cytoscape.json").read_bytes())["sha256"].items():
        assert hashlib.sha256((directory / name).read_bytes()).hexdigest() == digest
    script = (directory / "cytoscape.min.js").read_text("utf-8")
    assert (
        "Permission is hereby granted" in script and "</script" not in script.lower() and "<!--" not in script
    )
