"""One posterior draw of a network, and the response of a gene's synthesis to the deviations of its inputs."""

from typing import NamedTuple

from scgrn._simd.compilation import compile_borrowing
from scgrn._simd.lanes import Lanes, absolute, broadcast, load, maximum, store, where_less
from scgrn._solvers.hill import evaluate_hill_term
from scgrn._utils.types import BoolArray, Float32Array, IntArray


class DrawnNetwork(NamedTuple):
    """One posterior draw. The genes that regulate others come first."""

    input_start: IntArray  # offsets of each gene's inputs, as in a CSR matrix
    input_regulator: IntArray  # padded with -1
    input_log_kappa: Float32Array
    input_signed_hill: Float32Array
    has_gate: BoolArray  # if false, the inputs are co-regulators
    term_factors: IntArray  # genes x `Gate.terms`: bit masks over the inputs, padded with -1
    term_level: Float32Array  # synthesis rates over decay
    basal_level: Float32Array
    decay: Float32Array  # infinite for a prescribed gene, which follows its trend by the clock
    precision: Float32Array  # the weight of a gene's squared distance from a trend, in locating a run
    is_gate_input: BoolArray
    follows_state: bool  # whether the position on the trends follows the run's state, or else the clock


class RegulatorInputs(NamedTuple):
    """The regulators' proteins at one step, as regulators x lanes."""

    log_levels: Float32Array
    log_trends: Float32Array
    log_ratios: Float32Array  # of the two, each plus the regulator's floor
    is_changed: BoolArray  # whether the two differ in any lane
    hill_terms: Float32Array  # a scratch buffer for one gate


@compile_borrowing
def _evaluate_gate(network: DrawnNetwork, gene: int, log_inputs: Float32Array, terms: Float32Array) -> Lanes:
    """Return the gate's steady state. `terms` is a scratch buffer for its Hill terms."""
    first, count = network.input_start[gene], 0
    while first + count < network.input_start[gene + 1] and network.input_regulator[first + count] >= 0:
        log_input = load(log_inputs, network.input_regulator[first + count])
        log_kappa, hill = network.input_log_kappa[first + count], network.input_signed_hill[first + count]
        store(terms, count, evaluate_hill_term(log_input, broadcast(log_kappa), broadcast(hill)))
        count += 1
    level = broadcast(network.basal_level[gene])
    for term in range(network.term_factors.shape[1]):
        if network.term_factors[gene, term] < 0:
            break
        product = broadcast(network.term_level[gene, term])
        for position in range(count):
            if network.term_factors[gene, term] >> position & 1:
                product *= load(terms, position)
        level += product
    return level


@compile_borrowing
def _evaluate_coregulators(network: DrawnNetwork, gene: int, log_ratios: Float32Array) -> Lanes:
    """Return the factor on synthesis: Hill terms that are half saturated on the trend, each times 2."""
    factor = broadcast(1.0)
    for index in range(network.input_start[gene], network.input_start[gene + 1]):
        if network.input_regulator[index] < 0:
            break
        log_ratio = load(log_ratios, network.input_regulator[index])
        term = evaluate_hill_term(log_ratio, broadcast(0.0), broadcast(network.input_signed_hill[index]))
        factor *= where_less(0.0, absolute(log_ratio), 2 * term, 1.0)
    return factor


@compile_borrowing
def has_changed_input(network: DrawnNetwork, gene: int, is_changed: BoolArray) -> bool:
    for index in range(network.input_start[gene], network.input_start[gene + 1]):
        if network.input_regulator[index] >= 0 and is_changed[network.input_regulator[index]]:
            return True
    return False


@compile_borrowing
def compute_response(
    network: DrawnNetwork, gene: int, inputs: RegulatorInputs, synthesis: Lanes, floor: float
) -> Lanes:
    """Return the change of `synthesis`, the rate that reproduces the gene's trend. Both are divided by decay."""
    if not network.has_gate[gene]:
        return synthesis * (_evaluate_coregulators(network, gene, inputs.log_ratios) - 1)
    expected = _evaluate_gate(network, gene, inputs.log_trends, inputs.hill_terms)
    response = _evaluate_gate(network, gene, inputs.log_levels, inputs.hill_terms) - expected
    # A gate that closes takes its residual with it, so that synthesis ends near 0 and not at the residual.
    loss = response * (synthesis + floor) / (expected + floor)
    return maximum(where_less(response, 0.0, loss, response), -1 * synthesis)
