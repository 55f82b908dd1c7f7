"""The size of GENIE3's forests: the defaults, the adaptation to the job, and the limits."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from scgrn._genie3.samples import MAX_CELLS
from scgrn._simd.integer_lanes import VECTOR_WIDTH
from scgrn._utils.names import require_choice
from scgrn._utils.tasks import get_worker_count

METHODS = ("extra_trees", "random_forest")
DEFAULT_TREE_COUNT = 1000
MAX_PAIRS = 50_000_000
MAX_HOURS = 24
MAX_TREES = 10_000_000

_MIN_SPLIT_FACTOR = 10
_QUICK_SAMPLE_SIZE = 1_000
_AUTO_SAMPLE_SIZE_RANGE = (2_000, 10_000)
_AUTO_CORE_SECONDS = 120
# With `n_trees="auto"`: the time budget, and the smallest forest, which large jobs get whatever it costs.
_BUDGET_CORE_SECONDS = 3
_MIN_TREE_COUNT = 100
_MIN_SAMPLE_SIZE = 250
# Small trees read scattered cells, which is three times as fast if all of them fit the processor's cache.
_POOL_VALUE_COUNT = 8_000_000
_MIN_POOL_SIZE = 5_000


@dataclass(frozen=True)
class ForestConfig:
    """A target's forest.

    `max_samples` limits the cells of a tree, and `pool_size` the cells from which all trees draw theirs.
    Nodes smaller than `min_split` are not split.
    """

    method: str = "extra_trees"
    n_trees: int = DEFAULT_TREE_COUNT
    max_samples: int | None = None
    min_split: int = 2
    pool_size: int | None = None

    def __post_init__(self) -> None:
        require_choice("method", self.method, METHODS)
        if not isinstance(self.n_trees, int | np.integer) or not 1 <= self.n_trees <= MAX_TREES:
            raise ValueError(
                f"`n_trees` must be a whole number from 1 to {MAX_TREES:,} or 'auto', not {self.n_trees!r}."
            )
        limit = self.max_samples
        if limit is not None and (not isinstance(limit, int | np.integer) or limit < 2):
            raise ValueError(
                f"`max_samples` must be 'auto', None or a count of 2 or more cells, not {limit!r}."
            )
        if not isinstance(self.min_split, int | np.integer) or self.min_split < 2:
            raise ValueError(
                f"`min_samples_split` must be 'auto' or a count of 2 or more cells, not {self.min_split!r}."
            )

    def get_sample_size(self, cell_count: int) -> int:
        return int(min(cell_count, self.max_samples or cell_count))

    def estimate_tree_seconds(self, cell_count: int, regulator_count: int) -> float:
        """Estimate the time of one tree by a formula, so that results do not depend on the machine."""
        size = self.get_sample_size(cell_count)
        vector_count = math.ceil(math.isqrt(regulator_count) / VECTOR_WIDTH)
        depth = math.log2(max(2, size / self.min_split))
        return size * depth * vector_count * (30e-9 if self.method == "random_forest" else 20e-9)

    def make_quick_forest(self, cell_count: int) -> ForestConfig:
        """Return the configuration of `quick=True`: fewer, smaller and shallower trees."""
        size = min(self.get_sample_size(cell_count), _QUICK_SAMPLE_SIZE)
        return replace(
            self, n_trees=math.ceil(self.n_trees / 10), max_samples=size, min_split=max(2, size // 4)
        )

    def resolve_min_split(self, cell_count: int, regulator_count: int) -> ForestConfig:
        """Resolve `min_samples_split="auto"`.

        Among many regulators, one fits a small node by chance. With few cells, such splits are a large fraction
        of an extra tree and add noise to the importances. Above 3.3 cells per regulator, `min_split` is 2.
        """
        if self.method != "extra_trees":
            return self
        min_split = min(
            _MIN_SPLIT_FACTOR * regulator_count // cell_count, self.get_sample_size(cell_count) // 4
        )
        return replace(self, min_split=max(2, min_split))

    def resolve_max_samples(self, cell_count: int, regulator_count: int, target_count: int) -> ForestConfig:
        """Resolve `max_samples="auto"`: the largest size in `_AUTO_SAMPLE_SIZE_RANGE` within the time budget."""
        min_size, max_size = _AUTO_SAMPLE_SIZE_RANGE
        for size in range(max_size, min_size - 1, -500):
            forest = replace(self, max_samples=size)
            if (
                forest.estimate_tree_seconds(cell_count, regulator_count) * self.n_trees * target_count
                <= _AUTO_CORE_SECONDS
            ):
                break
        return forest


def _enlarge_extra_trees(forest: ForestConfig, cell_count: int, regulator_count: int) -> ForestConfig:
    """Trade splits for cells where regulators outnumber a tree's cells, since some would fit those by chance.

    On sparse values a random split removes few cells, so a tree costs its cells times those that it removes.
    """
    size = forest.get_sample_size(cell_count)
    enlarged_size = min(regulator_count, cell_count, _QUICK_SAMPLE_SIZE)
    if forest.method != "extra_trees" or enlarged_size <= size:
        return forest
    removed_count = (size - forest.min_split) * size // enlarged_size
    return replace(forest, max_samples=enlarged_size, min_split=enlarged_size - removed_count)


def _shrink_to_budget(
    forest: ForestConfig, cell_count: int, regulator_count: int, target_count: int, **fixed: Any
) -> ForestConfig:
    """Return `forest` if it is within the time budget, else fewer and shallower trees with the `fixed` fields.

    At equal cost, many small trees rank regulators better than a few large ones, so the trees shrink first.
    """

    def count_affordable_trees(forest: ForestConfig) -> int:
        tree_seconds = forest.estimate_tree_seconds(cell_count, regulator_count)
        return int(_BUDGET_CORE_SECONDS / (tree_seconds * target_count))

    if count_affordable_trees(forest) >= forest.n_trees:
        return forest
    for size in range(_QUICK_SAMPLE_SIZE, _MIN_SAMPLE_SIZE - 1, -50):
        shallow = replace(replace(forest, max_samples=size).make_quick_forest(cell_count), **fixed)
        if count_affordable_trees(shallow) >= _MIN_TREE_COUNT:
            break
    else:
        shallow = shallow if fixed else _enlarge_extra_trees(shallow, cell_count, regulator_count)
    pool_size = max(_MIN_POOL_SIZE, _POOL_VALUE_COUNT // regulator_count)
    return replace(
        shallow,
        n_trees=min(max(count_affordable_trees(shallow), _MIN_TREE_COUNT), forest.n_trees),
        pool_size=None if "max_samples" in fixed else pool_size,
    )


def resolve_forest(
    shape: tuple[int, int, int],
    *,
    method: str,
    n_trees: int | Literal["auto"],
    max_samples: int | Literal["auto"] | None,
    min_samples_split: int | Literal["auto"],
    quick: bool,
) -> ForestConfig:
    """Resolve the arguments of `tl.genie3` for `shape`, which counts the cells, regulators and targets."""
    cell_count, regulator_count, _ = shape
    fixed: dict[str, Any] = {} if max_samples == "auto" else {"max_samples": max_samples}
    forest = ForestConfig(method, DEFAULT_TREE_COUNT if n_trees == "auto" else n_trees, **fixed)
    if quick:
        forest = forest.make_quick_forest(cell_count)
    elif max_samples == "auto":
        forest = forest.resolve_max_samples(*shape)
    if min_samples_split != "auto":
        fixed["min_split"] = min_samples_split
        forest = replace(forest, min_split=min_samples_split)
    elif not quick:
        forest = forest.resolve_min_split(cell_count, regulator_count)
    return _shrink_to_budget(forest, *shape, **fixed) if n_trees == "auto" and not quick else forest


def require_feasible(
    forest: ForestConfig,
    cell_count: int,
    regulator_count: int,
    target_count: int,
    *,
    n_jobs: int | None,
    client: Any,
) -> None:
    """Raise a ValueError if the forests would exceed `MAX_CELLS`, `MAX_PAIRS` or `MAX_HOURS`."""
    advice = (
        "Narrow `regulators` to transcription factors and `targets` to the genes of interest, "
        "or run `scanpy.pp.highly_variable_genes` first"
    )
    if cell_count > MAX_CELLS:
        raise ValueError(
            f"{cell_count:,} cells exceed the limit of {MAX_CELLS:,}. Select a subset with `mask_obs`."
        )
    if regulator_count * target_count > MAX_PAIRS:
        raise ValueError(
            f"{regulator_count:,} regulators x {target_count:,} targets exceed the limit of "
            f"{MAX_PAIRS:,} pairs. {advice}."
        )
    worker_count = get_worker_count(n_jobs, client)
    hours = (
        forest.estimate_tree_seconds(cell_count, regulator_count)
        * forest.n_trees
        * target_count
        / worker_count
        / 3600
    )
    if hours > MAX_HOURS:
        raise ValueError(
            f"These forests would take about {hours:,.0f} hours on {worker_count} threads, above the limit of "
            f"{MAX_HOURS}. {advice}; or lower `n_trees` or `max_samples`, "
            "set `quick=True`, or give a `client`."
        )
