"""The results table in the exports of Applied Biosystems instruments: QuantStudio, ViiA 7, StepOne and 7500.

An export starts with run properties, such as `* Block Type = ...`. Its sections follow, each under a line such as
`[Results]` in a text file, or on a worksheet of that name.
"""

import re
from collections.abc import Iterable, Mapping

from scgrn._utils.names import format_names
from scgrn.io._qpcr.fields import normalize_label
from scgrn.io._qpcr.long_table.columns import ReactionTable, find_role_columns
from scgrn.io._qpcr.long_table.padding import pad_rows
from scgrn.io._qpcr.sheet import MAX_HEADER_SEARCH_ROWS, Row, Sheet
from scgrn.io._qpcr.table import build_table

RESULTS_LABEL = "results"

_AUXILIARY_SECTION_PATTERN = re.compile(
    r"(sample|plate)setup|rawdata|amplificationdata|multicomponent(data)?|meltcurve(raw(data)?|results?)"
    r"|reagentinformation|((rq)?replicategroup|standardcurve|(technical|biogroup)analysis|(rq)?biogroup)results?"
)
_PROPERTY_PATTERN = re.compile(r"[*#\s]*(block|instrument|experiment) type\b[\s=:]*(.*)", re.IGNORECASE)
# Matches an experiment type, a worksheet title or a column name.
_OTHER_EXPERIMENT_PATTERNS = {
    "genotyping": re.compile(r"(snp)?genotyping.*|snpassayname|allele1(ct|deltarn)"),
    "presence/absence": re.compile(r"presenceabsence.*|targetcall"),
    "melt curve": re.compile(r"meltcurve|highresolutionmelt.*"),
}
_HEADER_LABELS = {
    "well",
    "wellposition",
    "omit",
    "task",
    "reporter",
    "samplename",
    "targetname",
    "cyclenumber",
}
_MIN_HEADER_LABEL_COUNT = 2


def find_quantstudio_table(sheet: Sheet, columns: Mapping[str, str]) -> ReactionTable | None:
    """Return None if `sheet` is not such an export. The result may lack the cell and gene columns."""
    if (results := _find_results(sheet)) is None:
        return None
    header, body = results
    _reject_other_experiments([_get_properties(sheet).get("experiment", ""), *header.fields])
    column_indices = find_role_columns(header.fields, columns)
    if missing_roles := {"ct", *columns} - column_indices.keys():
        raise ValueError(
            f"The header on line {header.line_number} has no column "
            f"{format_names(columns.get(role, 'Ct') for role in sorted(missing_roles))}. Export the Results of "
            "an analyzed run with that column, or name another in `columns`."
        )
    return ReactionTable(
        "QuantStudio", build_table(header, pad_rows(header, body, column_indices)), column_indices
    )


def drop_auxiliary_titles(titles: list[str], results_sheet: Sheet) -> list[str]:
    """Return the worksheet `titles` without an export's other sections, if `results_sheet` is from one."""
    if _find_results(results_sheet) is None:
        return titles
    _reject_other_experiments(title for title in titles if not _is_auxiliary_section(title))
    return [title for title in titles if not _is_auxiliary_section(title)]


def _find_results(sheet: Sheet) -> tuple[Row, Sheet] | None:
    """Return the header and the body of the results. Users often delete the properties and section lines."""
    sections = _split_sections(sheet)
    section = sections.get(RESULTS_LABEL, sections[""])
    is_export = len(sections) > 1 or bool(_get_properties(sheet))
    for index, row in section.header_candidates.items():
        labels = set(map(normalize_label, row.fields))
        if len(labels & _HEADER_LABELS) >= _MIN_HEADER_LABEL_COUNT and (is_export or "reporter" in labels):
            return row, section.slice_rows(index + 1)
    if len(sections) > 1 and (RESULTS_LABEL not in sections or not section):
        raise ValueError(
            "This QuantStudio export has no [Results] section, or an empty one. Analyze the run, and export it "
            "again with Results selected."
        )
    return None


def _split_sections(sheet: Sheet) -> dict[str, Sheet]:
    """Return the sections by normalized name. The name of the rows before the first section line is empty."""
    first_rows = sheet.rows[:MAX_HEADER_SEARCH_ROWS]
    # A user may have inserted columns before the section lines.
    column = next(
        (
            index
            for fields in first_rows
            for index, field in enumerate(fields)
            if _is_section_line(field) and _is_known_section(field)
        ),
        0,
    )
    starts = [
        (normalize_label(fields[column]), index)
        for index, fields in enumerate(sheet.rows)
        if len(fields) > column and _is_section_line(fields[column]) and sum(map(bool, fields)) <= 2
    ]
    results_lines = [sheet.line_numbers[index] for name, index in starts if name == RESULTS_LABEL]
    if not any(_is_known_section(name) for name, _ in starts):
        return {"": sheet}
    if len(results_lines) > 1:
        raise ValueError(
            f"Lines {results_lines[0]} and {results_lines[1]} each start a [Results] section. Keep one run per "
            "file, and pass the list of files."
        )
    stops = [*(index for _, index in starts), len(sheet)]
    return {
        name: sheet.slice_rows(index + 1, stop)
        for (name, index), stop in zip([("", -1), *starts], stops, strict=True)
    }


def _is_section_line(field: str) -> bool:
    return field.startswith("[") and field.endswith("]")


def _is_known_section(name: str) -> bool:
    return normalize_label(name) == RESULTS_LABEL or _is_auxiliary_section(name)


def _is_auxiliary_section(name: str) -> bool:
    return _AUXILIARY_SECTION_PATTERN.fullmatch(normalize_label(name)) is not None


def _get_properties(sheet: Sheet) -> dict[str, str]:
    """Return the run's block type, instrument type and experiment type, by their first word."""
    lines = (" ".join(row.nonempty_fields[:2]) for row in sheet.slice_rows(0, MAX_HEADER_SEARCH_ROWS))
    return {match[1].lower(): match[2] for match in map(_PROPERTY_PATTERN.match, lines) if match}


def _reject_other_experiments(names: Iterable[str]) -> None:
    for name in names:
        for experiment, pattern in _OTHER_EXPERIMENT_PATTERNS.items():
            if pattern.fullmatch(normalize_label(name)):
                raise ValueError(
                    f"This is a {experiment} experiment ({name.strip()!r}), not a gene expression experiment. Export "
                    "a Comparative Ct, Standard Curve or Relative Standard Curve experiment."
                )
