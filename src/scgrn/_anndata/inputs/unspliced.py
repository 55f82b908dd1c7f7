"""The argument `unspliced_layer`."""

from copy import replace

from anndata import AnnData

from scgrn._anndata.inputs.observations import read_observations, require_fittable
from scgrn._anndata.inputs.reading import read_measurement
from scgrn._anndata.source import ExpressionSource
from scgrn._data.observations import Observations
from scgrn._utils.names import require_known
from scgrn._utils.types import IntArray


def read_unspliced(
    adata: AnnData, source: ExpressionSource, layer: str | None, genes: list[str], cells: IntArray
) -> Observations | None:
    """The unspliced values of `cells` x `genes`, with their own scale, noise and size factors."""
    if layer is None:
        return None
    if not isinstance(layer, str):
        raise TypeError(
            "`unspliced_layer` must be a name. Store the counts in `adata.layers`, and name that."
        )
    require_known(layer, [name for name in adata.layers if name], "a layer, as `unspliced_layer` must be")
    view = replace(source, layer=layer, use_raw=None).open_view(adata)
    if missing := sorted(set(genes).difference(view.var_names)):
        raise ValueError(
            f"Gene {missing[0]!r} is only in `.raw`, so `layers[{layer!r}]` has no values for it. Omit `use_raw`, "
            "or name `targets` and `regulators`."
        )
    if layer == source.layer:
        raise ValueError(
            f"`unspliced_layer` and `layer` are both {layer!r}. Give the spliced counts as `layer`."
        )
    try:
        reading = read_measurement(view, cells, layer=layer, scale=None, noise=None, size_factors=None)
        require_fittable(reading, genes, has_size_factors=False)
        observations = read_observations(view, genes, cells, reading, layer=layer)
    except ValueError as error:
        raise ValueError(f"`unspliced_layer={layer!r}` must hold raw unspliced counts. {error}") from error
    if not observations.values.max() > 0:
        raise ValueError(f"`layers[{layer!r}]` has no counts of the fitted genes. Omit `unspliced_layer`.")
    return observations
