"""The posterior over edges against the enumeration of every model and every set of co-regulators."""

from dataclasses import replace
from itertools import chain, combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from scgrn._inference.edges import factors, posterior
from scgrn._inference.edges.evidence import SIGNS, CovariationEvidence, EdgeEvidence
from scgrn._inference.edges.factors import NetworkState
from scgrn._inference.edges.posterior import ModelArrays, estimate_network, make_initial_estimate
from scgrn._inference.selection.gate_prior import (
    ACTIVATION_PROBABILITY,
    EXTERNAL_PRIOR,
    NONE_PRIOR,
    SIZE_PRIOR,
    compute_gate_log_prior,
)
from scgrn._inference.selection.ranking import ModelFit
from scgrn._likelihood.covariation import Dependences
from scgrn._model.gates import EXTERNAL_GATE, NONE_GATE, GateInput, combine_gates
from scgrn._model.hyperparameters import Hyperparameters

SIGN_PRIOR = {1: ACTIVATION_PROBABILITY, -1: 1 - ACTIVATION_PROBABILITY}


def make_evidence(dependence_factors, **fields):
    """Regulators are named `r0`, `r1`, ... and targets `t0`, `t1`, ... All pairs are candidates."""
    shape = dependence_factors.shape[1:]
    dependences = Dependences(dependence_factors.astype(np.float32), np.zeros(shape, dtype=np.float32), 0.1)
    defaults = {
        "regulators": pd.Index([f"r{index}" for index in range(shape[0])]),
        "targets": pd.Index([f"t{index}" for index in range(shape[1])]),
        "is_searched": np.ones((2, *shape), dtype=bool),
        "is_gate_candidate": np.ones(shape, dtype=bool),
        "covariation": {"covariation": CovariationEvidence(dependences, 0.0)},
        "effect_sizes": {"trend": np.ones((2, *shape), dtype=np.float32)},
        "is_listed": np.zeros(shape, dtype=bool),
        "listed_signs": np.zeros(shape, dtype=np.int8),
        "regulator_sds": np.ones(shape[0]),
        "target_sds": np.ones(shape[1]),
    }
    return EdgeEvidence(**defaults | fields)


def make_ranking(log_evidence, candidate_count):
    """`log_evidence` maps each gate to the evidence of its trend."""
    log_priors = {gate: compute_gate_log_prior(gate, candidate_count) for gate in log_evidence}
    log_priors[EXTERNAL_GATE] = np.log(EXTERNAL_PRIOR)
    return [
        ModelFit(gate, gate, np.empty(0), 0.0, 0, value, log_priors[gate], 0.0)
        for gate, value in log_evidence.items()
    ]


def make_single_gate(regulator, sign=1):
    return combine_gates("and", [GateInput(regulator, sign)])


@pytest.mark.parametrize("concentration", [0.3, 10.0])
def test_set_normalizers_equal_the_mean_over_all_sets(concentration):
    weights = np.random.default_rng(0).dirichlet(np.full(9, concentration)).astype(np.float32)
    expected = [np.mean([np.prod(subset) for subset in combinations(weights, size)]) for size in range(5)]
    padded = np.append(weights, np.zeros(3, dtype=np.float32))[:, None]
    actual = posterior._compute_log_set_normalizers(padded, np.array([9]))
    np.testing.assert_allclose(actual[:, 0], np.log(expected), atol=1e-5)


def enumerate_networks(estimate, column, log_evidence, cell_factors):
    """Yield the gate, the signed regulators and the unnormalized posterior of each network of one target."""
    evidence, hyperparameters = estimate.evidence, estimate.hyperparameters
    listed_signs, degrees = evidence.listed_signs[:, column], estimate.state.out_degree_factors[:, column]
    weights = degrees * np.where(evidence.is_listed[:, column], hyperparameters.prior_enrichment, 1)

    def compute_edge_prior(row, sign):
        reliability = hyperparameters.prior_sign_reliability if listed_signs[row] else 0
        return weights[row] * (
            reliability * (sign == listed_signs[row]) + (1 - reliability) * SIGN_PRIOR[sign]
        )

    def list_roles(row, rate):
        """Return the edges, the prior odds and the likelihood of an unrelated gene, a co-regulator and a proxy."""
        roles = [([], 1, 1)]
        for index, sign in enumerate(SIGNS):
            trend, knockout, cells = (
                values[index, row, column] for values in (*evidence.effect_sizes.values(), cell_factors)
            )
            proxy_prior = factors.PROXIES_PER_COREGULATOR * degrees[row] * SIGN_PRIOR[sign]
            roles.append(([(row, sign)], rate * compute_edge_prior(row, sign) * trend * knockout, cells))
            roles.append(([], rate * proxy_prior * trend, cells))
        return roles

    for gate, log_value in log_evidence.items():
        if size := len(gate.inputs):
            edges = [(evidence.regulators.get_loc(name), sign) for name, sign in gate.inputs]
            mass = (1 - NONE_PRIOR) * (1 - hyperparameters.external_fraction) * SIZE_PRIOR[size - 1]
            mass /= size * sum(np.prod(subset) for subset in combinations(weights, size))  # AND or OR
            for row, sign in edges:
                mass *= compute_edge_prior(row, sign) * cell_factors[SIGNS.index(sign), row, column]
            yield gate, edges, mass * np.exp(log_value)
            continue
        rate = factors.COREGULATOR_COUNT / (len(weights) + factors.UNMEASURED_CANDIDATE_COUNT)
        model_prior = (1 - NONE_PRIOR) * hyperparameters.external_fraction
        if gate == NONE_GATE:
            rate, model_prior = factors.FLAT_GENE_COREGULATOR_FRACTION * rate, NONE_PRIOR
        assignments = list(product(*(list_roles(row, rate) for row in range(len(weights)))))
        total_odds = sum(np.prod([odds for _, odds, _ in roles]) for roles in assignments)
        for roles in assignments:
            edge_lists, odds, likelihoods = zip(*roles, strict=True)
            mass = model_prior * np.prod(odds) / total_odds * np.prod(likelihoods)
            yield gate, list(chain.from_iterable(edge_lists)), mass * np.exp(log_value)


def test_joint_posterior_equals_enumeration():
    rng, shape = np.random.default_rng(0), (2, 3, 2)
    cell_factors, trend_factors, knockout_factors, degree_factors = rng.lognormal(size=(4, *shape)).astype(
        np.float32
    )
    evidence = make_evidence(
        np.ones(shape),
        effect_sizes={"trend": trend_factors, "knockout": knockout_factors},
        is_listed=np.array([[1, 0], [1, 0], [0, 1]], dtype=bool),
        listed_signs=np.array([[-1, 0], [0, 0], [0, 1]], dtype=np.int8),
    )
    hyperparameters = Hyperparameters(external_fraction=0.45, prior_enrichment=5, prior_sign_reliability=0.6)
    state = NetworkState(degree_factors[0], np.zeros(shape[1:], dtype=np.float32))
    estimate = posterior.NetworkEstimate(evidence, hyperparameters, state)
    inputs = [GateInput(*entry) for entry in product(evidence.regulators, SIGNS)]
    pairs = [pair for pair in combinations(inputs, 2) if pair[0].regulator != pair[1].regulator]
    gates = [NONE_GATE, EXTERNAL_GATE, *(make_single_gate(*entry) for entry in inputs)]
    gates += [combine_gates(operator, pair) for operator, pair in product(("and", "or"), pairs)]
    log_evidence = [dict(zip(gates, rng.normal(size=len(gates)), strict=True)) for _ in evidence.targets]

    masses, edge_masses = np.zeros((2, len(gates))), np.zeros(shape)
    for column, values in enumerate(log_evidence):
        for gate, edges, mass in enumerate_networks(estimate, column, values, cell_factors):
            masses[column, gates.index(gate)] += mass
            for row, sign in edges:
                edge_masses[SIGNS.index(sign), row, column] += mass
    totals = masses.sum(axis=1)

    rankings = {f"t{column}": make_ranking(values, 3) for column, values in enumerate(log_evidence)}
    actual = estimate.compute_posterior(ModelArrays.from_rankings(evidence, rankings), cell_factors)
    np.testing.assert_allclose(actual.weights, (masses / totals[:, None]).ravel(), rtol=1e-4)
    np.testing.assert_allclose(actual.probabilities, edge_masses / totals, rtol=1e-4)
    assert actual.log_marginal_likelihood == pytest.approx(np.log(totals).sum(), abs=1e-4)


def test_out_degree_factor_is_the_gamma_poisson_mean_given_the_other_targets():
    probabilities = np.zeros((4, 9), dtype=np.float32)
    probabilities[0, :6] = probabilities[1, 6:] = 1
    state = posterior._estimate_state(make_evidence(np.ones((2, 4, 9))), probabilities)
    factor_grid, shape = np.linspace(1e-6, 30, 30_000), posterior.OUT_DEGREE_SHAPE
    for row, degree in enumerate([5, 3, 0]):  # among the 8 targets besides the first, where 2 are expected
        density = stats.gamma.pdf(factor_grid, shape, scale=1 / shape) * stats.poisson.pmf(
            degree, 2 * factor_grid
        )
        assert state.out_degree_factors[row, 0] == pytest.approx(
            np.average(factor_grid, weights=density), 1e-3
        )


def estimate_from_trends(evidence, regulators_by_target):
    """Each target's trend is explained equally well by each of its regulators, and by nothing else."""
    rankings = {
        target: make_ranking(
            {EXTERNAL_GATE: -30.0} | {make_single_gate(f"r{row}"): 0.0 for row in rows},
            len(evidence.regulators),
        )
        for target, rows in zip(evidence.targets, regulators_by_target, strict=True)
    }
    models = ModelArrays.from_rankings(evidence, rankings)
    estimate, result = estimate_network(make_initial_estimate(evidence, Hyperparameters()), models)
    return estimate.hyperparameters, result.probabilities.sum(axis=0)


def test_hub_wins_a_tie_and_an_edge_does_not_support_itself():
    evidence = make_evidence(np.full((2, 6, 10), np.nan))
    _, probabilities = estimate_from_trends(evidence, [[0]] * 8 + [[0, 1], [2, 3]])
    shape = posterior.OUT_DEGREE_SHAPE
    assert probabilities[0, 8] == pytest.approx((8 + shape) / (8 + 2 * shape), abs=1e-3)
    np.testing.assert_allclose(probabilities[2:4, 9], 0.5, atol=1e-3)


@pytest.mark.parametrize("gain", [0.0, 0.3, 0.9])
def test_gain_is_the_fraction_of_edges_that_cells_show(gain):
    rows, columns = np.arange(200) % 40, np.arange(200)
    dependence_factors = np.full((2, 40, 200), 0.01)
    dependence_factors[0, rows, columns] = np.where(columns < 200 * gain, 1e5, 0.01)
    hyperparameters, _ = estimate_from_trends(make_evidence(dependence_factors), rows[:, None])
    assert hyperparameters.covariation_gain == pytest.approx(gain, abs=0.03)


def test_dependence_that_the_reverse_edge_explains_is_weak_evidence():
    evidence = make_evidence(np.array([1e6, 0])[:, None, None] * np.eye(50, 1))
    estimate = make_initial_estimate(evidence, Hyperparameters())
    with_reverse = replace(estimate, state=estimate.state._replace(reverse_probabilities=np.eye(50, 1)))
    alone, explained = (
        entry.compute_covariation_factors()["covariation"].bayes_factors[0, 0, 0]
        for entry in (estimate, with_reverse)
    )
    assert alone > 20
    assert 1 < explained < 3


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_reliability_of_a_prior_network_is_estimated(is_shuffled):
    rng, rows = np.random.default_rng(0), np.arange(120) % 30
    is_listed = rng.random((30, 120)) < 0.05
    is_listed[rows[:70], np.arange(70)] = True  # odds of (70 / 50) / (1 / 19), about 27
    signs = is_listed.astype(np.int8)
    if is_shuffled:
        is_listed = rng.permuted(is_listed, axis=0)
        signs = (is_listed * rng.choice([1, -1], is_listed.shape)).astype(np.int8)
    evidence = make_evidence(np.full((2, 30, 120), np.nan), is_listed=is_listed, listed_signs=signs)
    hyperparameters, _ = estimate_from_trends(evidence, rows[:, None])
    assert hyperparameters.prior_enrichment == pytest.approx(1 if is_shuffled else 27, rel=0.3)
    assert (hyperparameters.prior_sign_reliability > 0.7) != is_shuffled
