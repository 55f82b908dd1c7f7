"""`io.read_qpcr` on synthetic and real Biomark exports."""

import re

import numpy as np
import pandas as pd
import pytest

from scgrn.io import read_qpcr

TITLE_ROWS = "Chip Run Info,run.bml,48.48\nApplication Version,4.1.2\nQuality Threshold,0.65\n\n"
TABLE_EXPORT = """Chamber,Sample,Sample,EvaGreen,EvaGreen,Ct,Ct,Ct
ID,Name,Type,Name,Type,Value,Quality,Call
S03-A01,well,NTC,Actb,Test,999,0,Fail
S03-A02,well,NTC,Gata1,Test,999,0,Fail
S02-A01,c2,Unknown,Actb,Test,13.5,1,Pass
S02-A02,c2,Unknown,Gata1,Test,26.5,0.2,Fail
S01-A01,c1,Unknown,Actb,Test,12.5,1,Pass
S01-A02,c1,Unknown,Gata1,Test,999,0,Fail
"""
HEATMAP_EXPORT = """EvaGreen Ct
,,1,2
,,Actb,Gata1
1,c1,12.5,999
2,c2,13.5,26.5
3,NTC,999,999

Quality Results
,,1,2
,,Actb,Gata1
1,c1,Pass,Fail
2,c2,Pass,Fail
3,NTC,Fail,Fail
"""


@pytest.mark.parametrize("title", [TITLE_ROWS, ""], ids=["titled", "untitled"])
@pytest.mark.parametrize("body", [TABLE_EXPORT, HEATMAP_EXPORT], ids=["table", "heatmap"])
@pytest.mark.parametrize("separator_and_decimal", [",.", ";,"])
def test_biomark_table_and_heatmap_are_parsed(tmp_path, title, body, separator_and_decimal):
    path = tmp_path / "chip.csv"
    path.write_text((title + body).translate(str.maketrans(",.", separator_and_decimal)))
    adata = read_qpcr(path)
    assert (list(adata.obs_names), list(adata.var_names)) == (["c1", "c2"], ["Actb", "Gata1"])
    np.testing.assert_array_equal(adata.X, [[12.5, np.nan], [13.5, np.nan]])
    assert adata.layers["called_fail"].tolist() == [[False, False], [False, True]]
    assert not adata.layers["failed"].any()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (TABLE_EXPORT.replace(".", ","), "decimal commas are ambiguous"),
        (HEATMAP_EXPORT.replace(".", ","), "decimal commas are ambiguous"),
        (TABLE_EXPORT + TABLE_EXPORT, "one chip per file"),
        (TABLE_EXPORT.replace("S01-A02,c1", "S01-A02,c9"), "one name for each inlet"),
        (TABLE_EXPORT.replace("Call", "Verdict"), "one column 'ct call'"),
        (re.sub(r"(?m)^[^,\n]*,", "", TABLE_EXPORT), "one column 'chamber id'"),
        (TABLE_EXPORT.replace("Pass", "Maybe"), "the call 'Maybe'"),
        (TABLE_EXPORT.split("\n", 1)[1], "header rows are missing"),
        (HEATMAP_EXPORT.removesuffix("3,NTC,Fail,Fail\n"), "truncated"),
        (HEATMAP_EXPORT + HEATMAP_EXPORT.replace("12.5", "15.5"), "other Ct values"),
    ],
    ids=lambda value: value[-20:],
)
def test_malformed_biomark_export_raises(tmp_path, body, message):
    (tmp_path / "chip.csv").write_text(TITLE_ROWS + body)
    with pytest.raises(ValueError, match=message):
        read_qpcr(tmp_path / "chip.csv")


@pytest.mark.parametrize("failed_calls", ["non_detect", "missing", "keep"])
def test_biomark_table_and_heatmap_of_one_chip_agree(public_data, failed_calls):
    table, heatmap = (
        read_qpcr(
            public_data / "biomark" / f"{export_format}_48x48_y112.csv",
            failed_calls=failed_calls,
            controls="keep",
        )
        for export_format in ("table", "heatmap")
    )
    assert table.shape == (48, 48)
    assert table.obs_names.equals(heatmap.obs_names)
    assert table.var_names.equals(heatmap.var_names)
    # The heatmap has eight decimals.
    np.testing.assert_allclose(table.X, heatmap.X, rtol=0, atol=1e-8)
    for layer in ("failed", "called_fail"):
        np.testing.assert_array_equal(table.layers[layer], heatmap.layers[layer])


def test_biomark_export_with_unquoted_decimal_commas_raises(public_data):
    with pytest.raises(ValueError, match=r"Line 13.*unquoted decimal commas are ambiguous"):
        read_qpcr(public_data / "biomark" / "heatmap_48x48_broken_decimal_comma.csv")


@pytest.mark.parametrize(("name", "decimal"), [("evagreen_plate1", "."), ("quoted_decimal_comma", ",")])
def test_biomark_tables_match_pandas(public_data, name, decimal):
    path = public_data / "biomark" / f"table_96x96_{name}.csv"
    rows = pd.read_csv(path, skiprows=11, decimal=decimal, index_col=False)
    rows = rows.assign(inlet=rows["ID"].str[:3], ct=rows["Value"].where(rows["Call"] == "Pass"))
    expected = rows.replace({"ct": {999: np.nan}}).pivot(index="inlet", columns="Name.1", values="ct")
    expected = expected.rename(columns=str.strip)
    adata = read_qpcr(path, controls="keep")
    assert adata.shape == (96, 96)
    np.testing.assert_allclose(adata.X, expected.loc[adata.obs["inlet"], adata.var_names])


def test_biomark_plates_are_merged(public_data):
    adata = read_qpcr(sorted((public_data / "biomark").glob("*evagreen*")))
    assert adata.obs["plate"].value_counts().tolist() == [89, 89]
    assert len(adata.uns["qpcr"]["controls"]) == 14
