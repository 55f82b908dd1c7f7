"""The priors of the kinetic parameters, scaled to the data so that results do not depend on its units."""

import numpy as np

from scgrn._data.bin_statistics import GeneBinStatistics
from scgrn._data.dataset import BinnedDataset
from scgrn._model.gate_encoding import REGULATOR_ROW, TERM_RATE_ROW
from scgrn._model.parameter_layout import KINETIC_LAYOUT, LOG_ZERO
from scgrn._model.priors import (
    DECAY_PRIOR,
    LATENT_HILL_PRIOR,
    LogNormal,
    make_fixed_prior,
    make_prior_from_median,
)
from scgrn._utils.types import FloatArray, IntArray

# Fractions of a regulator's range: kappa's lower bound, its median minus one SD, its median, and plus one SD.
KAPPA_RANGE_FRACTIONS = np.array([0.03, 0.26, 0.5, 0.77])
# Of the log of `alpha / decay` over the peak, which a gene reaches only if its gate is fully open for long enough.
ALPHA_MEAN, ALPHA_SD = 0.2, 0.7
# A dose is usually far above its threshold, so it acts as soon as it is given. Relative to the highest dose.
STIMULUS_KAPPA_PRIOR = make_prior_from_median(0.05, 1.2, 1e-4, 2)
_MIN_CONSTANT_LEVEL_SD = 0.005  # above the step of finite differences


def _compute_log_levels(
    statistics: GeneBinStatistics, abundance: FloatArray, fractions: FloatArray
) -> FloatArray:
    """Return the log abundances, in the gene's unit, at `fractions` of the range of `abundance`.

    Fractions are linear up to `statistics.linear_fraction` of the peak, and logarithmic above it.
    """
    measurement = statistics.measurement
    limits = measurement.from_abundance(np.array([abundance.min(), abundance.max()]))
    low, high = measurement.to_abundance(statistics.clip_to_detectable(limits))
    offset = statistics.linear_fraction * statistics.unit
    if np.isinf(offset):
        levels = low + fractions * (high - low)
    else:
        levels = offset * np.expm1(np.interp(fractions, [0, 1], np.log1p([low / offset, high / offset])))
    return np.log(np.maximum(levels / statistics.unit, statistics.floor * fractions))


def make_kappa_prior(regulator: GeneBinStatistics, levels: FloatArray) -> LogNormal:
    """Center the threshold in the range of the regulator's `levels`: outside it, the Hill term is constant."""
    # The range extends to zero; on the log2 scale, at least so far that its midpoint is half the maximum.
    levels = np.append(levels, levels.max() / 4 if regulator.measurement.scale == "log2" else 0)
    lower, low, median, high = _compute_log_levels(regulator, levels, KAPPA_RANGE_FRACTIONS)
    sd = max((high - low) / 2, 0.5)
    return LogNormal(median, sd, min(lower, median - 4 * sd), median + 4 * sd)


class KineticPriors:
    """The priors of one target's kinetic parameters under any gate."""

    def __init__(self, dataset: BinnedDataset, gene: str, *, is_free_trend: bool = False) -> None:
        grid, statistics, hyperparameters = dataset.grid, dataset.genes[gene], dataset.hyperparameters
        level, floor = statistics.abundance / statistics.unit, statistics.floor
        # Priors on levels are wider where the data span orders of magnitude.
        width = max(1.0, -_compute_log_levels(statistics, statistics.abundance, np.array([0.5]))[0])
        is_measured = ~grid.find_knocked_out_nodes([gene])[0] + 1e-9
        log_initial = np.log(np.average(level, weights=grid.is_branch_start * is_measured) + floor)
        absent = make_fixed_prior(LOG_ZERO)
        self._hill = hyperparameters.hill
        self._alpha = LogNormal(ALPHA_MEAN, ALPHA_SD * width, np.log(floor) - 3, np.log(40))
        regulated = {
            "decay": hyperparameters.decay,
            "initial": LogNormal(log_initial, 0.7 * width, np.log(floor), log_initial + 4 * width),
            "basal": absent,
            "delay": make_fixed_prior(np.log(hyperparameters.delay)) if hyperparameters.delay else absent,
            "alpha": self._alpha,
        }
        if hyperparameters.basal_scale:
            log_basal = np.log(hyperparameters.basal_scale * (level.min() + floor / 2))
            regulated["basal"] = LogNormal(log_basal, width, min(np.log(floor), log_basal) - 3, 0.5)
        mean_level = max(np.average(level, weights=grid.weight * is_measured), floor / 100)
        unregulated = regulated | {"basal": absent, "delay": absent}
        if is_free_trend:
            unregulated["decay"] = DECAY_PRIOR
            unregulated["alpha"] = self._alpha._replace(mean=np.log(mean_level + floor / 2), sd=width)
        else:
            # `none` is a flat line: it starts and ends within a bin's standard error of the mean level.
            slope = statistics.measurement.compute_abundance_slope(np.array(mean_level * statistics.unit))
            standard_error = slope * statistics.noise_sd / statistics.unit / np.sqrt(grid.n_effective.mean())
            for name, center in (("initial", mean_level + floor), ("alpha", mean_level)):
                sd = float(np.clip(standard_error / center, _MIN_CONSTANT_LEVEL_SD, 1))
                unregulated[name] = LogNormal(
                    np.log(center), sd, np.log(center) - 3 * sd, np.log(center) + 3 * sd
                )
        self._templates = np.zeros((2, KINETIC_LAYOUT.size, len(LogNormal._fields)))
        for template, priors in zip(self._templates, (unregulated, regulated), strict=True):
            template[[KINETIC_LAYOUT.get_index(name) for name in priors]] = list(priors.values())

    def make_tables(self, encoded_gates: IntArray, kappa_priors: FloatArray) -> FloatArray:
        """Return gates x (mean, SD, lower, upper) x entries of `KINETIC_LAYOUT`.

        `kappa_priors` has a row for each regulator index of `encoded_gates`; the last is the latent regulators'.
        """
        regulator_indices = encoded_gates[:, REGULATOR_ROW]
        has_input = regulator_indices >= 0
        tables = self._templates[has_input[:, 0].astype(int)]
        tables[encoded_gates[:, TERM_RATE_ROW].max(axis=1) > 0, KINETIC_LAYOUT.get_index("alpha", 1)] = (
            self._alpha
        )
        tables[:, KINETIC_LAYOUT.get_slice("kappa")] = kappa_priors[regulator_indices] * has_input[..., None]
        hill_priors = tables[:, KINETIC_LAYOUT.get_slice("hill")]
        hill_priors[has_input] = self._hill
        hill_priors[regulator_indices == len(kappa_priors) - 1] = LATENT_HILL_PRIOR
        return tables.swapaxes(1, 2)
