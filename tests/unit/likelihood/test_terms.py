"""The sum of the trend term and a second term."""

import numpy as np
import pytest
from scipy import stats

from scgrn._inference.problem import PARAMETER_LAYOUT, make_problem_for_gates
from scgrn._likelihood.terms import LikelihoodSum
from scgrn._model.gate_parser import parse_gate
from scgrn._model.parameter_layout import KINETIC_LAYOUT, ParameterDeclaration
from scgrn._model.priors import MEAN, SD, LogNormal
from tests.helpers.binned_data import TRUE_GATE, make_oscillator_dataset

GATE = parse_gate(TRUE_GATE)
ASSAY_LOG_DECAY = 2.5
ASSAY_SD_PRIOR = LogNormal(-1.0, 0.5, -4.0, 2.0)


class DecayAssayTerm:
    """A direct measurement of the log decay rate, with an unknown SD."""

    parameters = (ParameterDeclaration("assay_sd"),)
    layout = KINETIC_LAYOUT.extend(parameters)

    def make_priors(self, encoded_gates):
        return np.tile(np.array(ASSAY_SD_PRIOR)[:, None], (len(encoded_gates), 1, 1))

    def compute_log_likelihood(self, trajectories, encoded_gate, thetas):
        log_decay, log_sd = thetas[:, self.layout.get_indices("decay", "assay_sd")].T
        return stats.norm.logpdf(ASSAY_LOG_DECAY, log_decay, np.exp(log_sd))


@pytest.fixture(scope="module")
def problem():
    return make_problem_for_gates(make_oscillator_dataset(), "y", [GATE])


@pytest.fixture(scope="module")
def thetas(problem):
    prior = problem.make_priors([GATE])[0]
    return np.random.default_rng(0).normal(prior[MEAN], 0.3 * prior[SD], (20, PARAMETER_LAYOUT.size))


def test_problem_likelihood_has_the_global_layout(problem):
    assert problem.likelihood.layout.parameters == PARAMETER_LAYOUT.parameters


@pytest.mark.parametrize("order", [1, -1], ids=["trend first", "trend last"])
def test_sum_passes_each_term_its_own_parameters(problem, thetas, order):
    likelihood = LikelihoodSum([problem.trend_term, DecayAssayTerm()][::order])
    layout, assay_sd = likelihood.layout, np.linspace(0.1, 1, len(thetas))
    extended = np.empty((len(thetas), layout.size))
    extended[:, layout.get_indices(*PARAMETER_LAYOUT.names)] = thetas
    extended[:, layout.get_index("assay_sd")] = np.log(assay_sd)
    log_decay = thetas[:, PARAMETER_LAYOUT.get_index("decay")]
    expected = problem.compute_log_likelihood(GATE, thetas) + stats.norm.logpdf(
        ASSAY_LOG_DECAY, log_decay, assay_sd
    )
    actual = likelihood.compute_log_likelihood(
        problem.trajectories, problem.regulators.encode_gate(GATE), extended
    )
    np.testing.assert_allclose(actual, expected, rtol=1e-12)
    priors = likelihood.make_priors(problem.encode_gates([GATE]))[0]
    assert tuple(priors[:, layout.get_index("assay_sd") - KINETIC_LAYOUT.size]) == ASSAY_SD_PRIOR


def test_terms_that_declare_the_same_parameter_raise(problem):
    with pytest.raises(ValueError, match="'noise' is declared twice"):
        LikelihoodSum([problem.trend_term, problem.trend_term])
