"""Identifiers for formats that restrict the characters of a name."""

import re
from collections.abc import Callable, Iterable


class IdentifierRegistry:
    """Allocates unique identifiers of ASCII letters, digits and underscores.

    `gene_ids` maps each gene to its identifier, which is the gene's name if that is valid.
    """

    def __init__(self, genes: Iterable[str], is_reserved: Callable[[str], bool]) -> None:
        self._is_reserved = is_reserved
        self._used_ids: set[str] = set()
        # Valid names are allocated first, so that a sanitized name cannot displace one.
        sorted_genes = sorted(genes, key=lambda gene: self._sanitize_name(gene) != gene)
        self.gene_ids = {gene: self.allocate_id(gene) for gene in sorted_genes}

    def allocate_id(self, name: str) -> str:
        """Return the sanitized `name`, with the suffix _2, _3, ... if it is in use."""
        identifier = stem = self._sanitize_name(name)
        suffix = 1
        while identifier in self._used_ids:
            suffix += 1
            identifier = f"{stem}_{suffix}"
        self._used_ids.add(identifier)
        return identifier

    def _sanitize_name(self, name: str) -> str:
        stem = re.sub(r"\W", "_", name, flags=re.ASCII)
        return stem if stem[:1].isalpha() and not self._is_reserved(stem) else f"g_{stem}"
