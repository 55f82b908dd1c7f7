"""Validation of the arguments that several plots share."""

from collections.abc import Collection, Iterable

from scgrn._utils.names import require_known, to_name_list
from scgrn._utils.validation import require_count


def validate_optional_count(argument: str, value: int | None) -> None:
    """Raise a ValueError unless `value` is None or a positive integer."""
    if value is not None:
        require_count(argument, value, 1)


def select_names(
    names: str | Iterable[str] | None, available: Collection[str], description: str
) -> list[str]:
    """Validate `names` against `available`; None selects all. `description` completes the error "... is not"."""
    selected = list(available) if names is None else to_name_list(names)
    if not selected:
        raise ValueError(f"The list of names is empty: specify {description}.")
    for name in selected:
        require_known(name, available, description)
    return selected
