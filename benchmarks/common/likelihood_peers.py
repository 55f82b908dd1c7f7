"""The paper's timing case, and its ODE on general ODE solvers: libRoadRunner and `solve_ivp`."""

from collections.abc import Callable
from functools import partial

import libsbml
import numpy as np
import roadrunner
from anndata import AnnData
from scipy.integrate import solve_ivp

import scgrn
from scgrn._inference.problem import PARAMETER_LAYOUT, TargetProblem
from scgrn._model.gate_parser import parse_gate
from scgrn._utils.types import FloatArray

TARGET, MODEL = "gC", "and(gA+,gD-)"
GATE = parse_gate(MODEL)
FIT_OPTIONS = {
    "pseudotime": "true_time",
    "branches": "series",
    "delay": False,
    "basal": False,
    "retime": False,
}
_PARAMETER_NAMES = ("y", "plateau", "decay", "kappa_a", "hill_a", "kappa_d", "hill_d")
_THETA_INDICES = [
    PARAMETER_LAYOUT.get_index("initial"),
    PARAMETER_LAYOUT.get_index("alpha"),
    PARAMETER_LAYOUT.get_index("decay"),
    PARAMETER_LAYOUT.get_index("kappa"),
    PARAMETER_LAYOUT.get_index("hill"),
    PARAMETER_LAYOUT.get_index("kappa", 1),
    PARAMETER_LAYOUT.get_index("hill", 1),
]

# From a row of theta to the target's abundance at the nodes, in the kernels' unit.
type Solver = Callable[[FloatArray], FloatArray]


def simulate_six_series() -> AnnData:
    """Simulate three series of 100 cells towards each of two fates of the toggle switch."""
    adata = scgrn.datasets.toggle_switch(1600)
    cells = [np.flatnonzero(adata.obs["true_fate"] == fate)[:300] for fate in ("gC", "gD")]
    adata = adata[np.concatenate(cells)].copy()
    adata.obs["series"] = np.repeat(list("abcdef"), 100)
    return adata


def _get_regulator_series(problem: TargetProblem) -> list[tuple[FloatArray, FloatArray, FloatArray]]:
    """Return each series' times, and the abundances of gA and gD at them."""
    grid, genes = problem.dataset.grid, problem.dataset.genes
    a, d = (genes[name].abundance / genes[name].unit for name in GATE.regulators)
    return [(grid.time[span] - grid.time[span][0], a[span], d[span]) for span in grid.branch_slices]


def _to_parameter_values(problem: TargetProblem, theta: FloatArray) -> FloatArray:
    values = np.exp(theta[_THETA_INDICES])
    values[0] -= problem.statistics.floor
    return values


def make_scipy_solver(problem: TargetProblem, tolerance: float) -> Solver:
    series = _get_regulator_series(problem)

    def solve(theta: FloatArray) -> FloatArray:
        start, plateau, decay, kappa_a, hill_a, kappa_d, hill_d = _to_parameter_values(
            problem, theta
        ).tolist()

        def compute_derivative(
            time: float, y: FloatArray, times: FloatArray, a: FloatArray, d: FloatArray
        ) -> FloatArray:
            ratio_a, ratio_d = (
                (np.interp(time, times, a) / kappa_a) ** hill_a,
                (np.interp(time, times, d) / kappa_d) ** hill_d,
            )
            return decay * (plateau * ratio_a / (1 + ratio_a) / (1 + ratio_d) - y)

        options = {"method": "LSODA", "rtol": tolerance, "atol": tolerance}
        return np.concatenate(
            [
                solve_ivp(
                    compute_derivative, times[[0, -1]], [start], t_eval=times, args=(times, a, d), **options
                ).y[0]
                for times, a, d in series
            ]
        )

    return solve


def _format_interpolation(times: list[float], values: list[float]) -> str:
    """Return an SBML formula that interpolates linearly, by a binary search over the intervals."""
    if len(times) == 2:
        return f"({values[0]} + {(values[1] - values[0]) / (times[1] - times[0])} * (time - {times[0]}))"
    middle = len(times) // 2
    left, right = (
        _format_interpolation(times[part], values[part]) for part in (slice(middle + 1), slice(middle, None))
    )
    return f"piecewise({left}, time < {times[middle]}, {right})"


def _build_sbml(times: FloatArray, a: FloatArray, d: FloatArray) -> str:
    document = libsbml.SBMLDocument(3, 2)
    model = document.createModel()
    for name in (*_PARAMETER_NAMES, "activation", "inhibition"):
        parameter = model.createParameter()
        parameter.setId(name)
        parameter.setValue(1.0)
        parameter.setConstant(name in _PARAMETER_NAMES[1:])
    formula_a, formula_d = (_format_interpolation(times.tolist(), values.tolist()) for values in (a, d))
    for rule, name, formula in (
        (model.createAssignmentRule(), "activation", f"1 / (1 + (abs({formula_a}) / kappa_a)^-hill_a)"),
        (model.createAssignmentRule(), "inhibition", f"1 / (1 + (abs({formula_d}) / kappa_d)^hill_d)"),
        (model.createRateRule(), "y", "decay * (plateau * activation * inhibition - y)"),
    ):
        rule.setVariable(name)
        rule.setMath(libsbml.parseL3Formula(formula))
    return libsbml.writeSBMLToString(document)


def make_roadrunner_solver(problem: TargetProblem, tolerance: float, integrator: str = "cvode") -> Solver:
    """Compile one model for each series in advance, so that a call times only the integration."""
    runners = []
    for series in _get_regulator_series(problem):
        runner = roadrunner.RoadRunner(_build_sbml(*series))
        runner.timeCourseSelections = ["y"]
        runner.setIntegrator(integrator)
        if integrator == "cvode":
            runner.integrator.relative_tolerance = runner.integrator.absolute_tolerance = tolerance
        else:
            runner.integrator.epsilon, runner.integrator.variable_step_size = tolerance, False
        parameter_ids = runner.model.getGlobalParameterIds()
        indices = np.array([parameter_ids.index(name) for name in _PARAMETER_NAMES], dtype=np.int32)
        runners.append((runner, runner.model, indices, series[0].tolist()))

    def solve(theta: FloatArray) -> FloatArray:
        values, curves = _to_parameter_values(problem, theta), []
        for runner, model, indices, times in runners:
            model.setGlobalParameterValues(indices, values)
            curves.append(np.asarray(runner.simulate(times=times))[:, 0])
        return np.concatenate(curves)

    return solve


def compute_max_error(curves: FloatArray, reference_curves: FloatArray, thetas: FloatArray) -> float:
    """Return the maximum absolute error, as a fraction of alpha / decay."""
    return float(
        (
            np.abs(curves - reference_curves).max(axis=1)
            / np.exp(thetas[:, PARAMETER_LAYOUT.get_index("alpha")])
        ).max()
    )


def match_solver_tolerances(
    problem: TargetProblem, thetas: FloatArray
) -> tuple[float, dict[str, tuple[Solver, float, float]]]:
    """Return scgrn's error, and each peer's solver, tolerance and error at the loosest tolerance that matches it."""
    reference_curves = np.array(list(map(make_roadrunner_solver(problem, 1e-10), thetas)))
    scgrn_error = compute_max_error(
        problem.solve_curves([GATE], thetas[None])[0] / problem.statistics.unit, reference_curves, thetas
    )
    peers = {}
    for name, make_solver in (
        ("libRoadRunner, CVODE", make_roadrunner_solver),
        ("libRoadRunner, RK45", partial(make_roadrunner_solver, integrator="rk45")),
        ("solve_ivp", make_scipy_solver),
    ):
        for tolerance in 10 ** -np.arange(2, 9, 0.5):
            solve = make_solver(problem, tolerance)
            error = compute_max_error(np.array(list(map(solve, thetas))), reference_curves, thetas)
            peers[name] = solve, tolerance, error
            if error <= scgrn_error:
                break
    return scgrn_error, peers
