"""Validation of names for XML-based formats."""

import re
from collections.abc import Iterable

from scgrn._utils.names import format_names

_INVALID_CHARACTER_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def validate_xml_names(names: Iterable[str]) -> None:
    """Raise a ValueError if any of `names` contains a character that XML 1.0 forbids."""
    if invalid_names := [name for name in names if _INVALID_CHARACTER_PATTERN.search(name)]:
        raise ValueError(
            f"This format is XML, which forbids the control characters in {format_names(invalid_names)}. "
            "Rename them."
        )
