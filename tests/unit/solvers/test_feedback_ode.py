"""The solver of self-activation against `solve_ivp`."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from scgrn._inference.parameter_transforms import to_natural_units
from scgrn._inference.problem import PARAMETER_LAYOUT as LAYOUT
from scgrn._inference.problem import make_problem_for_gates
from scgrn._model.gate_parser import parse_gate
from tests.helpers.binned_data import draw_thetas, make_oscillator_dataset
from tests.helpers.known_systems import evaluate_activation, evaluate_inhibition

# Synthesis as a function of the two rates and of the Hill terms in the order of the notation.
SYNTHESIS = {
    "y+": lambda a, b, f: a * f,
    "or(a+,y+)": lambda a, b, f, g: a * (f + g),
    "and(b-,y+)": lambda a, b, f, g: a * f * g,
    "or(and(a+,b-),y+)": lambda a, b, f, g, h: a * f * g + b * h,
}


def solve_reference_curve(dataset, gate, values, nodes):
    values = np.nan_to_num(values)
    decay, initial, basal, delay = values[LAYOUT.get_indices("decay", "initial", "basal", "delay")]
    alphas, kappas, hills = (values[LAYOUT.get_slice(name)] for name in ("alpha", "kappa", "hill"))
    times = dataset.grid.time[nodes]
    inputs = {name: dataset.genes[name].abundance[nodes] for name in gate.regulators}

    def get_transcripts(time, level):
        return np.array([level if name == "y" else np.interp(time, times, inputs[name]) for name in inputs])

    def compute_derivative(time, state):
        transcripts = get_transcripts(time, state[0])
        proteins = state[1:] if delay else transcripts
        hill_terms = [
            (evaluate_activation if sign > 0 else evaluate_inhibition)(protein / kappa, 1.0, hill)
            for sign, protein, kappa, hill in zip(gate.signs, proteins, kappas, hills, strict=False)
        ]
        synthesis = basal + SYNTHESIS[str(gate)](*alphas, *hill_terms)
        return [synthesis - decay * state[0], *((transcripts - proteins) / (delay or 1))]

    start = [initial, *get_transcripts(times[0], initial)]
    return solve_ivp(compute_derivative, times[[0, -1]], start, t_eval=times, rtol=1e-5, max_step=0.02).y[0]


@pytest.mark.parametrize(("delay", "basal_scale"), [(0.0, 0.0), (0.08, 1.0)])
@pytest.mark.parametrize("notation", SYNTHESIS)
def test_prior_draws_are_solved_to_two_percent(notation, delay, basal_scale):
    dataset = make_oscillator_dataset(2).replace_hyperparameters(delay=delay, basal_scale=basal_scale)
    gate = parse_gate(notation)
    problem = make_problem_for_gates(dataset, "y", [gate])
    thetas = draw_thetas(problem, gate, 6)
    # Half of the draws start above the threshold of self-activation.
    thetas[::2, LAYOUT.get_index("initial")] = 0.0
    for index, (theta, curve) in enumerate(
        zip(thetas, problem.solve_curves([gate], thetas[None])[0], strict=True)
    ):
        nodes = dataset.grid.branch_slices[index // 3]
        expected = solve_reference_curve(dataset, gate, to_natural_units(dataset, "y", gate, theta), nodes)
        assert np.abs(curve[nodes] - expected).max() < 0.02 * max(expected.max(), dataset.genes["y"].unit)
