"""CPU time of `pl.network` and `io.write_report`, and the report's size, as the targets grow.

100 genes of the pancreas are fitted once, and repeated under new names.
"""

import argparse
import tempfile
from functools import partial
from io import BytesIO
from pathlib import Path

import anndata
import matplotlib.pyplot as plt
from anndata import AnnData

import scgrn
from benchmarks.common.harness import measure_cpu_seconds
from benchmarks.common.pancreas_fit import fit_pancreas
from benchmarks.common.tiled_fit import tile_targets


def render_network(adata: AnnData) -> None:
    figure = scgrn.pl.network(adata, return_fig=True)
    figure.savefig(BytesIO(), format="png")
    plt.close(figure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--copies", nargs="+", type=int, default=[1, 20, 200])
    parser.add_argument("--fit", type=Path, help="a saved fit to repeat instead")
    arguments = parser.parse_args()
    adata = anndata.read_h5ad(arguments.fit) if arguments.fit else fit_pancreas()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "report.html")
        render_network(adata)  # imports the modules
        scgrn.io.write_report(adata, path)
        for copy_count in arguments.copies:
            tiled = tile_targets(adata, copy_count)
            plot_seconds = measure_cpu_seconds(partial(render_network, tiled))
            report_seconds = measure_cpu_seconds(partial(scgrn.io.write_report, tiled, path))
            print(
                f"{tiled.uns['logic_models']['models']['target'].nunique():6,} targets: network {plot_seconds:.1f} s, "
                f"report {report_seconds:.1f} s and {path.stat().st_size / 1e6:.1f} MB",
                flush=True,
            )


if __name__ == "__main__":
    main()
