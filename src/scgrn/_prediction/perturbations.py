"""Building interventions from the gene names and kinds that a user requests."""

import warnings
from collections.abc import Mapping, Sequence

from scgrn._model.interventions import INTERVENTION_KINDS, Intervention, make_gene_intervention
from scgrn._prediction.arguments import Level, get_gene_index, parse_gene_values
from scgrn._prediction.reference_trajectories import ReferenceTrajectories
from scgrn._utils.names import format_names, require_choice, to_name_list

type PerturbationKey = tuple[str, str]  # a gene and one of the `INTERVENTION_KINDS`

_EXTRAPOLATION_FACTOR = 2.0  # times the maximum of a gene's trend plus one SD of its cells


def make_intervention(
    reference: ReferenceTrajectories,
    levels: Mapping[str, Level] | None,
    synthesis: Mapping[str, float] | None = None,
    decay: Mapping[str, float] | None = None,
) -> Intervention:
    held_levels = parse_gene_values(reference, "levels", levels, allow_high=True)
    synthesis_factors = parse_gene_values(reference, "synthesis", synthesis)
    decay_factors = parse_gene_values(reference, "decay", decay, positive=True)
    if conflicts := held_levels.keys() & {*synthesis_factors, *decay_factors}:
        names = format_names(reference.genes[gene_index] for gene_index in sorted(conflicts))
        raise ValueError(f"{names} cannot both be held by `levels` and be scaled by `synthesis` or `decay`.")
    return Intervention(held_levels, synthesis_factors, decay_factors)


def warn_of_extrapolation(reference: ReferenceTrajectories, intervention: Intervention) -> None:
    for index in intervention.gene_indices:
        statistics, maximum = reference.gene_statistics[index], reference.max_abundance[index]
        synthesis = intervention.synthesis_factors.get(index, 1)
        decay = intervention.decay_factors.get(index, 1)
        level = intervention.held_levels.get(index, maximum * synthesis / decay)
        max_observed = reference.measurement.to_abundance(statistics.trend + statistics.sd).max()
        if level > _EXTRAPOLATION_FACTOR * max_observed:
            warnings.warn(
                f"{reference.genes[index]!r} is taken to an abundance of {level:.3g}, but its trend reaches only "
                f"{maximum:.3g} in the data. The prediction is an extrapolation.",
                stacklevel=3,
            )


def make_single_interventions(
    reference: ReferenceTrajectories,
    genes: str | Sequence[str] | None,
    kinds: str | Sequence[str],
    readout_index: int | None,
) -> dict[PerturbationKey, Intervention]:
    """Each of `genes`, except the readout, under each of `kinds`."""
    names = reference.genes if genes is None else to_name_list(genes)
    gene_indices = {get_gene_index(reference, gene) for gene in names}
    kinds = to_name_list(kinds)
    for kind in kinds:
        require_choice("kinds", kind, INTERVENTION_KINDS)
    interventions = {
        (reference.genes[index], kind): make_gene_intervention(
            kind, index, float(reference.max_abundance[index])
        )
        for index in sorted(gene_indices - {readout_index})
        for kind in kinds
    }
    if not interventions:
        raise ValueError(
            "There is nothing to perturb: `kinds` must not be empty, and `genes` must hold a gene other than "
            "the readout."
        )
    return interventions
