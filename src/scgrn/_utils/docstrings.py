"""Documentation of the parameters that many public functions have in common."""

import re
from collections.abc import Callable
from typing import Any

PARAMETER_DESCRIPTIONS = {
    "layer": "The layer to use instead of `X`.",
    "use_raw": "Read the values and genes of `adata.raw` instead of `X`. By default `.raw` is not read.",
    "gene_symbols": "A column of `var` that names the genes, in arguments and results, instead of `var_names`.",
    "batch_key": "A column of `obs`. Offsets between its batches, estimated at equal stages, are removed.",
    "scale": 'The scale of the values: `"linear"`, `"log1p"` or `"log2"`. By default it is inferred from them.',
    "noise": 'The noise of the values: `"nb"` for counts, `"gaussian"` or `"censored"`. By default it is inferred.',
    "size_factors": "For counts, a column of `obs` in any unit. By default one of that name, or estimates.",
    "mask_obs": "The cells to use: a boolean array, or the name of a boolean column of `obs`.",
    "rng": "The random seed, or a generator to draw it from.",
    "n_jobs": "The number of threads; by default all allowed cores.",
    "client": "A `dask.distributed.Client` to run the tasks on, with exactly the same result.",
    "checkpoint_dir": "A directory for finished tasks. After an interruption, the same call resumes from it.",
    "cache_dir": "The directory of the downloaded file. By default `SCGRN_CACHE_DIR`, or the user's cache directory.",
    "copy": "Return a modified copy and leave `adata` unchanged.",
}

# Only whole lines match, so that braces in examples need no escaping.
_PLACEHOLDER = re.compile(r"^( *)\{(\w+)\}$", re.MULTILINE)


def _format_parameter(placeholder: re.Match[str]) -> str:
    indent, name = placeholder.groups()
    return f"{indent}{name}\n{indent}    {PARAMETER_DESCRIPTIONS[name]}"


def document_common_parameters[Function: Callable[..., Any]](function: Function) -> Function:
    """Replace each docstring line `{name}` with that parameter's entry. Indented lines after it extend it."""
    if function.__doc__ is not None:  # `python -OO` strips docstrings
        function.__doc__ = _PLACEHOLDER.sub(_format_parameter, function.__doc__)
    return function
