"""`io.read_qpcr`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, get_args

import pandas as pd
from anndata import AnnData

from scgrn._anndata.results.qpcr import PlateFile, make_qpcr_anndata
from scgrn._utils.names import require_choice, to_name_list
from scgrn.io._qpcr.aggregation import aggregate_reactions
from scgrn.io._qpcr.column_labels import LABELS_BY_ROLE
from scgrn.io._qpcr.ct_parser import CtParser
from scgrn.io._qpcr.formats import ReadOptions, read_plates
from scgrn.io._qpcr.loading import PathLike, PlatePaths, resolve_plate_paths
from scgrn.io._qpcr.long_table.plate_layout import load_plate_layout
from scgrn.io._qpcr.merging import merge_plates

# Not `type` statements, so that `help` shows the allowed values in the signature.
Layout = Literal["auto", "cells_by_genes", "genes_by_cells", "long"]
FailedCallPolicy = Literal["non_detect", "missing", "keep"]
ControlPolicy = Literal["drop", "keep"]
RepeatPolicy = Literal["mean", "keep", "raise"]
Join = Literal["inner", "outer"]


def read_qpcr(
    path_or_paths: PlatePaths,
    *,
    layout: Layout = "auto",
    non_detects: str | float | Iterable[str | float] = (),
    failed_calls: FailedCallPolicy = "non_detect",
    controls: ControlPolicy = "drop",
    control_names: str | Iterable[str] = (),
    repeats: RepeatPolicy = "mean",
    join: Join = "inner",
    columns: Mapping[str, str] | None = None,
    plate_layout: PathLike | pd.DataFrame | None = None,
    annotations: str | Iterable[str] = (),
    sheet: str | int | Sequence[str | int] | None = None,
    sep: str | None = None,
    encoding: str = "utf-8-sig",
    skip_rows: int = 0,
) -> AnnData:
    """Read Ct values from Biomark or QuantStudio exports, RDML files, or generic CSV, TSV or Excel tables.

    Ambiguous input raises a ValueError that gives the line number and the fix.
    The next step is :func:`scgrn.pp.ct_to_expression`.

    Parameters
    ----------
    path_or_paths
        One file, or one per plate. The plate names are the keys of a mapping, or else the file names.
    layout
        The layout of a generic table. `"auto"` detects it from the row and column names.
    non_detects
        Sentinels for "no amplification", in addition to 999, empty fields, "Undetermined", "NA" and similar.
    failed_calls
        How to treat a Ct whose call is Fail or No Amp: as a non-detect, as the Biomark's heatmap does; as
        missing (NaN, and flagged in `layers["failed"]`); or as a valid Ct.
    controls
        Whether to drop wells whose name or type is that of a control, such as NTC, noRT or Standard.
    control_names
        Additional samples that are controls, such as bulk RNA.
    repeats
        For a gene assayed more than once: average the replicates that amplified, keep each assay
        under a numbered name, or raise an error.
    join
        Keep the genes that are on every plate, or all genes, flagged as failed where they were not assayed.
    columns
        Custom column names of a long table, for any of `cell`, `gene`, `ct`, `call`, `amp_status`, `omit`,
        `include`, `type`, `plate` and `well`.
    plate_layout
        For an export that does not name its samples or targets: a file or data frame with one row per well, and
        the columns `well` and one or both of `cell` and `gene`. Further columns annotate the cells. With a
        `plate` column, each plate takes the rows of its name.
    annotations
        Numeric columns (or rows) of a wide table that annotate the cells and are not genes.
    sheet
        The worksheet's name or index, if there are several. Each element of a list is read as a plate.
    sep
        The separator of a text file, if not a comma, semicolon or tab.
    encoding
        The encoding of a text file. The default reads UTF-8 with or without a byte-order mark.
    skip_rows
        The number of leading lines to ignore, if a title row is misdetected as the header.

    Returns
    -------
    Cells x genes, with:

    `X`
        Ct; NaN where nothing amplified or the measurement failed.
    `layers["failed"]`
        True where NaN is not evidence of low expression, such as for a gene that was not assayed.
    `layers["called_fail"]`
        True where the instrument reported a Ct and the call Fail or No Amp.
    `obs["plate"]`, `obs["sample"]`, `obs["control"]`
        The plate, the name in the file, and whether it is a control. The file's annotations follow.
    `var["n_assays"]`
        The maximum number of replicates of one value.
    `uns["qpcr"]`
        Tables of the `files` and the `controls`, the `dropped_genes`, and `params`.
    `uns["measurement"]`
        Marks `X` as Ct, which the functions of `tl` reject.

    Examples
    --------
    >>> import pathlib, tempfile, scgrn
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "plate1.csv")
    ...     _ = path.write_text("cell;Gata1;Spi1\\nA1;18,5;999\\nA2;Undetermined;21,25\\n")
    ...     adata = scgrn.io.read_qpcr(path)
    >>> adata.X.tolist()
    [[18.5, nan], [nan, 21.25]]
    """
    arguments: dict[str, object] = {}
    for argument, value, literal_type in (
        ("layout", layout, Layout),
        ("failed_calls", failed_calls, FailedCallPolicy),
        ("controls", controls, ControlPolicy),
        ("repeats", repeats, RepeatPolicy),
        ("join", join, Join),
    ):
        require_choice(argument, value, get_args(literal_type))
        arguments[argument] = value
    columns = columns or {}
    for role in columns:
        require_choice("columns", role, LABELS_BY_ROLE)
    if sep is not None and len(sep) != 1:
        raise ValueError(f"`sep` must be one character, not {sep!r}.")
    if isinstance(non_detects, str) or not isinstance(non_detects, Iterable):
        non_detects = [non_detects]
    sentinels = to_name_list(map(str, non_detects))
    annotations, control_names = to_name_list(annotations), to_name_list(control_names)
    sheet_keys = [sheet] if isinstance(sheet, str | int) else sheet
    arguments |= {"non_detects": sentinels or None, "control_names": control_names or None}

    with _name_source_in_errors("`plate_layout`"):
        wells = None if plate_layout is None else load_plate_layout(plate_layout, encoding)
    options = ReadOptions(
        CtParser(sentinels), layout, columns, annotations, wells, sheet_keys, sep, encoding, skip_rows
    )
    matrices, files = {}, []
    for file_key, path in resolve_plate_paths(path_or_paths).items():
        with _name_source_in_errors(path):
            for plate_name, plate in read_plates(path, file_key, options):
                matrices[plate_name] = aggregate_reactions(plate, failed_calls=failed_calls, repeats=repeats)
                files.append(PlateFile(plate_name, path.name, plate.layout, *matrices[plate_name].ct.shape))

    dataset = merge_plates(matrices, join=join, controls=controls, control_names=control_names)
    return make_qpcr_anndata(dataset, files, arguments)


@contextmanager
def _name_source_in_errors(source: object) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cannot read {source}: {error}") from error
