"""Reading of Excel files.

calamine is not used because it reads an error cell as empty, which would be parsed as a non-detect.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from scgrn._utils.names import format_names, require_known
from scgrn.io._qpcr.fields import is_number, normalize_label, normalize_text
from scgrn.io._qpcr.long_table.quantstudio import RESULTS_LABEL, drop_auxiliary_titles
from scgrn.io._qpcr.sheet import Sheet

WORKBOOK_SUFFIXES = (".xls", ".xlsx", ".xlsm")
_ERROR_FIELD = "#ERROR"

# The worksheet titles, and a function that reads the rows of one worksheet.
type _Workbook = tuple[list[str], Callable[[str], Iterable[Iterable[Any]]]]


def read_workbook(path: Path, sheet_keys: Sequence[str | int] | None, skip_rows: int) -> list[Sheet]:
    """Read the worksheets with the titles or indices `sheet_keys`; by default the only one with Ct values."""
    with ExitStack() as stack:
        with _translate_errors(path):
            titles, read_rows = (_open_xls if path.suffix.lower() == ".xls" else _open_xlsx)(path, stack)

        @cache
        def read_sheet(title: str) -> Sheet:
            with _translate_errors(path):
                rows = (map(normalize_text, map(str, row)) for row in read_rows(title))
                return Sheet.from_rows(enumerate(rows, start=1), skip_rows, title=title)

        if sheet_keys is None:
            sheet_keys = _select_default_title(titles, read_sheet)
        selected_titles = [
            titles[key] if isinstance(key, int) and 0 <= key < len(titles) else str(key) for key in sheet_keys
        ]
        for title in selected_titles:
            require_known(title, titles, f"a sheet of {path.name}")
        return list(map(read_sheet, selected_titles))


def _select_default_title(titles: list[str], read_sheet: Callable[[str], Sheet]) -> list[str]:
    """Return the only worksheet with numbers, without reading the curves of a QuantStudio export."""
    if results_title := next((title for title in titles if normalize_label(title) == RESULTS_LABEL), None):
        titles = drop_auxiliary_titles(titles, read_sheet(results_title))
    numeric_titles = [title for title in titles if _has_numbers(read_sheet(title))]
    if len(numeric_titles) > 1:
        raise ValueError(
            f"The workbook has the sheets {format_names(numeric_titles, 10)}. Choose with `sheet`."
        )
    return numeric_titles or titles[:1]


@contextmanager
def _translate_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError("Reading Excel files requires `pip install 'scgrn[excel]'`.") from error
    except Exception as error:  # xlrd, openpyxl and zipfile share no narrower base class.
        raise ValueError(
            f"This is not a readable {path.suffix} workbook ({error}). If it is text, rename it to end in .csv."
        ) from error


def _open_xlsx(path: Path, stack: ExitStack) -> _Workbook:
    workbook = stack.enter_context(pd.ExcelFile(stack.enter_context(path.open("rb")), engine="openpyxl"))

    def read_rows(title: str) -> Any:
        frame = pd.read_excel(workbook, sheet_name=title, header=None, dtype=object, na_filter=False)
        return frame.mask(
            frame.isna(), _ERROR_FIELD
        ).to_numpy()  # With `na_filter=False`, only errors are NaN.

    return list(map(str, workbook.sheet_names)), read_rows


def _open_xls(path: Path, stack: ExitStack) -> _Workbook:
    import xlrd  # An optional dependency, called directly because pandas is removing its xlrd engine.

    workbook = stack.enter_context(xlrd.open_workbook(path, on_demand=True))

    def get_cell_value(cell: Any) -> Any:
        if cell.ctype == xlrd.XL_CELL_DATE:
            return xlrd.xldate_as_datetime(cell.value, workbook.datemode)
        if cell.ctype == xlrd.XL_CELL_NUMBER and cell.value.is_integer():
            return int(cell.value)
        return _ERROR_FIELD if cell.ctype == xlrd.XL_CELL_ERROR else cell.value

    def read_rows(title: str) -> Iterable[Iterable[Any]]:
        return (map(get_cell_value, row) for row in workbook.sheet_by_name(title).get_rows())

    return workbook.sheet_names(), read_rows


def _has_numbers(sheet: Sheet) -> bool:
    return any(is_number(field) for fields in sheet.rows for field in fields)
