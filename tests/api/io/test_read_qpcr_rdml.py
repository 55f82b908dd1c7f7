"""`io.read_qpcr` on synthetic and real RDML files."""

import io
import zipfile

import numpy as np
import pytest

from scgrn.io import read_qpcr
from scgrn.io._qpcr import rdml_document

PLATE_FORMAT = "<pcrFormat><rows>8</rows><columns>12</columns><rowLabel>ABC</rowLabel></pcrFormat>"
CURVE = "".join(f"<adp><cyc>{cycle}</cyc><fluor>0.5</fluor></adp>" for cycle in range(1, 41))


def format_react(well, sample, target, cq, extra=""):
    cq_element = "" if cq is None else f"<cq>{cq}</cq>"
    return f'<react id="{well}"><sample id="{sample}"/><data><tar id="{target}"/>{cq_element}{extra}</data></react>'


def format_document(*runs, head=""):
    body = "".join(
        f'<run id="run{index}">{PLATE_FORMAT}{"".join(run)}</run>' for index, run in enumerate(runs)
    )
    return (
        f'<rdml xmlns="http://www.rdml.org" version="1.3">{head}<experiment id="e">{body}</experiment></rdml>'
    )


def make_archive(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def read_runs(read_content):
    def write_and_read(*runs, head="", **options):
        return read_content(
            make_archive({"rdml_data.xml": format_document(*runs, head=head)}), "a.rdml", **options
        )

    return write_and_read


DOCUMENT = format_document([format_react(1, "c1", "Actb", 12.5), format_react(13, "c2", "Actb", 13.5)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.rdml", make_archive({"app_data.xml": "<a/>", "rdml_data.xml": DOCUMENT})),
        ("a.RDM", make_archive({"runs/my run.xml": DOCUMENT, "__MACOSX/._my run.xml": ""})),
        ("a.xml", DOCUMENT),
        ("a.rdml", DOCUMENT.encode("utf-16")),
        ("a.xml", DOCUMENT.replace("<", "<r:").replace("<r:/", "</r:").replace("xmlns", "xmlns:r")),
    ],
    ids=["standard", "named after the run", "extracted", "UTF-16", "namespace prefix"],
)
def test_every_container_gives_the_same_result(read_content, name, content):
    adata = read_content(content, name)
    assert adata.to_df().to_dict("index") == {"c1": {"Actb": 12.5}, "c2": {"Actb": 13.5}}
    assert adata.obs["well"].tolist() == ["A1", "B1"]


def test_non_detects_and_exclusions(read_runs):
    cases = [(39.5, CURVE), (40.0, CURVE), (-1.0, ""), ("NaN", ""), (None, ""), (20.5, "<excl>false</excl>")]
    run = [format_react(1, "c1", f"g{index}", *case) for index, case in enumerate(cases)]
    run += [format_react(2, "c2", "g0", 9.5, "<excl>bubble</excl>"), format_react(3, "c2", "g1", 21.5)]
    adata = read_runs(run)
    np.testing.assert_array_equal(adata.X[0], [39.5, np.nan, np.nan, np.nan, np.nan, 20.5])
    np.testing.assert_array_equal(adata.X[1, :2], [np.nan, 21.5])
    assert adata.layers["failed"][:, :2].tolist() == [[False, False], [True, False]]


def test_cycle_count_comes_from_the_protocol_without_curves(read_runs):
    head = '<thermalCyclingConditions id="p"><step><loop><repeat>39</repeat></loop></step></thermalCyclingConditions>'
    run = [
        '<thermalCyclingConditions id="p"/>',
        format_react(1, "c1", "a", 40),
        format_react(2, "c1", "b", 30),
    ]
    np.testing.assert_array_equal(read_runs(run, head=head).X, [[np.nan, 30]])


def test_runs_are_joined_by_sample_and_runs_without_cq_are_skipped(read_runs, caplog):
    adata = read_runs(
        *([format_react(1, "c1", *case)] for case in [("Actb", 12.5), ("Gata1", 20.5), ("Spi1", None)])
    )
    assert adata.to_df().to_dict("index") == {"c1": {"Actb": 12.5, "Gata1": 20.5}}
    assert "'run2' have no Cq values" in caplog.text


def test_sample_types_and_annotations(read_runs):
    codes = ["ntc", "nac", "std", "ntp", "nrt", "pos", "opt"]
    head = "".join(f'<sample id="s{index}"><type>{code}</type></sample>' for index, code in enumerate(codes))
    head += """<sample id="c1"><annotation><property>cell</property><value>HSC</value></annotation>
        <type>unkn</type><type targetId="Spike">pos</type></sample>"""
    run = [format_react(index + 2, f"s{index}", "Actb", 30.5) for index in range(len(codes))]
    adata = read_runs(
        [format_react(1, "c1", "Actb", 12.5), format_react(1, "c1", "Spike", 9.5), *run], head=head
    )
    assert adata.obs["cell"].to_dict() == {"c1": "HSC"}
    np.testing.assert_array_equal(adata.X, [[12.5, np.nan]])
    assert len(adata.uns["qpcr"]["controls"]) == len(codes) + 1


def test_vendor_identifiers_become_names(read_runs):
    head = '<id><publisher>Roche Diagnostics</publisher></id><sample id="9f3"><description>c1</description></sample>'
    roche = read_runs([format_react(1, "9f3", "FAM@Actb", 12.5)], head=head)
    assert roche.to_df().to_dict("index") == {"c1": {"Actb": 12.5}}
    stepone = read_runs(
        [format_react("A1", "c1_Actb", "Actb", 12.5), format_react("A2", "c1_Gata1", "Gata1", 20.5)]
    )
    assert stepone.to_df().to_dict("index") == {"c1": {"Actb": 12.5, "Gata1": 20.5}}


def test_wells_can_be_the_cells(read_content):
    assert list(read_content(DOCUMENT, "a.xml", columns={"cell": "well"}).obs_names) == ["A1", "B1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "not a readable RDML file"),
        (DOCUMENT[:-20], "not a readable RDML file"),
        (make_archive({"rdml_data.xml": DOCUMENT})[:-30], "not a readable RDML file"),
        (make_archive({"notes.txt": ""}), "has no rdml_data.xml"),
        ("<sbml/>", "<sbml>, not <rdml>"),
        (format_document([format_react(1, "c1", "Actb", None, CURVE)]), "no Cq values"),
        (DOCUMENT.replace("13.5", "high"), "Well B1 of the run 'run0' has the Cq 'high'"),
        (DOCUMENT.replace('<tar id="Actb"/>', "", 1), "Well A1 .* no sample or no target"),
    ],
    ids=["empty", "truncated", "truncated archive", "no document", "other XML", "no Cq", "text", "no target"],
)
def test_malformed_file_raises(read_content, content, message):
    with pytest.raises(ValueError, match=f"a.rdml: .*{message}"):
        read_content(content, "a.rdml")


def test_size_limit_applies_to_the_extracted_document(read_content, monkeypatch):
    monkeypatch.setattr(rdml_document, "_MAX_XML_MB", 1)
    with pytest.raises(ValueError, match="limit of 1 MB"):
        read_content(make_archive({"rdml_data.xml": DOCUMENT + " " * 10**6}), "a.rdml")


def test_real_stepone_file(public_data):
    adata = read_qpcr(public_data / "instruments" / "stepone_std.rdml")
    assert (list(adata.obs_names), list(adata.var_names)) == (["pop1_RNase P", "pop2_RNase P"], ["RNase P"])
    expected = np.mean([[28.96287, 28.838797, 28.96972], [27.976233, 27.968481, 27.931858]], axis=1)
    np.testing.assert_allclose(adata.X[:, 0], expected)
    # The no-template control has a Cq of 40, the number of cycles.
    assert adata.uns["qpcr"]["controls"]["n_amplified"].tolist() == [0, 1, 1, 1, 1, 1]
