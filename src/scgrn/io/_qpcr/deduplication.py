"""Deduplication of cell, gene and column names."""

from collections import Counter
from collections.abc import Collection


def make_names_unique(names: Collection[str]) -> list[str]:
    """Append -1, -2, ... to each later occurrence of a name, skipping names that are in use."""
    used_names = set(names)
    if len(used_names) == len(names):
        return list(names)
    last_suffixes, unique_names = Counter[str](), []
    for name in names:
        unique_name = name
        if name in last_suffixes:
            while unique_name in used_names:
                last_suffixes[name] += 1
                unique_name = f"{name}-{last_suffixes[name]}"
        last_suffixes.setdefault(name, 0)
        used_names.add(unique_name)
        unique_names.append(unique_name)
    return unique_names
