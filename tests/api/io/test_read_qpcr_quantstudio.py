"""`io.read_qpcr` on synthetic and real exports of Applied Biosystems instruments."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from scgrn.io import read_qpcr

PROPERTIES = (
    "* Block Type = 384-Well Block\n* Experiment Type = Comparative Ct\n* Stage = Stage 2, Step 2\n\n"
)
SAMPLE_SETUP = "[Sample Setup]\nWell\tSample Name\tSample Color\tTarget Name\tTarget Color\tTask\n" + "".join(
    f'{well}\tc1\t"RGB(176,23,31)"\tActb\t"RGB(0,139,69)"\tUNKNOWN\n' for well in range(1, 385)
)
TABLE = """\
Well|Well Position|Omit|Sample Name|Target Name|Task|Reporter|Quantity|CT|Ct Mean|Automatic Baseline|Baseline Start|Tm1
1|A1|false|cell 1|Actb|UNKNOWN|FAM|5,720.562|12.5|12.5|true|3
2|A2|false|cell 1|Gata1|UNKNOWN|FAM||Undetermined
3|A3|false|cell 2|Actb|UNKNOWN|FAM||13.25|13.25|true|3|80.5
4|A4|true|cell 2|Gata1|UNKNOWN|FAM||9.5|9.5|true|3
5|A5
6|A6|false|cell 2|Actb|NTC|FAM||35.5|35.5|true|3
7|A7|false||Actb|STANDARD|FAM|1,250.000|29.5|29.5|true|3
""".replace("|", "\t")
FOOTER = "\nAnalysis Type = Singleplex\nEndogenous Control = Actb\n"
MELT_CURVE = "\n[Melt Curve Raw Data]\nWell\tWell Position\tReading\tTemperature\n1\tA1\t1\t60.05\n"
EXPORT = f"{PROPERTIES}{SAMPLE_SETUP}\n[Results]\n{TABLE}{FOOTER}{MELT_CURVE}"


def split_rows(text):
    return list(csv.reader(io.StringIO(text), delimiter="\t"))


def resave_text(text, separator, *, transform_row=list):
    """Return `text` as a spreadsheet saves it: with every row padded to one width."""
    buffer, rows = io.StringIO(), split_rows(text)
    width = max(map(len, rows))
    csv.writer(buffer, delimiter=separator).writerows(
        transform_row(row + [""] * (width - len(row))) for row in rows
    )
    return buffer.getvalue()


def assert_matches_export(adata):
    assert (list(adata.obs_names), list(adata.var_names)) == (["cell 1", "cell 2"], ["Actb", "Gata1"])
    np.testing.assert_array_equal(adata.X, [[12.5, np.nan], [13.25, np.nan]])
    assert adata.layers["failed"].tolist() == [[False, False], [False, True]]
    assert adata.uns["qpcr"]["controls"]["sample"].tolist() == ["cell 2", "STANDARD A7"]


VARIANTS = {
    "original": EXPORT,
    "results only": f"{PROPERTIES}[Results]\n{TABLE}",
    "no section line": PROPERTIES + TABLE + FOOTER,
    "table only": TABLE,
    "table and a later section": TABLE + MELT_CURVE,
    "title": "Plate 3, repeated\n\n" + EXPORT,
    "empty rows": EXPORT.replace("\n", "\n\t\t\n"),
    "CRLF and BOM": EXPORT.replace("\n", "\r\n").encode("utf-8-sig"),
    "letter case": EXPORT.replace("[Results]", "[RESULTS]").replace("Target Name", "target name"),
    "Cyrillic Ct": EXPORT.replace("\tCT\t", "\tC\N{CYRILLIC SMALL LETTER TE}\t"),
    "no-break space": EXPORT.replace("cell 1", "cell\N{NO-BREAK SPACE}1", 1),
    "commas": resave_text(EXPORT, ","),
    "German": resave_text(EXPORT, ";").replace("true", "WAHR").replace("false", "FALSCH").replace(".", ","),
    "inserted column": resave_text(EXPORT, "\t", transform_row=lambda row: ["", *row]),
    "reversed columns": resave_text(EXPORT, "\t", transform_row=reversed),
    "repeated columns": resave_text(TABLE, "\t", transform_row=lambda row: row + row[4:6]),
    "Design and Analysis": "# Instrument Type: QuantStudio 7 Pro\n"
    + resave_text(TABLE.replace(" Name", "").replace("\tCT\t", "\tCq\t"), ","),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_gives_the_same_result(read_content, variant):
    adata = read_content(VARIANTS[variant])
    assert_matches_export(adata)
    assert adata.uns["qpcr"]["files"]["layout"].tolist() == ["QuantStudio"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (EXPORT.replace("Comparative Ct", "Genotyping"), "genotyping experiment.*not a gene expression"),
        (EXPORT.replace("Comparative Ct", "Presence/Absence"), "presence/absence experiment"),
        (EXPORT.replace("Comparative Ct", "Melt Curve"), "melt curve experiment"),
        (TABLE.replace("Target Name", "SNP Assay Name"), "genotyping experiment"),
        (PROPERTIES + SAMPLE_SETUP, r"no \[Results\] section"),
        (PROPERTIES + "[Results]\n", r"no \[Results\] section, or an empty one"),
        (EXPORT + EXPORT, r"each start a \[Results\] section"),
        (EXPORT.replace("\tCT\tCt Mean", "\tRQ\tRQ Min"), "no column 'Ct'"),
        (EXPORT.replace("Target Name", "Comments"), "no column names its target.*`plate_layout`"),
        (EXPORT.replace("Sample Name", "Comments"), "no column names its sample.*`plate_layout`"),
        (EXPORT.replace("Reporter", "Target Name"), "named 'Target Name', and their values differ"),
        (EXPORT.replace("A4\ttrue", "A4\tmaybe"), "column 'Omit', contains 'maybe'"),
        (EXPORT.replace("A3\tfalse\tcell 2", "A3\tfalse\t"), "has a Ct but no cell"),
        (
            PROPERTIES
            + TABLE.replace("\t\tUndetermined", "\t\t20.5\t20.5")
            + "8\tA8\tfalse\tc3\tActb\tUNKNOWN\tFAM\t\t1",
            "truncated",
        ),
        (PROPERTIES + TABLE + "8\tA8\tfalse\tc3\tAc", "truncated"),
        (PROPERTIES + TABLE.replace("\t", ","), "shifted.*thousands separators"),
        (
            "Well,Sample Name,Target Name,Task,Reporter,CT,Ct Mean\n1,c1,Actb,UNKNOWN,FAM,12,517\n",
            "decimal commas",
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_other_experiment_or_malformed_export_raises(read_content, content, message):
    with pytest.raises(ValueError, match=message):
        read_content(content)


def test_ct_without_amplification_is_a_failed_call(read_content, caplog):
    text = "Well,Sample,Target,Reporter,Amp Status,Cq\n" + "".join(
        f"{well},c{well},Actb,FAM,{status},{cq}\n"
        for well, (status, cq) in enumerate(
            [("Amp", 20.5), ("No Amp", 4.5), ("NO_AMP", ""), ("Inconclusive", 33.5)]
        )
    )
    adata = read_content(text)
    np.testing.assert_array_equal(adata.X[:, 0], [20.5, np.nan, np.nan, 33.5])
    assert adata.layers["called_fail"][:, 0].tolist() == [False, True, False, False]
    assert "1 reactions have a Ct and the status No Amp" in caplog.text
    assert read_content(text, failed_calls="keep").X[1, 0] == 4.5


def write_workbook(path, **texts):
    workbook = pytest.importorskip("openpyxl").Workbook()
    for title, text in texts.items():
        sheet = workbook.create_sheet(title.replace("_", " "))
        for row in split_rows(text.replace("* ", "").replace(" = ", "\t")):
            sheet.append(row)
    workbook.save(path)
    return path


def test_workbook_selects_its_results_sheet(tmp_path):
    path, curves = tmp_path / "run.xlsx", PROPERTIES + "Well\tCycle\tRn\n1\t1\t0.5\n"
    sheets = {"Amplification_Data": curves, "Results": PROPERTIES + TABLE + FOOTER, "Multicomponent": curves}
    assert_matches_export(read_qpcr(write_workbook(path, **sheets)))
    with pytest.raises(ValueError, match=r"'Results', 'Plate 2'\. Choose with `sheet`"):
        read_qpcr(write_workbook(path, **sheets, Plate_2=TABLE))
    with pytest.raises(ValueError, match="genotyping experiment"):
        read_qpcr(write_workbook(path, **sheets, Genotyping_Result=curves))
    with pytest.raises(ValueError, match="Choose with `sheet`"):
        read_qpcr(write_workbook(path, Raw_Data="cell\tActb\nc1\t20.5", Results="cell\tActb\nc1\t1.5"))


def test_footer_in_the_sample_and_target_columns_is_skipped(tmp_path):
    text = PROPERTIES + "Sample Name\tTarget Name\tCT\nc1\tActb\t12.5\nc2\tActb\t\n" + FOOTER
    adata = read_qpcr(write_workbook(tmp_path / "run.xlsx", Results=text))
    assert (list(adata.obs_names), list(adata.var_names)) == (["c1", "c2"], ["Actb"])


def test_standard_curve_footer_is_skipped(read_content):
    text = "Well,Sample Name,Detector Name,Reporter,Task,Ct\n1,c1,Actb,FAM,Unknown,20.5\nSlope,-3.3,cycles/log decade\n"
    assert read_content(text).to_df().to_dict("index") == {"c1": {"Actb": 20.5}}


def test_replicate_summary_is_read_from_its_means(read_content):
    adata = read_content("Sample,Target,Cq Mean,Cq SD\nc1,Actb,20.5,0.1\nc2,Actb,21.5,0.2\n")
    assert adata.to_df().to_dict("index") == {"c1": {"Actb": 20.5}, "c2": {"Actb": 21.5}}


def test_native_run_file_raises(read_content):
    with pytest.raises(ValueError, match="instrument's own format"):
        read_content(b"PK", name="run.eds")


@pytest.mark.parametrize(
    ("name", "first_well", "sample_count"),
    [
        ("comparative", ("1SAMPLE_1.1", "TARGET_1", 18.717), 16),
        ("standard_curve", ("5K", "RNase P", 27.102), 2),
    ],
)
def test_real_export_matches_the_instrument_means(public_data, name, first_well, sample_count):
    path = public_data / "instruments" / f"quantstudio_{name}.txt"
    results = path.read_text("utf-8").partition("[Results]\n")[2].partition("[")[0]
    expected = pd.read_csv(io.StringIO(results), sep="\t").groupby("Sample Name")["Ct Mean"].first()
    adata = read_qpcr(path)
    assert adata.shape == (sample_count, 1)
    np.testing.assert_allclose(adata.X[:, 0], expected[adata.obs_names], rtol=0, atol=1e-3)
    replicates = read_qpcr(path, repeats="keep")
    assert (replicates.obs_names[0], replicates.var_names[0], replicates.X[0, 0]) == first_well


def test_real_genotyping_export_raises(public_data):
    with pytest.raises(ValueError, match="not a gene expression experiment"):
        read_qpcr(public_data / "instruments" / "quantstudio_genotyping.txt")
