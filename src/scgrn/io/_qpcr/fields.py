"""Conversion of text fields to numbers and normalized labels."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

type FieldArray = NDArray[np.object_]

_NUMBER_PATTERN = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
# A spreadsheet saves booleans in the language of its user.
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "t", "y", "x", "wahr", "ja", "vrai", "verdadero", "vero", "waar"), True),
    **dict.fromkeys(("false", "no", "f", "n", "falsch", "nein", "faux", "falso", "onwaar"), False),
}
_SUMMARY_PATTERN = re.compile(r"((grand ?)?totals?|sum|mean|average|median|stdev):?", re.IGNORECASE)
_WELL_NAME_PATTERN = re.compile(r"[A-Za-z]{0,2} ?\d.*")
_PUNCTUATION_PATTERN = re.compile(r"[\W_]")


def is_number(field: str) -> bool:
    return _NUMBER_PATTERN.fullmatch(field) is not None


def parse_number(field: str) -> float:
    """Return NaN if `field` is not numeric. A comma is a decimal mark, since no Ct reaches 1,000."""
    return float(field.replace(",", ".").replace("\N{MINUS SIGN}", "-")) if is_number(field) else np.nan


def parse_boolean(field: str, default: bool) -> bool | None:
    """Return `default` for an empty or missing value, and None if `field` is not a boolean."""
    if (number := parse_number(field)) in (0, 1):
        return bool(number)
    label = normalize_label(field)
    return default if label in ("", "na", "nan") else _BOOLEANS.get(label)


def is_fractional(field: str) -> bool:
    """Whether `field` is a non-integer number, which distinguishes a measurement from a numeric ID."""
    return is_number(field) and not parse_number(field).is_integer()


def is_well_name(field: str) -> bool:
    """Whether `field` can be a well, such as `B12` or `24`, and so is no key of a footer."""
    return _WELL_NAME_PATTERN.fullmatch(field) is not None


def is_summary_name(field: str) -> bool:
    return _SUMMARY_PATTERN.fullmatch(field) is not None


def normalize_text(text: str) -> str:
    """Give names that look the same one spelling: composed accents, and ordinary spaces."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ")


def normalize_label(field: str) -> str:
    """Case-fold `field` and remove its whitespace and punctuation."""
    return _PUNCTUATION_PATTERN.sub("", field.casefold())


def map_fields(function: Callable[[str], object], fields: FieldArray, dtype: type = bool) -> np.ndarray:
    """Apply `function` elementwise, with one call per unique field."""
    codes, unique_fields = pd.factorize(fields.ravel())
    return np.array([function(field) for field in unique_fields], dtype=dtype)[codes].reshape(fields.shape)
