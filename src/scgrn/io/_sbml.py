"""`io.write_sbml`."""

from collections.abc import Mapping
from os import PathLike

import numpy as np
from anndata import AnnData

from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._prediction.arguments import Level
from scgrn._prediction.best_network import get_best_network
from scgrn._prediction.reference_trajectories import ReferenceTrajectories
from scgrn._prediction.splicing import compute_splicing_rates
from scgrn._prediction.windows import Start, make_windows
from scgrn._utils.atomic_write import write_atomically
from scgrn.io._xml import validate_xml_names


def write_sbml(
    adata: AnnData,
    path: str | PathLike[str],
    *,
    branch: str | None = None,
    start: Start = "committed",
    state: Mapping[str, Level] | None = None,
    key: str = "logic_models",
) -> None:
    """Write each target's best model, at its best parameters, as SBML Level 3. Requires `scgrn[sbml]`.

    Simulating the file gives the `mean` curves of `tl.perturb(adata, {}, n_draws=0)`, with time from the start.

    Parameters
    ----------
    adata, key
        The result of `tl.fit_logic_models`.
    path
        The file to write.
    branch
        The branch that defines the initial state, and the trajectories of genes that follow their emulators.
        By default the first. After a fit with `perturbation_key`, it is a branch of the control cells.
    start, state
        As in `tl.perturb`.

    Returns
    -------
    None. An existing file is replaced, and stays intact if writing fails. Each species has its gene's name as
    `name`, and also as `id` if that is a valid SBML identifier. After a fit with `unspliced_layer`, each gene with an
    equation also has a species such as `unspliced gY`, which is its synthesis rate over `splicing gY`.

    Examples
    --------
    >>> import pathlib, tempfile, scgrn
    >>> adata = scgrn.datasets.ffl()
    >>> scgrn.tl.fit_logic_models(adata, ["gY", "gZ"], pseudotime="true_time")
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     scgrn.io.write_sbml(adata, pathlib.Path(directory, "ffl.xml"))
    """
    try:
        from scgrn.io._sbml_document import SbmlBuilder
    except ImportError as error:
        raise ImportError("Writing SBML requires python-libsbml: `pip install 'scgrn[sbml]'`.") from error
    fit = read_network_fit(adata, key, current=False)
    reference, network = ReferenceTrajectories(fit), get_best_network(fit)
    branch = reference.branches[0] if branch is None else branch
    (window,) = make_windows(reference, branches=[branch], start=start, state=state)
    validate_xml_names([*network, branch, fit.time_unit])
    start_time, end_time = window.times
    notes = (
        f"Fitted by scgrn. Levels are linear abundance. The unit of time is: {fit.time_unit}. Time 0 here is "
        f"time {start_time:.8g} on the branch {branch}, which ends {end_time - start_time:.8g} later."
    )
    builder = SbmlBuilder(network, f"Gene regulatory network, {branch}", notes)
    initial_proteins = dict(zip(network, window.proteins, strict=True))
    grid_times = reference.get_branch_times(window.branch)
    times = np.union1d([start_time], grid_times[grid_times > start_time])
    trajectories = reference.interpolate_branch(window.branch, times)
    splicing_rates = compute_splicing_rates(fit.dataset, network)
    for index, (gene, kinetics) in enumerate(network.items()):
        if kinetics is None:
            builder.add_trajectory(gene, times - start_time, trajectories[:, index])
        else:
            builder.add_equation(
                gene, kinetics, window.state[index], initial_proteins, splicing_rates.get(gene)
            )
    write_atomically(path, builder.to_xml())
