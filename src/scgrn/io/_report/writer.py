"""`io.write_report`."""

from os import PathLike
from pathlib import Path

from anndata import AnnData

from scgrn._anndata.inputs.destination import require_anndata
from scgrn._anndata.results.logic_models import read_leading_models
from scgrn._anndata.results.per_model import resolve_fit_key
from scgrn._utils.atomic_write import write_atomically
from scgrn.get._fit_quality import fit_quality
from scgrn.get._peaks import make_peak_table
from scgrn.io._report.branches import list_branches, render_embedding
from scgrn.io._report.page import render_page
from scgrn.io._report.payload import MAX_MODEL_COUNT, make_payload
from scgrn.io._report.predictions import collect_predictions
from scgrn.io._report.summary import describe_data, find_outdated_message, list_arguments, summarize_quality
from scgrn.pl._drawing.colors import assign_branch_colors

_SUFFIXES = (".html", ".htm")


def write_report(
    adata: AnnData,
    path: str | PathLike[str],
    *,
    key: str = "logic_models",
    basis: str | None = None,
    title: str = "Gene regulatory network",
) -> None:
    """Write one HTML file that shows a fit and its predictions. It opens offline and makes no network request.

    The report has the data as they were read, the branches, a searchable network, each gene's fit and rival gates,
    and the quality of the fits. It includes every stored result of `tl.rank_drivers`, `tl.perturb` and
    `tl.compare_conditions` that is based on this fit, and runs no inference. It holds means of bins of cells, and
    no single cell's expression.

    Parameters
    ----------
    adata, key
        The result of `tl.fit_logic_models`, and its key or that of `tl.sample_posterior`.
    path
        A file name that ends in `.html`.
    basis
        The embedding in `obsm` on which the branches are drawn. By default UMAP, else the diffusion map, else PCA.
    title
        The heading of the page.

    Returns
    -------
    None. An existing file is replaced, and stays intact if writing fails.

    Examples
    --------
    >>> import pathlib, tempfile, scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, "gY", pseudotime="true_time")
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "report.html")
    ...     scgrn.io.write_report(adata, path)
    ...     path.read_text("utf-8").splitlines()[0]
    '<!doctype html>'
    """
    require_anndata(adata)
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise ValueError(f"The extension of {str(path)!r} must be one of {', '.join(_SUFFIXES)}.")
    fit_key = resolve_fit_key(adata, key)
    network_fit = read_leading_models(adata, fit_key, MAX_MODEL_COUNT)
    branch_colors = assign_branch_colors(adata, fit_key, network_fit.branches)
    embedding_image = render_embedding(adata, fit_key, basis, network_fit, branch_colors)
    peak_table = make_peak_table(network_fit, list(network_fit.dataset.genes))
    quality = fit_quality(adata, key=key)
    page = render_page(
        title=title,
        outdated_message=find_outdated_message(adata, fit_key),
        data_rows=describe_data(adata, fit_key, network_fit),
        arguments=list_arguments(adata, fit_key),
        branches=list_branches(adata, fit_key, network_fit, peak_table, branch_colors),
        embedding_image=embedding_image,
        quality=summarize_quality(quality),
        predictions=collect_predictions(adata, fit_key),
        payload=make_payload(adata, key, network_fit, peak_table, quality, branch_colors),
    )
    write_atomically(path, page)
