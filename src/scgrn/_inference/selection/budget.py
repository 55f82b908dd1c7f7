"""How many gates a search fits."""

from typing import NamedTuple

from scgrn._inference.selection.gate_fits import QUICK_OPTIONS, REFINEMENT_OPTIONS, OptimizerOptions


class SearchBudget(NamedTuple):
    pool_size: int  # the regulators among which all pairs are screened
    anchor_count: int  # the best single inputs, which are also paired with the regulators outside the pool
    pair_count: int
    neighbor_count: int  # in each round of the local search
    round_count: int
    beam_width: int
    refined_count: int
    thorough_count: int
    retained_count: int
    coregulation_count: int  # the gates that are refitted without a lag, for `external`
    external_options: OptimizerOptions


FULL_BUDGET = SearchBudget(
    pool_size=20,
    anchor_count=2,
    pair_count=100,
    neighbor_count=30,
    round_count=2,
    beam_width=3,
    refined_count=20,
    thorough_count=5,
    retained_count=200,
    coregulation_count=12,
    external_options=REFINEMENT_OPTIONS,
)
# After the screen of all pairs, which leaves each target about 40 inputs at most.
SCREENED_BUDGET = SearchBudget(
    pool_size=6,
    anchor_count=1,
    pair_count=16,
    neighbor_count=5,
    round_count=1,
    beam_width=1,
    refined_count=3,
    thorough_count=0,
    retained_count=25,
    coregulation_count=4,
    external_options=QUICK_OPTIONS,
)
