"""CPU time of `tl.fit_logic_models` as the same cells are divided among more branches.

The cells of each of the two fates of a random network are split into series of equal size, on their true time.
Only the public API is used, so the benchmark also runs on other versions of scgrn.
"""

from functools import partial

import numpy as np
import pandas as pd

import scgrn
from benchmarks.common.harness import get_seeds, make_seed_parser, measure_cpu_seconds
from benchmarks.common.random_networks import NetworkSnapshot, simulate_snapshot


def measure_fit(snapshot: NetworkSnapshot, branch_count: int) -> float:
    adata = snapshot.adata.copy()
    replicate = np.arange(adata.n_obs) % (branch_count // 2)
    adata.obs["true_time"] = snapshot.time
    adata.obs["series"] = pd.Categorical((2 * replicate + snapshot.fate).astype(str))
    return measure_cpu_seconds(
        partial(scgrn.tl.fit_logic_models, adata, pseudotime="true_time", branches="series", n_jobs=1)
    )


def main() -> None:
    parser = make_seed_parser(__doc__, seed_count=1)
    parser.add_argument("--branches", nargs="+", type=int, choices=range(2, 41, 2), default=[2, 6, 20])
    parser.add_argument("--genes", type=int, default=12)
    parser.add_argument("--cells", type=int, default=4000)
    arguments = parser.parse_args()
    measure_fit(simulate_snapshot(0, "gaussian", False, 5, 100), 2)  # compiles the kernels
    snapshots = [
        simulate_snapshot(seed, "gaussian", False, arguments.genes, arguments.cells)
        for seed in get_seeds(arguments)
    ]
    first_count, durations = arguments.branches[0], {}
    for count in arguments.branches:
        durations[count] = np.mean([measure_fit(snapshot, count) for snapshot in snapshots])
        print(
            f"{count:2} branches: {durations[count]:.1f} s, {durations[count] / durations[first_count]:.1f}x "
            f"the time for {count / first_count:g}x the branches",
            flush=True,
        )


if __name__ == "__main__":
    main()
