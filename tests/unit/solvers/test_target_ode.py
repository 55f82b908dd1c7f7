"""The compiled solver against `solve_ivp`, on equations transcribed from the paper."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import solve_ivp

import scgrn
from scgrn._anndata.results.logic_models import read_network_fit
from scgrn._inference.parameter_transforms import to_natural_units
from scgrn._inference.problem import PARAMETER_LAYOUT as LAYOUT
from scgrn._model.gate_parser import parse_gate
from scgrn._model.priors import DECAY_PRIOR, LOWER, MEAN, SD, UPPER
from tests.helpers.known_systems import evaluate_activation, evaluate_inhibition

# Synthesis as a function of the two rates and of the Hill terms in the order of the notation.
SYNTHESIS = {
    "none": lambda a, b: a,
    "gA+": lambda a, b, f: a * f,
    "and(gA+,gD-)": lambda a, b, f, g: a * f * g,
    "or(gB-,gD+)": lambda a, b, f, g: a * (f + g),
    "and(or(gA+,gB-),gD-)": lambda a, b, f, g, h: a * (f + g) * h,
    "or(and(gA+,gD-),gB+)": lambda a, b, f, g, h: a * f * g + b * h,
    "and(gA+,gB-,gD-,gE-)": lambda a, b, f, g, h, i: a * f * g * h * i,
}
IS_EXTENDED = {"minimal": False, "delay and basal": True}


def solve_reference_curve(dataset, gate, values, nodes):
    """Integrate one branch from node to node, with regulators interpolated linearly."""
    values = np.nan_to_num(values)
    decay, initial, basal, delay = values[LAYOUT.get_indices("decay", "initial", "basal", "delay")].tolist()
    alphas, kappas, hills = (values[LAYOUT.get_slice(name)].tolist() for name in ("alpha", "kappa", "hill"))
    times = (dataset.grid.time[nodes] * dataset.time_scale).tolist()
    inputs = [dataset.genes[name].abundance[nodes] for name in gate.regulators]

    def compute_derivative(time, state):
        transcripts = np.array([np.interp(time, times, levels) for levels in inputs])
        proteins = state[1:] if delay else transcripts
        hill_terms = [
            (evaluate_activation if sign > 0 else evaluate_inhibition)(max(protein, 0) / kappa, 1.0, hill)
            for sign, protein, kappa, hill in zip(gate.signs, proteins, kappas, hills, strict=False)
        ]
        synthesis = basal + SYNTHESIS[str(gate)](*alphas, *hill_terms)
        return [synthesis - decay * state[0], *((transcripts - proteins) / (delay or 1))]

    states = [(initial, *(levels[0] for levels in inputs))]
    tolerances = {"rtol": 1e-5, "atol": 1e-5 * alphas[0] / decay}
    for interval in pairwise(times):
        states.append(solve_ivp(compute_derivative, interval, states[-1], "LSODA", **tolerances).y[:, -1])
    return np.array(states)[:, 0]


def compute_solver_error(fit, gate, theta, branch_slices):
    """Relative to alpha / decay. One theta is solved at a time, because other lanes could only refine the mesh."""
    values = to_natural_units(fit.dataset, "gC", gate, theta)
    curve = fit.make_problem("gC", [gate]).solve_curves([gate], theta[None, None])[0, 0]
    errors = [
        np.abs(curve[nodes] - solve_reference_curve(fit.dataset, gate, values, nodes)).max()
        for nodes in branch_slices
    ]
    return max(errors) / (np.nanmax(values[LAYOUT.get_slice("alpha")]) / values[LAYOUT.get_index("decay")])


@pytest.fixture(scope="module", params=IS_EXTENDED)
def fit(request):
    adata, is_extended = scgrn.datasets.toggle_switch(), IS_EXTENDED[request.param]
    options = {"pseudotime": "true_time", "branches": "true_fate", "duration": 97.0, "retime": False}
    scgrn.tl.fit_logic_models(
        adata, "gC", models=list(SYNTHESIS), delay=is_extended, basal=is_extended, **options
    )
    fit = read_network_fit(adata, current=True)
    values = fit.compute_natural_parameters("gC", fit.get_model("gC", "gA+"))
    assert list(~np.isnan(values[LAYOUT.get_indices("basal", "delay")])) == [is_extended, is_extended]
    return fit


@pytest.mark.parametrize("notation", SYNTHESIS)
def test_fitted_models_are_solved_to_half_a_percent(fit, notation):
    model = fit.get_model("gC", notation)
    assert compute_solver_error(fit, model.gate, model.theta, fit.dataset.grid.branch_slices) < 0.005


def draw_prior_with_extremes(fit, gate):
    prior = fit.make_problem("gC", [gate]).make_priors([gate])[0]
    normal_draws = np.random.default_rng(0).standard_normal((8, LAYOUT.size))
    thetas = np.clip(prior[MEAN] + 1.5 * prior[SD] * normal_draws, *prior[[LOWER, UPPER]])
    hills, decay = LAYOUT.get_slice("hill"), LAYOUT.get_index("decay")
    thetas[2:, hills] = prior[UPPER, hills]
    thetas[4:, decay] = prior[[UPPER, UPPER, UPPER, LOWER], decay]
    return thetas


@pytest.mark.parametrize("notation", SYNTHESIS)
def test_prior_support_is_solved_to_two_percent(fit, notation):
    gate, branch_slices = parse_gate(notation), fit.dataset.grid.branch_slices
    for index, theta in enumerate(draw_prior_with_extremes(fit, gate)):
        assert compute_solver_error(fit, gate, theta, [branch_slices[index % len(branch_slices)]]) < 0.02


@pytest.mark.parametrize("hill", [1.0, 6.0, 30.0])
@pytest.mark.parametrize("kappa", [5e-2, 1e-2, 1e-4])
@pytest.mark.parametrize("fit", ["minimal"], indirect=True)
def test_input_that_changes_by_orders_of_magnitude_in_one_step(fit, hill, kappa):
    """qPCR data do so where a gene falls below the detection limit."""
    dataset, gate = fit.dataset, parse_gate("gA+")
    square_wave = np.where(np.arange(len(dataset.grid.time)) % 12 < 6, 1e3, 1e-3)
    genes = {**dataset.genes, "gA": replace(dataset.genes["gA"], trend=square_wave)}
    theta = fit.get_model("gC", "gA+").theta.copy()
    for name, log_value in {"decay": DECAY_PRIOR.upper, "kappa": np.log(kappa), "hill": np.log(hill)}.items():
        theta[LAYOUT.get_index(name)] = log_value
    modified_fit = replace(fit, dataset=replace(dataset, genes=genes))
    assert compute_solver_error(modified_fit, gate, theta, dataset.grid.branch_slices[:1]) < 0.02
