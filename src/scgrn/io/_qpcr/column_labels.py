"""The recognized column names of generic tables, in the form that `normalize_label` returns."""

from scgrn._anndata.keys import PLATE_COLUMN, SAMPLE_COLUMN, SAMPLE_TYPE_COLUMN


def _add_suffixes(*stems: str) -> tuple[str, ...]:
    return tuple(stem + suffix for stem in stems for suffix in ("", "name", "id", "s", "names", "symbol"))


CT_LABELS = tuple(
    stem + suffix
    for suffix in ("", "value")
    for stem in ("ct", "c\N{CYRILLIC SMALL LETTER TE}", "cq", "cp", "crt", "dct", "deltact")
)
MEAN_CT_LABELS = ("ctmean", "cqmean", "meanct", "meancq")
# The keys are those of `read_qpcr(columns=...)`. Each tuple is in descending priority.
LABELS_BY_ROLE = {
    "cell": (*_add_suffixes("cell", "sample"), "well"),
    "gene": _add_suffixes("gene", "target", "assay", "detector", "primer", "symbol", "feature"),
    "ct": (*CT_LABELS, "value", *MEAN_CT_LABELS),
    "call": ("call", "ctcall"),
    "amp_status": ("ampstatus",),
    "omit": ("omit",),
    "include": ("include",),
    "type": ("sampletype", "task", "content", "type"),
    "plate": ("plate", "plateid", "platename", "chip", "chipid"),
    "well": ("wellposition", "pos", "position", "well"),
}
# Further columns that Applied Biosystems, Roche and Bio-Rad software writes for each well.
INSTRUMENT_LABELS = frozenset(
    (
        *(
            "wellposition",
            "pos",
            "omit",
            "include",
            "task",
            "content",
            "reporter",
            "quencher",
            "fluor",
            "color",
        ),
        *("ctmean", "cqmean", "ctsd", "cqsd", "threshold", "ctthreshold", "baselinestart", "baselineend"),
        *("ampstatus", "ampscore", "tm", "tm1", "quantity", "concentration", "standard", "status"),
    )
)
OBS_COLUMN_BY_ROLE = {"cell": SAMPLE_COLUMN, "plate": PLATE_COLUMN, "type": SAMPLE_TYPE_COLUMN}
# Labels of the column that contains the row names of a wide table.
ROW_NAME_LABELS = (
    *LABELS_BY_ROLE["cell"],
    *LABELS_BY_ROLE["gene"],
    *("name", "id", "index", "no", "nr", "unnamed0"),
)
