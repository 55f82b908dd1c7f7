"""`io.read_qpcr(plate_layout=...)`, for exports that do not name their samples or targets."""

import numpy as np
import pandas as pd
import pytest

from scgrn.io import read_qpcr

EXPORT = """\
Experiment: plate 1  Selected Filter: SYBR Green I
Include|Color|Pos|Name|Cp|Concentration|Standard|Status
True|255|A1|Sample 1|12.5||0|
True|65280|A2|Sample 2|||0|
True|255|B1|Sample 13|13.5||0|
False|255|B2|Sample 14|9.5||0|
True|255|C1|Sample 25|36.5||0|
""".replace("|", "\t")
LAYOUT = pd.DataFrame(
    {
        "well": ["a01", "A02", "B1", "B2"],
        "cell": ["c1", "c1", "c2", "c2"],
        "gene": ["Actb", "Gata1"] * 2,
        "day": [1, 1, 2, 2],
    }
)


@pytest.mark.parametrize(
    "content",
    [EXPORT, "Well,Sample,Cq\nA1,c1,12.5\n", "Sample,Ct\nc1,12.5\nc2,13.5\n", "Sample,Ct Mean\nc1,12.5\n"],
)
def test_table_without_targets_asks_for_a_plate_layout(read_content, content):
    with pytest.raises(ValueError, match=r"no column names its target.*plate layout is needed"):
        read_content(content)


@pytest.mark.parametrize("source", ["frame", "index", "file"])
def test_plate_layout_names_the_wells(read_content, tmp_path, caplog, source):
    path = tmp_path / "layout.csv"
    path.write_text(
        "My plate\n\n" + LAYOUT.rename(columns={"cell": "SAMPLE"}).to_csv(sep=";", index=False) + "C1;;;\n"
    )
    adata = read_content(
        EXPORT, plate_layout={"frame": LAYOUT, "index": LAYOUT.set_index("well"), "file": path}[source]
    )
    assert (list(adata.obs_names), list(adata.var_names)) == (["c1", "c2"], ["Actb", "Gata1"])
    np.testing.assert_array_equal(adata.X, [[12.5, np.nan], [13.5, np.nan]])
    assert adata.layers["failed"].tolist() == [[False, False], [False, True]]
    assert adata.obs["day"].tolist() == [1, 2]
    assert "'C1': wells with a Ct that are not in `plate_layout`" in caplog.text


def test_layout_of_genes_keeps_the_samples_of_the_export(read_content):
    text = "Well,Sample,Cq\nA1,s1,12.5\nA2,s1,20.5\n"
    adata = read_content(text, plate_layout=LAYOUT[["well", "gene"]])
    assert adata.to_df().to_dict("index") == {"s1": {"Actb": 12.5, "Gata1": 20.5}}


def test_each_plate_takes_its_rows(tmp_path):
    paths = [tmp_path / "one.txt", tmp_path / "two.txt"]
    for path in paths:
        path.write_text(EXPORT)
    layout = pd.concat(
        [LAYOUT.assign(plate="one"), LAYOUT.assign(plate="two", cell=["c3", "c3", "c4", "c4"])]
    )
    adata = read_qpcr(paths, plate_layout=layout)
    assert adata.obs["plate"].to_dict() == {"c1": "one", "c2": "one", "c3": "two", "c4": "two"}


@pytest.mark.parametrize(
    ("content", "layout", "message"),
    [
        (EXPORT, LAYOUT.drop(columns="well"), "Cannot read `plate_layout`.*the column `well`"),
        (EXPORT, LAYOUT.assign(well="A1"), "lists 'A1' more than once"),
        (EXPORT, LAYOUT.assign(well=[1, 2, 13, 14]), "None of the wells"),
        (EXPORT, LAYOUT.assign(plate="other"), "has the plates 'other', but not 'plate'"),
        (EXPORT, LAYOUT[["well", "cell"]], "no column names its target"),
        (EXPORT.replace("A2", "A1"), LAYOUT, "'A1' has several reactions"),
        ("cell,gene,Ct\nc1,Actb,12.5\n", LAYOUT, "requires a column of wells"),
        ("cell,Actb,Gata1\nc1,12.5,20.5\n", LAYOUT, "applies only to"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_invalid_plate_layout_raises(read_content, content, layout, message):
    with pytest.raises(ValueError, match=message):
        read_content(content, plate_layout=layout)


@pytest.mark.parametrize("name", ["lightcycler480.txt", "quantstudio_7pro_no_targets.xlsx"])
def test_real_export_is_read_only_with_a_plate_layout(public_data, name):
    path = public_data / "instruments" / name
    if path.suffix == ".xlsx":
        pytest.importorskip("openpyxl")
        wells = pd.read_excel(path, skiprows=24, index_col=0, na_values="Undetermined")["Cq"]
    else:
        wells = pd.read_csv(path, sep="\t", skiprows=1, index_col="Pos")["Cp"]
    with pytest.raises(ValueError, match="plate layout is needed"):
        read_qpcr(path)
    layout = pd.DataFrame({"well": wells.index, "cell": "cell " + wells.index, "gene": "Actb"})
    adata = read_qpcr(path, plate_layout=layout, controls="keep")
    np.testing.assert_array_equal(adata.X[:, 0], wells)
