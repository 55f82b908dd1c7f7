"""`python -m scgrn`: network inference on the built-in toggle switch dataset."""

import argparse
import gc
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import scgrn
from scgrn._utils.atomic_write import replace_atomically

if TYPE_CHECKING:
    from anndata import AnnData


def _create_unique_directory(path: Path) -> Path:
    """Create `path`, with the suffix _2, _3, ... if it exists, so that no file is overwritten."""
    numbered_paths = (path.parent / f"{path.name}_{number}" for number in itertools.count(2))
    directory = next(itertools.filterfalse(Path.exists, itertools.chain([path], numbered_paths)))
    directory.mkdir(parents=True)
    return directory


def _format_gate_table(adata: AnnData) -> str:
    """Return a table of each gene's inferred and true gate."""
    best_models = scgrn.get.models(adata).groupby("target").head(1)
    true_models = adata.uns["truth"]["models"].set_index("target")["model"]
    table = best_models[["target", "model", "weight"]].assign(truth=best_models["target"].map(true_models))
    header = ["gene", "inferred gate", "probability", "true gate"]
    return str(table.to_string(index=False, header=header, float_format="{:.2f}".format))


def _save_figure(adata: AnnData, path: Path) -> None:
    from matplotlib.figure import Figure  # Deferred, so that --help does not import matplotlib.

    figure = Figure(figsize=(13, 4.5), layout="constrained")
    branches_ax, network_ax = figure.subplots(1, 2, width_ratios=(1, 1.5))
    scgrn.pl.branches(adata, components="auto", ax=branches_ax)
    figure.draw_without_rendering()  # The network layout depends on the final size of `network_ax`.
    figure.set_layout_engine("none")
    scgrn.pl.network(adata, ax=network_ax)
    with replace_atomically(path) as temporary_path:
        figure.savefig(temporary_path, dpi=120, bbox_inches="tight")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m scgrn",
        description="Infer the gates of a simulated toggle switch, and save the result with a figure.",
    )
    parser.add_argument(
        "--output",
        type=Path,
        default="scgrn_demo",
        metavar="DIRECTORY",
        help="the directory to create; if it exists, a number is appended to the name (default: %(default)s)",
    )
    requested_path = parser.parse_args(arguments).output.resolve()
    try:
        output_directory = _create_unique_directory(requested_path)
    except OSError as error:
        parser.error(
            f"cannot create {requested_path} ({error.strerror}). Pass another directory as --output."
        )

    print(
        "Inferring the network of a simulated toggle switch. The first run compiles the kernels.", flush=True
    )
    adata = scgrn.datasets.toggle_switch()
    scgrn.tl.infer_grn(adata, adata.uns["truth"]["root"])
    print(f"\n{adata.n_obs} cells on {adata.obsm['branches'].shape[1]} branches\n")
    print(_format_gate_table(adata))

    result_path = output_directory / "toggle_switch.h5ad"
    figure_path = output_directory / "toggle_switch.png"
    with replace_atomically(result_path) as temporary_path:
        adata.write_h5ad(temporary_path)
    _save_figure(adata, figure_path)
    print(f"\nSaved {result_path}\n  and {figure_path}")


if __name__ == "__main__":
    # A short run that makes few cycles: collection would only rescan the imported modules and the compiler's data.
    gc.disable()
    main()
    gc.freeze()  # skips the collections at exit
