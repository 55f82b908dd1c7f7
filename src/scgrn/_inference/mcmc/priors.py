"""The prior of one model: the fit's own, with optional overrides on the parameters' natural scale."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy.special import ndtr, ndtri

from scgrn._inference.parameter_transforms import from_natural_units, list_parameters, to_natural_units
from scgrn._inference.problem import PARAMETER_LAYOUT, TargetProblem
from scgrn._model.gates import Gate
from scgrn._model.parameter_layout import LOG_ZERO
from scgrn._model.priors import LOWER, MEAN, SD, UPPER
from scgrn._utils.types import FloatArray

PRIOR_FAMILIES = ("default", "flat", "paper")
_PAPER_UPPER_LIMITS = {"alpha": 2000.0, "alpha_2": 2000.0, "kappa": 2000.0, "hill": 30.0, "decay": 50.0}


class Distribution(Protocol):
    """The interface of a frozen `scipy.stats` distribution."""

    def logpdf(self, x: Any, /) -> Any: ...
    def cdf(self, x: Any, /) -> Any: ...
    def ppf(self, q: Any, /) -> Any: ...


class _UniformDistribution(NamedTuple):
    """From 0 to `upper`. scipy's argument checks would take longer than the likelihood."""

    upper: float

    def logpdf(self, x: Any, /) -> Any:
        return np.where(x <= self.upper, -np.log(self.upper), -np.inf)

    def cdf(self, x: Any, /) -> Any:
        return np.clip(x / self.upper, 0, 1)

    def ppf(self, q: Any, /) -> Any:
        return q * self.upper


class PriorSpec(NamedTuple):
    """The requested priors. `overrides` is keyed by parameter and regulator; an empty regulator means all."""

    family: str
    overrides: Mapping[tuple[str, str], Distribution]
    keeps_decay: bool  # the fit's `decay_prior` takes precedence over the family


def _find_family_parameters(gate: Gate, spec: PriorSpec) -> dict[int, str]:
    """By index in `theta`, the names of the parameters whose priors `"flat"` and `"paper"` replace."""
    return {
        index: name
        for name, _, index in list_parameters(gate)
        if name in _PAPER_UPPER_LIMITS and not (name == "decay" and spec.keeps_decay)
    }


class ModelPrior:
    """A density over the free entries of `theta`, which are the samplers' coordinates.

    Each entry has the fit's truncated normal, a uniform between the same bounds, or an override in natural units.
    """

    def __init__(self, problem: TargetProblem, gate: Gate, spec: PriorSpec) -> None:
        self._model = problem.dataset, problem.gene, gate
        self._floor = problem.statistics.floor
        self._defaults = problem.make_priors([gate])[0]
        self.free_indices = np.flatnonzero(self._defaults[SD] > 0)
        self._overrides = self._resolve_overrides(gate, spec)
        self._mass_below_zero = {index: float(prior.cdf(0.0)) for index, prior in self._overrides.items()}

        flat_indices = sorted(_find_family_parameters(gate, spec) if spec.family == "flat" else [])
        self._flat_columns = np.flatnonzero(np.isin(self.free_indices, flat_indices))
        self._flat_bounds = self._defaults[[LOWER, UPPER]][:, self.free_indices[self._flat_columns]]

        self._normal_columns = np.flatnonzero(~np.isin(self.free_indices, [*self._overrides, *flat_indices]))
        self._normals = self._defaults[[MEAN, SD, LOWER, UPPER]][:, self.free_indices[self._normal_columns]]
        mean, sd, lower, upper = self._normals
        self._cdf_bounds = lower_cdf, upper_cdf = ndtr((lower - mean) / sd), ndtr((upper - mean) / sd)

        self._log_normalizer = -np.log(np.sqrt(2 * np.pi) * sd * (upper_cdf - lower_cdf)).sum()
        self._log_normalizer -= np.log(np.diff(self._flat_bounds, axis=0)).sum()
        self._log_normalizer -= np.log1p(-np.array(list(self._mass_below_zero.values()))).sum()

    def _resolve_overrides(self, gate: Gate, spec: PriorSpec) -> dict[int, Distribution]:
        names = _find_family_parameters(gate, spec) if spec.family == "paper" else {}
        overrides: dict[int, Distribution] = {
            index: _UniformDistribution(_PAPER_UPPER_LIMITS[name]) for index, name in names.items()
        }
        for name, regulator, index in list_parameters(gate):
            if (prior := spec.overrides.get((name, regulator), spec.overrides.get((name, "")))) is not None:
                overrides[index] = prior
        # Decay is drawn first, since the entry of a synthesis rate holds that rate over the decay.
        draw_order = sorted(overrides, key=lambda index: index != PARAMETER_LAYOUT.get_index("decay"))
        return {index: overrides[index] for index in draw_order if index in self.free_indices}

    def to_thetas(self, points: FloatArray) -> FloatArray:
        """Complete each point with the fixed parameters."""
        thetas = np.empty((*points.shape[:-1], PARAMETER_LAYOUT.size))
        thetas[:] = self._defaults[MEAN]
        thetas[..., self.free_indices] = points
        return thetas

    def to_natural_units(self, points: FloatArray) -> FloatArray:
        return to_natural_units(*self._model, self.to_thetas(points))

    def compute_log_density(self, points: FloatArray) -> FloatArray:
        mean, sd, lower, upper = self._normals[..., None]
        values = points.T[self._normal_columns]
        log_density = self._log_normalizer - 0.5 * (((values - mean) / sd) ** 2).sum(axis=0)
        log_density[((values < lower) | (values > upper)).any(axis=0)] = -np.inf
        if len(self._flat_columns):
            values, (lower, upper) = points.T[self._flat_columns], self._flat_bounds[..., None]
            log_density[((values < lower) | (values > upper)).any(axis=0)] = -np.inf
        if self._overrides:
            log_density += self._compute_override_log_density(points)
        return np.asarray(log_density)

    def _compute_override_log_density(self, points: FloatArray) -> FloatArray:
        """The Jacobian from a logarithm to its value is that value; "initial" is the log of value plus floor."""
        in_support = np.asarray((np.abs(points) < -LOG_ZERO).all(axis=1))
        thetas = self.to_thetas(np.where(in_support[:, None], points, 0))
        values = to_natural_units(*self._model, thetas)
        in_support &= (values[:, list(self._overrides)] > 0).all(axis=1)
        log_density = np.where(in_support, 0.0, -np.inf)
        for index, distribution in self._overrides.items():
            value = jacobian = values[in_support, index]
            if index == PARAMETER_LAYOUT.get_index("initial"):
                jacobian = value / (1 - self._floor / np.exp(thetas[in_support, index]))
            log_density[in_support] += distribution.logpdf(value) + np.log(jacobian)
        return log_density

    def draw_points(self, rng: np.random.Generator, point_count: int) -> FloatArray:
        points = np.zeros((point_count, len(self.free_indices)))
        mean, sd = self._normals[:2]
        quantiles = rng.uniform(*self._cdf_bounds, (point_count, len(mean)))
        points[:, self._normal_columns] = mean + sd * ndtri(quantiles)
        lower, upper = self._flat_bounds
        points[:, self._flat_columns] = rng.uniform(lower, upper, (point_count, len(lower)))
        for index, distribution in self._overrides.items():
            values = self.to_natural_units(points)
            quantiles = rng.uniform(self._mass_below_zero[index], 1, point_count)
            values[:, index] = np.maximum(distribution.ppf(quantiles), 1e-300)
            coordinates = from_natural_units(*self._model, values)[:, index]
            column = np.searchsorted(self.free_indices, index)
            points[:, column] = np.clip(coordinates, LOG_ZERO + 1, -LOG_ZERO - 1)
        return points
