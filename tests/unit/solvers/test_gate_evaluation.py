"""The evaluation of gates in NumPy, in the target ODE and in the network ODE, against the paper's equations."""

import numpy as np
import pytest

from scgrn._model.gate_encoding import encode_gate
from scgrn._model.gate_parser import parse_gate
from scgrn._model.network import GeneKinetics
from scgrn._model.parameter_layout import KINETIC_LAYOUT, LOG_ZERO
from scgrn._simd.lanes import LANE_COUNT
from scgrn._solvers.network_rates import compute_synthesis_rates
from scgrn._solvers.packed_network import pack_networks
from scgrn._solvers.target_ode import RegulatorTrajectories, interpolate_log_trajectories, solve_target_ode
from tests.helpers.known_systems import evaluate_activation, evaluate_inhibition

REGULATOR_INDICES = {"a": 0, "b": 1, "c": 2}
DECAY = 2.0
# Supplement equations 1 to 5, as functions of the two rates and of the Hill terms in the order of the notation.
EQUATIONS = {
    "none": lambda r, s: r,
    "a+": lambda r, s, a: r * a,
    "b-": lambda r, s, b: r * b,
    "and(a+,b-)": lambda r, s, a, b: r * a * b,
    "or(a-,c+)": lambda r, s, a, c: r * (a + c),
    "and(a+,b-,c+)": lambda r, s, a, b, c: r * a * b * c,
    "or(a+,b-,c+)": lambda r, s, a, b, c: r * (a + b + c),
    "and(or(b+,c-),a+)": lambda r, s, b, c, a: r * (b + c) * a,
    "or(and(a+,c-),b+)": lambda r, s, a, c, b: r * a * c + s * b,
}


@pytest.fixture(scope="module")
def cases():
    """Gene levels (genes x lanes), and each equation's kinetics and synthesis rate in its lane."""
    rng = np.random.default_rng(0)
    state = rng.uniform(0.3, 3, (4, LANE_COUNT)).astype(np.float32)
    state[0, 1] = state[1, 2] = 0
    models, expected_rates = [], []
    for lane, (notation, equation) in enumerate(EQUATIONS.items()):
        gate, alpha, basal = parse_gate(notation), rng.uniform(1, 5, 2), 0.1 * (lane % 2)
        kappas, hills = rng.uniform(0.5, 2, len(gate.inputs)), rng.uniform(0.5, 8, len(gate.inputs))
        models.append(
            GeneKinetics(gate, tuple(alpha[: gate.rate_count]), DECAY, tuple(kappas), tuple(hills), basal)
        )
        hill_terms = [
            (evaluate_activation if sign > 0 else evaluate_inhibition)(
                float(state[REGULATOR_INDICES[regulator], lane]), kappa, hill
            )
            for (regulator, sign), kappa, hill in zip(gate.inputs, kappas, hills, strict=True)
        ]
        expected_rates.append(basal + equation(*alpha, *hill_terms))
    return state, models, np.array(expected_rates)


def test_each_lane_of_a_network_evaluates_its_own_gate(cases):
    state, models, expected_rates = cases
    packed = pack_networks([{"a": None, "b": None, "c": None, "y": model} for model in models])
    rates = np.empty_like(state)
    compute_synthesis_rates(packed, state, *np.empty((2, *packed.edge_log_kappa.shape), np.float32), rates)
    np.testing.assert_allclose(rates[3, : len(models)], expected_rates, rtol=2e-5)
    assert not rates[:3].any()


def test_steady_state_is_synthesis_over_decay(cases):
    state, models, expected_rates = cases
    steady_states = [
        model.compute_steady_state(dict(zip("abc", state[:3, lane].astype(float), strict=True)))
        for lane, model in enumerate(models)
    ]
    np.testing.assert_allclose(steady_states, expected_rates / DECAY, rtol=1e-9)


@pytest.mark.parametrize("lane", range(len(EQUATIONS)), ids=list(EQUATIONS))
def test_target_ode_converges_to_the_steady_state_of_constant_inputs(cases, lane):
    state, models, expected_rates = cases
    model, time_steps = models[lane], np.array([-1.0, 20.0, 20.0])
    log_values = {
        "decay": [np.log(DECAY)],
        "basal": [np.log(model.basal / DECAY) if model.basal else LOG_ZERO],
        "alpha": np.log(np.array(model.alpha) / DECAY),
        "kappa": np.log(model.kappa),
        "hill": np.log(model.hill),
    }
    theta = np.zeros((KINETIC_LAYOUT.size, LANE_COUNT), dtype=np.float32)
    for name, entries in log_values.items():
        for position, value in enumerate(entries):
            theta[KINETIC_LAYOUT.get_index(name, position)] = value
    levels = np.tile(state[:3, [lane]], len(time_steps))
    trajectories = RegulatorTrajectories(
        interpolate_log_trajectories(levels, time_steps, 0.0),
        np.zeros(levels.shape, dtype=np.float32),
        time_steps,
    )
    curve = np.empty((len(time_steps), LANE_COUNT), dtype=np.float32)
    solve_target_ode(trajectories, encode_gate(model.gate, REGULATOR_INDICES), theta, 0.05, curve)
    np.testing.assert_allclose(curve[-1], expected_rates[lane] / DECAY, rtol=2e-5, atol=1e-7)
