"""Running several steps atomically: they write to a shallow copy, whose changes are then committed at once."""

from typing import Any

from anndata import AnnData

MAPPING_ATTRIBUTES = ("uns", "obsm", "obsp", "varp")

type Fields = dict[str, dict[str, Any]]  # by attribute of AnnData, then by key


def make_draft(adata: AnnData) -> AnnData:
    """A shallow copy: the same arrays in new containers."""
    try:
        matrix = adata.X
    except KeyError:  # a backed file without `X`
        matrix = None
    if matrix is not None and adata.isbacked and not adata.is_view:  # a view's `X` is in memory already
        matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix[()]
    return AnnData(
        matrix,
        obs=adata.obs.copy(),
        var=adata.var.copy(),
        layers={name: adata.layers[name] for name in adata.layers if name is not None},
        raw=adata.raw,
        **_copy_mappings(adata),
    )


def _copy_mappings(adata: AnnData) -> Fields:
    return {attribute: dict(getattr(adata, attribute)) for attribute in MAPPING_ATTRIBUTES}


def get_fields(draft: AnnData) -> Fields:
    """A snapshot of the draft's fields, for :func:`get_changed_fields`."""
    return _copy_mappings(draft) | {"obs": dict(draft.obs.copy().items())}


def get_changed_fields(snapshot: Fields, draft: AnnData) -> Fields:
    """The fields that have been set since `snapshot`, as keyword arguments of `commit_fields`."""

    def is_changed(attribute: str, name: str, value: Any) -> bool:
        previous = snapshot[attribute].get(name)
        return not value.equals(previous) if attribute == "obs" else value is not previous

    return {
        attribute: {name: value for name, value in fields.items() if is_changed(attribute, name, value)}
        for attribute, fields in get_fields(draft).items()
    }
