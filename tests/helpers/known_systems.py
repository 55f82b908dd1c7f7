"""The paper's two systems, written from its equations, independently of scgrn."""

from functools import cache

import numpy as np
from scipy.integrate import solve_ivp

FFL_GENES = ["gX", "gY", "gZ"]
TOGGLE_GENES = ["gA", "gB", "gC", "gD", "gE", "gF"]
PERTURBATIONS = {
    "ffl": [{"gY": 0.0}, {"gY": 400.0}],
    "toggle_switch": [{"gA": 0.0}, {"gC": 0.0}, {"gD": 0.0}],
}


def evaluate_activation(x, kappa, hill):
    x = np.maximum(x, 0)
    return x**hill / (x**hill + kappa**hill)


def evaluate_inhibition(x, kappa, hill):
    return kappa**hill / (np.maximum(x, 0) ** hill + kappa**hill)


def compute_ffl_drift(state):
    x, y, z = state
    return np.array(
        [
            x * (1 - x / 1000) / 7,
            100 * evaluate_activation(x, 400, 20) - 0.25 * y,
            100 * (evaluate_activation(x, 400, 20) + evaluate_inhibition(y, 200, 10)) - 0.25 * z,
        ]
    )


def compute_toggle_drift(state):
    a, b, c, d, e, f = state
    gates = [
        evaluate_inhibition(b, 200, 2),
        evaluate_inhibition(a, 200, 2),
        evaluate_activation(a, 400, 20) * evaluate_inhibition(d, 200, 2),
        evaluate_activation(a, 400, 20) * evaluate_inhibition(c, 200, 2),
        evaluate_activation(b, 400, 20) * evaluate_inhibition(f, 200, 2),
        evaluate_activation(b, 400, 20) * evaluate_inhibition(e, 200, 2),
    ]
    return 250 * np.array(gates) - 0.25 * state


def solve_with_scipy(drift, start, times, held=None):
    """Times x genes; `held` maps a gene's index to its level."""
    start, is_free = np.array(start, dtype=float), np.ones(len(start))
    for gene, level in (held or {}).items():
        start[gene], is_free[gene] = level, 0
    span = times[0], times[-1]
    return solve_ivp(lambda _, y: is_free * drift(y), span, start, "LSODA", times, rtol=1e-9, atol=1e-9).y.T


def simulate_toggle_runs(run_count, rng, knocked_out=None, step=0.1):
    """Stochastic runs from the saddle point: states at unit time steps, and when any of gC to gF first exceeds 960."""
    is_free = np.array([gene != knocked_out for gene in TOGGLE_GENES])[:, None]
    state = is_free * np.tile([[303.0], [303], [0], [0], [0], [0]], run_count)
    states, end_times, substep_count = [state], np.full(run_count, np.inf), round(1 / step)
    while np.isinf(end_times).any():
        for substep in range(1, substep_count + 1):
            state = state + is_free * (
                step * compute_toggle_drift(state) + rng.normal(0, 6 * step**0.5, state.shape)
            )
            end_times[np.isinf(end_times) & (state[2:].max(axis=0) > 960)] = len(states) - 1 + substep * step
        states.append(state)
    return np.array(states), end_times


@cache
def simulate_toggle_fates(knocked_out=None, run_count=1000):
    states, _ = simulate_toggle_runs(run_count, np.random.default_rng(0), knocked_out)
    return dict(
        zip(
            TOGGLE_GENES[2:], np.bincount(states[-1, 2:].argmax(axis=0), minlength=4) / run_count, strict=True
        )
    )


@cache
def compute_unperturbed_ranges(system):
    """The range of each gene over a run without noise. Every gene of the toggle switch goes from about 0 to 960."""
    if system == "toggle_switch":
        return np.full(6, 960.0)
    return np.ptp(solve_with_scipy(compute_ffl_drift, [320, 0, 400], np.linspace(0, 27.5, 500)), axis=0)


def compare_curves(system, curves, levels):
    """The largest RMSE over genes and branches as a fraction of the range, and the coverage of the band.

    The true system starts where the prediction does. The band is widened by 1% of the range for silent genes.
    """
    genes, drift = (FFL_GENES, compute_ffl_drift) if system == "ffl" else (TOGGLE_GENES, compute_toggle_drift)
    ranges, errors, coverages = compute_unperturbed_ranges(system), [], []
    for _, rows in curves.groupby("branch"):
        pivoted = rows.pivot(index="time", columns="gene", values=["mean", "lower", "upper", "unperturbed"])
        mean, lower, upper, control = (pivoted[name][genes].to_numpy() for name in pivoted.columns.unique(0))
        held = {genes.index(gene): level for gene, level in levels.items()}
        expected = solve_with_scipy(drift, control[0], pivoted.index.to_numpy(), held)
        # With gA knocked out, cells of its lineage enter the switch of gE and gF exactly at its saddle point.
        on_saddle = "gA" in levels and control[0, 0] > control[0, 1]
        is_scored = [gene not in levels and not (on_saddle and gene in ("gE", "gF")) for gene in genes]
        errors.append((np.sqrt(np.mean((mean - expected) ** 2, axis=0)) / ranges)[is_scored].max())
        coverages.append(
            ((lower - ranges / 100 <= expected) & (expected <= upper + ranges / 100))[:, is_scored].mean()
        )
    return max(errors), np.mean(coverages)


def find_large_shifts(adata, knocked_out, fates):
    """The true and the predicted shift of each fate of the toggle switch that truly shifts by over 0.1."""
    times = adata.obsm["logic_models_time"]
    is_late = (times > times.quantile(0.8)).to_numpy().T
    markers = np.array([TOGGLE_GENES[2 + adata.X[cells, 2:].mean(axis=0).argmax()] for cells in is_late])
    predicted = fates["shift"].to_numpy()[:-1]
    expected = {
        gene: fraction - simulate_toggle_fates()[gene]
        for gene, fraction in simulate_toggle_fates(knocked_out).items()
    }
    return [(shift, predicted[markers == gene].sum()) for gene, shift in expected.items() if abs(shift) > 0.1]
