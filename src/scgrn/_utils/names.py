"""Lookup of user-supplied names, with error messages that suggest the closest match."""

import difflib
from collections.abc import Collection, Iterable

# Fuzzy matching against every cell name of an atlas would delay the error by a minute.
_MAX_FUZZY_CANDIDATES = 100_000


def format_names(names: Iterable[object], max_count: int = 5) -> str:
    """Quote the first `max_count` names for a message, and count the remainder."""
    quoted = [repr(str(name)) for name in names]
    remaining_count = len(quoted) - max_count
    return ", ".join(quoted[:max_count]) + (f" and {remaining_count} more" if remaining_count > 0 else "")


def suggest_name(name: str, known: Iterable[str]) -> str:
    """Return a sentence that suggests the closest match in `known`, or an empty string."""
    by_folded = {str(other).casefold(): str(other) for other in known}
    folded = str(name).casefold()
    candidates = list(by_folded) if len(by_folded) <= _MAX_FUZZY_CANDIDATES else []
    matches = [folded] if folded in by_folded else difflib.get_close_matches(folded, candidates, n=1)
    return f" Did you mean {by_folded[matches[0]]!r}?" if matches else ""


def require_known(name: str, known: Collection[str], description: str) -> None:
    """Raise a KeyError, "`name` is not `description`", unless `name` is in `known`."""
    if name not in known:
        hint = suggest_name(name, known) or (f" There are: {format_names(known)}." if len(known) else "")
        raise KeyError(f"{name!r} is not {description}.{hint}")


def require_choice(argument: str, value: object, choices: Collection[object]) -> None:
    """Raise a ValueError unless `value` is in `choices`."""
    if value not in choices:
        raise ValueError(f"`{argument}` must be one of {format_names(choices, 20)}, not {value!r}.")


def to_name_list(names: str | Iterable[str]) -> list[str]:
    """Convert one name or several to a list without duplicates."""
    return [names] if isinstance(names, str) else list(dict.fromkeys(map(str, names)))
