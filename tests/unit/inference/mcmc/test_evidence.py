"""Thermodynamic integration, on posteriors with closed-form evidence."""

import numpy as np
import pytest

from benchmarks.common.posterior_cases import (
    CLOSED_FORMS,
    make_bimodal,
    make_correlated_normal,
    make_gamma_poisson,
)
from scgrn._inference.mcmc.evidence import TEMPERING_SCHEDULES, integrate_evidence
from scgrn._inference.mcmc.tempering import TemperingSchedule


@pytest.mark.parametrize(
    ("make_posterior", "start"),
    [
        *((make_posterior, "reference") for make_posterior in CLOSED_FORMS),
        (make_bimodal, "prior"),
        (make_gamma_poisson, "prior"),
    ],
)
def test_evidence_matches_closed_form_within_standard_error(make_posterior, start):
    posterior, rng = make_posterior(), np.random.default_rng(0)
    estimate = integrate_evidence(posterior.density, posterior.find_modes(rng), start, 0.15, rng)
    assert abs(estimate.log_evidence - posterior.log_evidence) < min(0.1, 4 * estimate.standard_error)
    assert 0 < estimate.discretization_error <= estimate.standard_error < 0.15


def test_standard_error_includes_discretization_error(monkeypatch):
    posterior, rng = make_correlated_normal(), np.random.default_rng(0)
    monkeypatch.setitem(TEMPERING_SCHEDULES, "prior", TemperingSchedule(512, step_count=16, spacing=5.0))
    estimate = integrate_evidence(posterior.density, posterior.find_modes(rng), "prior", np.inf, rng)
    assert estimate.discretization_error > 0.3
    assert abs(estimate.log_evidence - posterior.log_evidence) < 2 * estimate.standard_error
