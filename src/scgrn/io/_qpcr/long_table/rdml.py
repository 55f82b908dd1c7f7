"""The reactions in RDML, the vendor-neutral XML format for qPCR data, in versions 1.0 to 1.4."""

import logging
from collections.abc import Mapping
from string import ascii_uppercase
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from scgrn._utils.names import format_names, require_known
from scgrn.io._qpcr.controls import is_control_type
from scgrn.io._qpcr.ct_parser import CtParser
from scgrn.io._qpcr.fields import parse_number
from scgrn.io._qpcr.long_table.columns import ReactionTable
from scgrn.io._qpcr.table import Table

# In other tables, a bare "pos" can be a cell type.
_TYPE_NAMES = {"pos": "positive control", "opt": "optical calibrator"}
_COLUMN_BY_ROLE = {
    "cell": "sample",
    "gene": "target",
    "ct": "cq",
    "type": "sample_type",
    "omit": "excluded",
    "well": "well",
}

logger = logging.getLogger("scgrn")


class _Sample(NamedTuple):
    """`types` is by target ID; the key None holds the type for all other targets."""

    name: str
    types: dict[str | None, str]
    annotations: dict[str, str]


class _Reaction(NamedTuple):
    sample: str
    target: str
    cq: str
    sample_type: str
    excluded: str
    well: str
    run: str


def extract_rdml_reactions(root: Element, parser: CtParser, columns: Mapping[str, str]) -> ReactionTable:
    """Return the reactions of all runs. A sample ID denotes the same material throughout the file."""
    is_roche = any((publisher.text or "").startswith("Roche") for publisher in root.iterfind("id/publisher"))
    samples = {element.get("id"): _parse_sample(element, is_roche) for element in root.iterfind("sample")}
    reactions, reaction_samples = [], []
    for run in _select_analyzed_runs(root):
        cycle_counts = _get_cycle_counts(root, run)
        for react in run.iterfind("react"):
            well, run_id = _format_well(react.get("id", ""), run), run.get("id", "")
            for data in react.iterfind("data"):
                sample_id, target_id = _get_reference(react, "sample"), _get_reference(data, "tar")
                cq = data.findtext("cq", "").strip()
                location = f"Well {well} of the run {run_id!r}"
                if parser.is_text(cq):
                    raise ValueError(
                        f"{location} has the Cq {cq!r}. If it marks a non-detect, list it in `non_detects`."
                    )
                # RDML encodes "not available" as -1. Applied Biosystems software writes the number of cycles.
                if not (value := parse_number(cq)) > 0 or value in cycle_counts:
                    cq = "NaN"
                sample = samples.get(sample_id) or _Sample(sample_id, {}, {})
                sample_type = sample.types.get(target_id, sample.types.get(None, "unkn"))
                # Roche's target IDs have the form "dye@gene".
                target = target_id.split("@", 1)[-1] if is_roche else target_id
                is_excluded = data.findtext("excl", "false").strip().casefold() != "false"
                if not (sample.name and target) and cq != "NaN" and not is_excluded:
                    raise ValueError(
                        f"{location} has a Cq but no sample or no target. Name them, and export again."
                    )
                reactions.append(
                    _Reaction(sample.name, target, cq, sample_type, str(is_excluded), well, run_id)
                )
                reaction_samples.append(sample)
    return _build_table(_strip_target_suffixes(reactions), reaction_samples, columns)


def _get_reference(parent: Element, tag: str) -> str:
    """Return the ID that the child `tag` refers to, or an empty string."""
    child = parent.find(tag)
    return "" if child is None else child.get("id", "")


def _parse_sample(element: Element, is_roche: bool) -> _Sample:
    # Roche's sample IDs are generated, and the description holds the name.
    name = (is_roche and element.findtext("description")) or element.get("id", "")
    types = {child.get("targetId"): (child.text or "").strip() for child in element.iterfind("type")}
    annotations = {
        child.findtext("property", "").strip(): child.findtext("value", "").strip()
        for child in element.iterfind("annotation")
    }
    return _Sample(
        name.strip(), {target: _TYPE_NAMES.get(code, code) for target, code in types.items()}, annotations
    )


def _select_analyzed_runs(root: Element) -> list[Element]:
    """Return the runs that have a Cq. In the others, such as melt curves, its absence is no non-detect."""
    runs = root.findall("experiment/run")
    analyzed_runs = [
        run for run in runs if any((cq.text or "").strip() for cq in run.iterfind("react/data/cq"))
    ]
    if not analyzed_runs:
        raise ValueError(
            "The RDML file has no Cq values. Analyze the amplification curves, and export it again."
        )
    if skipped_ids := [run.get("id") for run in runs if run not in analyzed_runs]:
        logger.warning("The runs %s have no Cq values and are skipped.", format_names(skipped_ids))
    return analyzed_runs


def _get_cycle_counts(root: Element, run: Element) -> set[float]:
    """Return the run's number of cycles: from its curves, or else the candidates that its protocol allows."""
    cycles = [parse_number((cycle.text or "").strip()) for cycle in run.iterfind("react/data/adp/cyc")]
    if cycles:
        return {max(cycles)}
    protocol_id = _get_reference(run, "thermalCyclingConditions")
    repeat_counts = [
        parse_number((repeat.text or "").strip())
        for protocol in root.iterfind("thermalCyclingConditions")
        if protocol.get("id") == protocol_id
        for repeat in protocol.iterfind("step/loop/repeat")
    ]
    # Vendors differ in whether the repeat count includes the first cycle.
    return {max(repeat_counts), max(repeat_counts) + 1} if repeat_counts else set()


def _format_well(react_id: str, run: Element) -> str:
    """Convert a reaction's row-major number, its ID since RDML 1.1, to a name such as `B1`."""
    plate_format = run.find("pcrFormat")
    if react_id.isdecimal() and plate_format is not None and plate_format.findtext("rowLabel") == "ABC":
        column_count = parse_number(plate_format.findtext("columns", "").strip())
        if column_count >= 1:
            row, column = divmod(int(react_id) - 1, int(column_count))
            if 0 <= row < len(ascii_uppercase):
                return f"{ascii_uppercase[row]}{column + 1}"
    return react_id


def _strip_target_suffixes(reactions: list[_Reaction]) -> list[_Reaction]:
    """Join the samples "cell_geneA" and "cell_geneB", as which StepOne software exports one cell."""
    unknowns = [reaction for reaction in reactions if not is_control_type(reaction.sample_type)]
    if len({reaction.target for reaction in unknowns}) < 2 or not all(
        reaction.sample.endswith(f"_{reaction.target}") for reaction in unknowns
    ):
        return reactions
    return [
        reaction._replace(sample=reaction.sample.removesuffix(f"_{reaction.target}"))
        for reaction in reactions
    ]


def _build_table(
    reactions: list[_Reaction], samples: list[_Sample], columns: Mapping[str, str]
) -> ReactionTable:
    """Tabulate `reactions`, with a column for each annotation of their `samples`."""
    properties = list(dict.fromkeys(name for sample in samples for name in sample.annotations))
    header = [
        *_Reaction._fields,
        *(f"{name}_in_file" if name in _Reaction._fields else name for name in properties),
    ]
    rows = [
        (*reaction, *(sample.annotations.get(name, "") for name in properties))
        for reaction, sample in zip(reactions, samples, strict=True)
    ]
    for name in columns.values():
        require_known(name, header, "a column of an RDML file")
    column_indices = {role: header.index(name) for role, name in {**_COLUMN_BY_ROLE, **columns}.items()}
    return ReactionTable(
        "RDML", Table(header, np.array(rows, dtype=object), np.arange(1, len(rows) + 1)), column_indices
    )
