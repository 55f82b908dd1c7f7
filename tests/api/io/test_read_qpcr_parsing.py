"""`io.read_qpcr`: layouts, dialects and encodings of generic tables, and malformed files."""

import numpy as np
import pandas as pd
import pytest

from scgrn.io import read_qpcr
from tests.helpers.ct_tables import (
    CT_TABLE,
    GENES,
    assert_matches_table,
    format_csv,
    make_ct_table,
    to_long_table,
)

LAYOUTS = {"wide": lambda table: table, "transposed": lambda table: table.T, "long": to_long_table}
DIALECTS = {
    "plain": format_csv,
    "tabs": lambda table: format_csv(table, sep="\t"),
    "semicolons and decimal commas": lambda table: format_csv(table, sep=";", decimal=","),
    "quoted decimal commas": lambda table: format_csv(table, decimal=","),
    "all quoted": lambda table: format_csv(table, quoting=1),
    "BOM": lambda table: format_csv(table).encode("utf-8-sig"),
    "CRLF": lambda table: format_csv(table).replace("\n", "\r\n"),
    "bare CR": lambda table: format_csv(table).replace("\n", "\r"),
    "title rows": lambda table: "Blood, run 3\nExported,2024-05-01\nThreshold,0.65\n\n" + format_csv(table),
    "sep line": lambda table: "sep=;\n" + format_csv(table, sep=";"),
    "empty rows": lambda table: "\n" * 3000 + format_csv(table).replace("\n", "\n\n") + ",,,,,,\n" * 5000,
    "trailing separators": lambda table: format_csv(table).replace("\n", ",,\n"),
    "spaces": lambda table: format_csv(table).replace(",", " , "),
    "footer": lambda table: format_csv(table) + "End of export\n",
    "key-value footer": lambda table: format_csv(table) + "\nEndogenous Control,Actb\nConfidence,95.0\n",
    "title with Ct": lambda table: "Sample,Ct\n" + format_csv(table),
    "999": lambda table: format_csv(table, na_rep="999"),
    "Undetermined": lambda table: format_csv(table, na_rep="Undetermined"),
    "n.d. among decimal commas": lambda table: format_csv(table, na_rep="n.d.", sep=";", decimal=","),
    "exponents": lambda table: format_csv(table, float_format="%.4E"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_and_layout_round_trips(read_content, layout, dialect):
    adata = read_content(DIALECTS[dialect](LAYOUTS[layout](CT_TABLE)))
    assert_matches_table(adata)
    assert not adata.layers["failed"].any()


@pytest.mark.parametrize("seed", range(40))
def test_random_tables_round_trip_exactly(read_content, seed):
    rng = np.random.default_rng(seed)
    table = make_ct_table(seed, rng.integers(6, 60)) - rng.choice([0, 15]) + rng.normal(size=len(GENES))
    sep, decimal = [(",", "."), (";", ","), ("\t", ","), ("\t", "."), (",", ",")][rng.integers(5)]
    reshaped = list(LAYOUTS.values())[rng.integers(3)](table)
    assert_matches_table(
        read_content(format_csv(reshaped, sep=sep, decimal=decimal, na_rep=rng.choice(["", "NA", "999"]))),
        table,
    )


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_non_utf8_file_requires_encoding(read_content, encoding):
    table = CT_TABLE.rename(columns={"Actb": "β-actin" if encoding == "utf-16" else "Actb"})
    content = (("Größe\n" if encoding == "cp1252" else "") + format_csv(table, sep="\t")).encode(encoding)
    with pytest.raises(ValueError, match=r"UTF-16.*`encoding`.*cp1252"):
        read_content(content)
    assert_matches_table(read_content(content, encoding=encoding), table)


SMALL_CSV = "cell,Actb,Gata1\nc1,12.5,20.25\nc2,13.5,21.5\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("cell,Actb,Gata1\n", "no values under the header"),
        (SMALL_CSV.replace(".", ","), "Line 2 has 5 fields.*decimal commas are ambiguous"),
        (SMALL_CSV + "c3,14.5", "Line 4 has 2 fields.*truncated"),
        (SMALL_CSV + "c3,Undetermined", "Line 4 has 2 fields.*truncated"),
        (SMALL_CSV + '"c3,14.5,20.5\nc4,15.5,22.5\n', "Line 4.*unmatched quote"),
        (SMALL_CSV + "c3,#DIV/0!,20.5\n", "Line 4, column 'Actb', contains '#DIV/0!'"),
        (SMALL_CSV + "c3,14.5,>40\n", r"non_detects=\['>40'\]"),
        (SMALL_CSV + "c3,14.5,Inf\n", "Line 4, column 'Gata1', contains 'Inf'"),
        (SMALL_CSV + "c3,1_4,20.5\n", "contains '1_4'"),
        (SMALL_CSV + 'c3,"14,5",20.5\n', "another decimal mark"),
        (SMALL_CSV + ",14.5,20.5\n", "Line 4 has no name"),
        (SMALL_CSV + SMALL_CSV, "contains 'Actb'"),
        (SMALL_CSV.replace(".", ""), "lost its decimal marks"),
        (SMALL_CSV.replace(",", "|"), "`sep`"),
        (SMALL_CSV.replace("Actb", ""), "Column 2 has values but no name"),
        (",Actb,Gata1\nliver,12.5,20.5\nspleen,13.5,21.5\n", "ambiguous whether the cells"),
        (format_csv(CT_TABLE.T.rename_axis("cell")), "ambiguous whether the cells"),
        (format_csv(CT_TABLE.T, index=False), "ambiguous whether the cells"),
        (
            format_csv(to_long_table(CT_TABLE)).replace("cell,gene,Ct", "Zelle,Gen,Wert"),
            "appears to be a long table",
        ),
    ],
    ids=lambda value: value[-25:],
)
def test_malformed_or_ambiguous_file_raises(read_content, content, message):
    with pytest.raises(ValueError, match=f"plate.csv.*{message}"):
        read_content(content)


def test_arguments_suggested_by_errors_resolve_them(read_content):
    assert_matches_table(read_content(format_csv(CT_TABLE.T.rename_axis("cell")), layout="genes_by_cells"))
    assert_matches_table(read_content(format_csv(sep="|"), sep="|"))
    assert_matches_table(read_content(format_csv(na_rep=">40"), non_detects=">40"))
    assert_matches_table(read_content(format_csv(na_rep="40.0"), non_detects=40))
    assert_matches_table(read_content("a,b,c,d,e,f,g,h,i\n" + format_csv(), skip_rows=1))
    german_csv = format_csv(to_long_table(CT_TABLE)).replace("cell,gene,Ct", "Zelle,Gen,Wert")
    assert_matches_table(read_content(german_csv, columns={"cell": "Zelle", "gene": "Gen", "ct": "Wert"}))


@pytest.mark.parametrize("units", [",Ct,Ct,Ct,Ct,Ct,Ct", ",-,-,-,-,-,-", "unit" + ",(cycles)" * 6])
def test_unit_row_is_skipped(read_content, units):
    assert_matches_table(read_content(format_csv().replace("\n", f"\n{units}\n", 1)))


def test_first_cell_without_amplification_is_kept(read_content, caplog):
    table = CT_TABLE.copy()
    table.iloc[0] = np.nan
    assert_matches_table(read_content(format_csv(table)), table)
    assert "Nothing amplified in 'HSC_0'" in caplog.text


def test_summary_row_and_missing_corner_field(read_content):
    assert_matches_table(read_content(format_csv(pd.concat([CT_TABLE, CT_TABLE.mean().to_frame("Mean").T]))))
    assert_matches_table(read_content(format_csv(sep="\t", na_rep="NA").removeprefix("cell\t")))


def test_long_table_summary_row_is_skipped(read_content):
    assert_matches_table(read_content(format_csv(to_long_table(CT_TABLE)) + "Total,,999.5\n"))


@pytest.mark.parametrize("gene", ["Cp", "ct"])
def test_wide_table_with_a_gene_named_like_a_ct_column(read_content, gene):
    table = CT_TABLE.rename(columns={"Gata1": gene}).rename_axis("Well")
    assert_matches_table(read_content(format_csv(table)), table)


@pytest.mark.parametrize("spelling", ["ACTB", "Actb.", "Act b", "\N{FULLWIDTH LATIN CAPITAL LETTER A}ctb"])
def test_second_spelling_of_a_gene_raises(read_content, spelling):
    with pytest.raises(ValueError, match="spells a gene in different ways"):
        read_content(format_csv(to_long_table(CT_TABLE)).replace("Actb", spelling, 1))


def test_genes_that_differ_in_case_and_share_a_cell_are_distinct(read_content):
    adata = read_content("cell,gene,Ct\nc1,dl,20.5\nc1,Dl,22.5\nc2,dl,21.5\n")
    np.testing.assert_array_equal(adata.X, [[20.5, 22.5], [21.5, np.nan]])


def test_cell_names_remain_strings(read_content):
    adata = read_content('cell,Actb,Gata1\n007,12.5,20.5\n7.10,13.5,21.5\n"a,\nb",14.5,22.5\n007,15.5,23.5\n')
    assert list(adata.obs_names) == ["007", "7.10", "a,\nb", "007-1"]


def test_annotations_are_stored_in_obs(read_content):
    table = CT_TABLE.assign(stage="E7.5", day=2.5, FSC=np.linspace(5e4, 6e4, 12), run=CT_TABLE["Actb"])
    with pytest.raises(ValueError, match=r"'FSC'.*`annotations`"):
        read_content(format_csv(table))
    adata = read_content(format_csv(table), annotations="FSC")
    assert_matches_table(adata, table[[*GENES, "run"]])
    assert adata.obs[["stage", "day", "FSC"]].iloc[0].tolist() == ["E7.5", 2.5, 5e4]


def test_gene_name_converted_to_date_warns(read_content, caplog):
    read_content(SMALL_CSV.replace("Gata1", "4-Oct"))
    assert "'4-Oct': a spreadsheet" in caplog.text


@pytest.mark.parametrize(("name", "max_size_mb"), [("big.csv", 100), ("big.xlsx", 20)])
def test_file_above_size_limit_raises(tmp_path, name, max_size_mb):
    with (tmp_path / name).open("wb") as file:
        file.truncate(max_size_mb * 10**6 + 1)
    with pytest.raises(ValueError, match=f"limit of {max_size_mb} MB"):
        read_qpcr(tmp_path / name)


def test_workbook_sheet_selection_and_error_cells(tmp_path, read_content):
    pytest.importorskip("openpyxl")
    path, notes = tmp_path / "book.xlsx", pd.DataFrame({"Read me": ["Raw Ct"]})

    def write_workbook(**sheets):
        with pd.ExcelWriter(path) as writer:
            notes.to_excel(writer, sheet_name="Notes", index=False)
            for title, table in sheets.items():
                table.to_excel(writer, sheet_name=title, startrow=2, startcol=1)

    write_workbook(A=CT_TABLE)
    assert_matches_table(read_qpcr(path))
    write_workbook(A=CT_TABLE, B=to_long_table(make_ct_table(1)).reset_index())
    with pytest.raises(ValueError, match=r"'A', 'B'\. Choose with `sheet`"):
        read_qpcr(path)
    assert_matches_table(read_qpcr(path, sheet=2), make_ct_table(1))
    assert read_qpcr(path, sheet=["A", "B"]).obs["plate"].unique().tolist() == ["book:A", "book:B"]
    write_workbook(A=CT_TABLE.assign(Gata1=["#DIV/0!", *CT_TABLE["Actb"][1:]]))
    with pytest.raises(ValueError, match="Line 4, column 'Gata1', contains '#ERROR'"):
        read_qpcr(path)
    with pytest.raises(ValueError, match="rename it"):
        read_content(SMALL_CSV, name="text.xls")
