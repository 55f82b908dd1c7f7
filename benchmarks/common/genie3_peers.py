"""GRNBoost2 and rustscenic, each in a subprocess of its own environment."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from anndata import AnnData

from benchmarks.common import genie3_peer_script

PEER_NAMES = ("grnboost2", "rustscenic")
_SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"], "1"
)


class TimedWeights(NamedTuple):
    weights: np.ndarray  # regulators x targets
    cpu_seconds: float


def run_peer(name: str, interpreter: str, datasets: Sequence[AnnData]) -> list[TimedWeights]:
    """Run the peer `name` on each of `datasets`, on one thread, with the Python at the path `interpreter`."""
    with tempfile.TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "input.npz"), Path(directory, "output.npz")
        np.savez(input_path, *(adata.X.astype(np.float32) for adata in datasets))
        command = [interpreter, genie3_peer_script.__file__, name, input_path, output_path]
        subprocess.run(command, check=True, env=os.environ | _SINGLE_THREAD_ENVIRONMENT)
        with np.load(output_path) as results:
            return [
                TimedWeights(results[f"arr_{index}"], float(results[f"arr_{index} seconds"]))
                for index in range(len(datasets))
            ]
