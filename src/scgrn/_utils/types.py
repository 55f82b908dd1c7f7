"""Type aliases."""

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]
type Float32Array = NDArray[np.float32]
type IntArray = NDArray[np.int64]
type BoolArray = NDArray[np.bool_]
# A plain assignment, so that public signatures show the union instead of a private name.
RngLike = int | np.random.Generator | np.random.SeedSequence | None
