"""`io.read_qpcr`: replicates, quality calls, controls, multiple plates, and the stored result."""

import anndata
import numpy as np
import pandas as pd
import pytest

import scgrn
from scgrn.io import read_qpcr
from tests.helpers.ct_tables import (
    CT_TABLE,
    GENES,
    assert_matches_table,
    format_csv,
    make_ct_table,
    to_long_table,
)


def test_replicates_follow_repeats_argument(read_content):
    text = "cell,Actb,Gata1,Actb\nc1,12.5,20.5,13.5\nc2,999,21.5,14.5\nc3,999,22.5,999\n"
    averaged = read_content(text)
    np.testing.assert_array_equal(averaged.X, [[13, 20.5], [14.5, 21.5], [np.nan, 22.5]])
    assert averaged.var["n_assays"].tolist() == [2, 1]
    assert list(read_content(text, repeats="keep").var_names) == ["Actb", "Gata1", "Actb-1"]
    with pytest.raises(ValueError, match="'Actb': measured more than once"):
        read_content(text, repeats="raise")


def test_replicates_with_non_detect_sentinel_are_not_averaged(read_content):
    text = format_csv(CT_TABLE.rename(columns={"Runx1": "Gata1"}), na_rep="40")
    with pytest.raises(ValueError, match=r"non_detects=\[40\]"):
        read_content(text)
    np.testing.assert_allclose(
        read_content(text, non_detects=40).X[:, 1], CT_TABLE[["Gata1", "Runx1"]].mean(axis=1)
    )


def test_replicates_with_zero_for_a_non_detect_are_not_averaged(read_content):
    with pytest.raises(ValueError, match=r"non_detects=\[0\]"):
        read_content(format_csv(CT_TABLE.rename(columns={"Runx1": "Gata1"}), na_rep="0"))


def test_replicates_of_a_long_table_can_be_kept(read_content):
    adata = read_content("cell,gene,Ct\nc1,Actb,12.5\nc1,Actb,13.5\nc2,Actb,14.5\n", repeats="keep")
    assert list(adata.var_names) == ["Actb", "Actb-1"]
    np.testing.assert_array_equal(adata.X, [[12.5, 13.5], [14.5, np.nan]])
    assert adata.layers["failed"].tolist() == [[False, False], [False, True]]


def test_cells_of_one_sample_are_not_averaged_as_replicates(read_content):
    text = format_csv(to_long_table(CT_TABLE).rename_axis("Well").assign(Sample="HSC"))
    with pytest.raises(ValueError, match="groups of cells"):
        read_content(text)
    assert_matches_table(read_content(text, columns={"cell": "Well"}))


def test_long_table_with_calls_omissions_controls_and_missing_reactions(read_content):
    text = (
        "Well,Omit,Sample Name,Target Name,Task,CT,Call,Donor\n"
        "1,false,s1,Actb,UNKNOWN,12.5,Pass,d1\n2,false,s1,Gata1,UNKNOWN,25.5,Fail,d1\n"
        "3,false,s2,Actb,UNKNOWN,13.5,Pass,d2\n4,true,s2,Gata1,UNKNOWN,9.5,Pass,d2\n"
        "5,false,,Actb,NTC,31.5,Pass,\n6,false,,,,,,\n"
    )
    adata = read_content(text)
    np.testing.assert_array_equal(adata.X, [[12.5, np.nan], [13.5, np.nan]])
    assert adata.layers["called_fail"].tolist() == [[False, True], [False, False]]
    assert adata.layers["failed"].tolist() == [[False, False], [False, True]]
    assert adata.obs["Donor"].tolist() == ["d1", "d2"]
    assert adata.uns["qpcr"]["controls"][["sample", "n_amplified"]].to_numpy().tolist() == [["NTC", 1]]
    assert read_content(text, failed_calls="missing").layers["failed"][0, 1]
    assert read_content(text, failed_calls="keep").X[0, 1] == 25.5


def test_controls_are_detected_by_name(read_content):
    names = ["NTC1", "noRT", "water", "bulk", "control_1", "H20", "Antc2"]
    text = format_csv(CT_TABLE[:7].set_axis(pd.Index(names, name="cell")))
    assert list(read_content(text).obs_names) == names[3:]
    assert list(read_content(text, control_names="bulk").obs_names) == names[4:]
    assert read_content(text, controls="keep").obs["control"].tolist() == [True] * 3 + [False] * 4
    with pytest.raises(KeyError, match="Did you mean 'bulk'"):
        read_content(text, control_names="Bulk")


@pytest.fixture
def plate_paths(tmp_path):
    paths = [tmp_path / "one.csv", tmp_path / "two.csv"]
    CT_TABLE.to_csv(paths[0])
    make_ct_table(1)[GENES[:0:-1]].to_csv(paths[1], sep=";", decimal=",")
    return paths


def test_plates_are_aligned_by_gene(plate_paths):
    adata = read_qpcr(plate_paths)
    np.testing.assert_array_equal(adata.X, pd.concat([CT_TABLE, make_ct_table(1)])[GENES[1:]])
    assert adata.obs["plate"].tolist() == ["one"] * 12 + ["two"] * 12
    assert list(adata.obs_names[[0, 12]]) == ["one:HSC_0", "two:HSC_0"]
    assert list(adata.uns["qpcr"]["dropped_genes"]) == ["Actb"]
    outer = read_qpcr(dict(zip("ab", plate_paths, strict=True)), join="outer")
    assert outer.obs["plate"].unique().tolist() == ["a", "b"]
    assert np.argwhere(outer.layers["failed"]).tolist() == [[cell, 0] for cell in range(12, 24)]


def test_invalid_plate_paths_raise(plate_paths, tmp_path):
    CT_TABLE.rename(columns=str.upper).to_csv(plate_paths[1])
    for paths, message in [
        ([], "No files"),
        (plate_paths[:1] * 2, "twice"),
        (tmp_path, "directory"),
        (plate_paths, "spell"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_qpcr(paths)
    with pytest.raises(FileNotFoundError):
        read_qpcr(tmp_path / "absent.csv")


def test_ct_values_are_rejected_as_expression(plate_paths):
    adata = read_qpcr(plate_paths[0])
    for ct_data in (adata, anndata.concat([adata, adata], index_unique="_")):
        with pytest.raises(ValueError, match="ct_to_expression"):
            scgrn.tl.genie3(ct_data)


@pytest.mark.filterwarnings("ignore:.*zarr.*")
@pytest.mark.parametrize("file_format", ["h5ad", "zarr"])
def test_preprocessing_continues_after_reload(read_content, tmp_path, file_format):
    adata = read_content(format_csv(CT_TABLE.assign(**{"CD34/Flt3": "high"})))
    for step in (
        lambda data: scgrn.pp.ct_to_expression(data, limit=30, housekeepers="Actb"),
        scgrn.pp.impute_non_detects,
        len,
    ):
        getattr(adata, f"write_{file_format}")(tmp_path / f"saved.{file_format}")
        reloaded = getattr(anndata, f"read_{file_format}")(tmp_path / f"saved.{file_format}")
        step(adata)
        step(reloaded)
        np.testing.assert_array_equal(reloaded.X, adata.X)
    assert reloaded.obs["CD34_Flt3"].iloc[0] == "high"
    assert reloaded.uns["qpcr"]["files"]["layout"].tolist() == ["cells_by_genes"]
