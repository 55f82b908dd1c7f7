"""The report in headless Chromium, offline."""

import os
import shutil

import pytest

import scgrn
from benchmarks.common.tiled_fit import tile_targets
from scgrn import get
from tests.helpers.reports import CLOSING_GENE, MARKUP_BRANCH, SCRIPT_GENE, SPECIAL_GENE, get_markup_fit

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=60_000)

# Cytoscape.js registers its instance on the container.
GRAPH = "document.getElementById('graph')._cyreg.cy"


@pytest.fixture(scope="module")
def browser():
    names = [os.environ.get("SCGRN_BROWSER"), "chromium", "google-chrome", "chromium-browser"]
    if not (path := next(filter(None, map(shutil.which, filter(None, names))), None)):
        pytest.skip("needs Chromium or Chrome on PATH, or its path in SCGRN_BROWSER")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_report(browser, tmp_path):
    """A function that opens the report of a fit. Any further request, error or dialog fails the test."""
    context, path, problems = browser.new_context(offline=True), tmp_path / "report.html", []

    def write_and_open(adata, fragment=""):
        scgrn.io.write_report(adata, path, title="Report")
        page = context.new_page()
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or problems.append(request))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.goto(path.as_uri() + fragment)
        return page

    yield write_and_open
    context.close()
    assert problems == []


def search_gene(page, query, expected_name):
    page.fill("#search", query)
    page.press("#search", "Enter")
    expect(page.locator("#graph-status")).to_contain_text(f"around {expected_name}")
    expect(page.locator("#gene-name")).to_have_text(expected_name)


def get_drawn_edges(page):
    script = f"{GRAPH}.edges().map(edge => [edge.source(), edge.target()].map(node => node.style('label')))"
    return set(map(tuple, page.evaluate(script)))


def get_edge_pairs(adata, min_score):
    return set(get.edges(adata).query("score >= @min_score").set_index(["regulator", "target"]).index)


def test_search_shows_markup_names_as_text_with_their_neighborhood(open_report):
    page, pairs = open_report(get_markup_fit()), get_edge_pairs(get_markup_fit(), 0.1)
    assert get_drawn_edges(page) == pairs
    for query, gene in {
        "<SCRIPT>": SCRIPT_GENE,
        "onerror": CLOSING_GENE,
        "基因": SPECIAL_GENE,
        "gf": "gF",
    }.items():
        search_gene(page, query, gene)
        assert get_drawn_edges(page) == {pair for pair in pairs if gene in pair}
        expect(page.locator("#gene-chart polyline")).to_have_count(4)
    expect(page.locator("#gene-description")).to_contain_text("not fitted")
    expect(page.locator("#graph-legend")).to_contain_text(MARKUP_BRANCH)
    assert (page.title(), page.locator("script").count(), page.locator("img").count()) == ("Report", 3, 1)
    assert page.locator("img").evaluate("image => image.naturalWidth") > 500

    page.fill("#search", "absent")
    page.press("#search", "Enter")
    assert "No gene" in page.locator("#search").evaluate("input => input.validationMessage")
    page.locator("#branches").get_by_role("link", name=SPECIAL_GENE).click()
    expect(page.locator("#gene-name")).to_have_text(SPECIAL_GENE)


def test_controls_change_the_network_and_the_curve(open_report):
    adata = get_markup_fit()
    page = open_report(adata, "#gene=gB")
    expect(page.locator("#gene-name")).to_have_text("gB")
    position = page.evaluate(
        f"{GRAPH}.nodes().filter(node => node.data('label') === 'gE').renderedPosition()"
    )
    page.locator("#graph").click(position=position)
    expect(page.locator("#gene-name")).to_have_text("gE")

    search_gene(page, "onerror", CLOSING_GENE)
    expect(page.locator("#gene-models code")).to_have_text(list(get.models(adata, CLOSING_GENE)["model"]))
    best_curve = page.locator("#gene-chart").inner_html()
    page.locator("#gene-models").get_by_label("external").check()
    assert page.locator("#gene-chart").inner_html() != best_curve

    page.get_by_role("link", name="Whole network").click()
    expect(page.locator("#graph-status")).not_to_contain_text("around")
    page.fill("#min-score", "0.95")
    assert get_drawn_edges(page) == get_edge_pairs(adata, 0.95) != get_edge_pairs(adata, 0.1)
    page.select_option("#fate", label="gF")
    assert get_drawn_edges(page) == {pair for pair in get_edge_pairs(adata, 0.95) if {"gB", "gF"} & set(pair)}
    page.select_option("#color-mode", label="time of peak")
    expect(page.locator("#graph-legend")).to_contain_text("peak at 0")


def test_large_fit_is_truncated_legibly_and_paged(open_report):
    adata = tile_targets(get_markup_fit(), 20)
    page = open_report(adata)
    expect(page.locator("#graph-status")).to_have_text(f"50 of {len(get_edge_pairs(adata, 0.1))} edges")
    assert page.evaluate(f"{GRAPH}.zoom()") > 0.6
    page.get_by_role("button", name="R²", exact=True).click()
    page.get_by_role("button", name="R²", exact=True).click()
    lowest = get.fit_quality(get_markup_fit()).sort_values("r_squared")["target"].iloc[0]
    expect(page.locator("#gene-table tbody td").first).to_contain_text(lowest)
    page.click("#next-page")
    expect(page.locator("#table-status")).to_have_text("100 targets, page 2 of 5")
    page.fill("#table-filter", "gb.1")
    expect(page.locator("#gene-table tbody tr")).to_have_count(11)


def test_fit_without_edges_opens(open_report):
    adata = scgrn.datasets.ffl()
    scgrn.tl.fit_logic_models(adata, models={"gY": "none"}, pseudotime="true_time")
    page = open_report(adata)
    expect(page.locator("#graph-status")).to_have_text("0 edges")
    search_gene(page, "gy", "gY")
