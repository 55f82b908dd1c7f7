"""Parsing of Ct values, non-detect sentinels and quality calls."""

from collections.abc import Callable, Iterable

import numpy as np

from scgrn._utils.types import BoolArray, FloatArray
from scgrn.io._qpcr.fields import FieldArray, is_number, map_fields, normalize_label, parse_number

# Maps the indices of a field in its array to its location in the file, for an error message.
type LocationFormatter = Callable[..., str]

_TEXT_SENTINELS = (
    *("", "-", "--", "undetermined", "undet", "undetected", "not detected", "nd", "n.d", "n/d"),
    *("no ct", "no cq", "no amp", "na", "n/a", "nan"),
)
_BIOMARK_SENTINEL = 999.0


class CtParser:
    """Converts fields to Ct values. `non_detects` extends the built-in non-detect sentinels."""

    def __init__(self, non_detects: Iterable[str]) -> None:
        sentinels = [sentinel.strip() for sentinel in non_detects]
        self._text_sentinels = {*_TEXT_SENTINELS, *map(_normalize_sentinel, sentinels)}
        self._numeric_sentinels = [_BIOMARK_SENTINEL, *map(parse_number, filter(is_number, sentinels))]

    def is_text(self, field: str) -> bool:
        """Whether `field` is neither a number nor a non-detect sentinel."""
        return not is_number(field) and _normalize_sentinel(field) not in self._text_sentinels

    def parse_fields(self, fields: FieldArray, format_location: LocationFormatter) -> FloatArray:
        """Return the Ct value of each field, with NaN for a non-detect."""
        flat_fields = fields.ravel()
        joined_fields = "\0".join([*flat_fields.tolist(), ""])
        ct = _parse_numbers(flat_fields, joined_fields).reshape(fields.shape)
        is_non_numeric = np.isnan(ct)
        if (is_invalid := map_fields(self.is_text, fields[is_non_numeric])).any():
            index = tuple(np.argwhere(is_non_numeric)[is_invalid.argmax()])
            raise ValueError(
                f"{format_location(*index)} contains {fields[index]!r}, which is not a Ct value. Correct it "
                f"or, if it marks a non-detect, pass `non_detects=[{fields[index]!r}]`."
            )
        ct[np.isin(ct, self._numeric_sentinels)] = np.nan
        if "." in joined_fields and "," in joined_fields:
            _validate_decimal_marks(fields, ~np.isnan(ct), format_location)
        return ct


def parse_failed_calls(calls: FieldArray, format_location: LocationFormatter) -> BoolArray:
    """Return the mask of the quality calls that are failures, automatic or manual."""
    is_failed, is_passed = map_fields(_is_failed_call, calls), map_fields(_is_passed_call, calls)
    if (is_invalid := ~(is_failed | is_passed)).any():
        index = tuple(np.argwhere(is_invalid)[0])
        raise ValueError(f"{format_location(*index)} has the call {calls[index]!r}. Use Pass or Fail.")
    return is_failed


def _is_failed_call(call: str) -> bool:
    return normalize_label(call).endswith(("fail", "failed", "flag", "flagged"))


def _is_passed_call(call: str) -> bool:
    label = normalize_label(call)
    return label.endswith(("pass", "passed")) or label in ("", "ok")


def _normalize_sentinel(field: str) -> str:
    return field.casefold().rstrip(".")


def _parse_numbers(fields: FieldArray, joined_fields: str) -> FloatArray:
    """Vectorized `parse_number`. `joined_fields` is the concatenation of the NUL-terminated `fields`."""
    encoded = np.frombuffer(joined_fields.encode(), dtype=np.uint8)
    last_bytes = encoded[np.flatnonzero(encoded == 0) - 1]
    # Fields that end in a digit are cast in bulk. Underscores disable the cast: `float` reads "1_0" as 10.
    is_castable = (last_bytes >= ord("0")) & (last_bytes <= ord("9")) & ("_" not in joined_fields)
    decimal_point_fields = fields
    if "," in joined_fields:
        decimal_point_fields = np.array(joined_fields.replace(",", ".").split("\0")[:-1], dtype=object)
    numbers = np.empty(len(fields))
    try:
        numbers[is_castable] = decimal_point_fields[is_castable].astype(np.float64)
    except ValueError:
        is_castable[:] = False
    numbers[~is_castable] = map_fields(parse_number, fields[~is_castable], float)
    return numbers


def _validate_decimal_marks(
    fields: FieldArray, has_ct: BoolArray, format_location: LocationFormatter
) -> None:
    """Raise a ValueError at the less frequent decimal mark if the Ct values use both."""
    has_point = map_fields(lambda field: "." in field, fields) & has_ct
    has_comma = map_fields(lambda field: "," in field, fields) & has_ct
    if has_point.any() and has_comma.any():
        index = tuple(np.argwhere(min(has_comma, has_point, key=np.count_nonzero))[0])
        raise ValueError(
            f"{format_location(*index)} contains {fields[index]!r}, but other values use another decimal "
            "mark. Use either points or commas throughout."
        )
