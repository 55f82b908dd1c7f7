"""The results of Ocone et al. 2015 on their simulations, beside scgrn's over several seeds.

Every run starts from the snapshot and a root cell. `--seeds 20` takes about half an hour.
"""

from functools import partial

from benchmarks.common.harness import get_seeds, make_seed_parser
from benchmarks.common.trials import (
    Scenario,
    convert_to_counts,
    convert_to_imputed_qpcr,
    convert_to_qpcr,
    find_late_root,
    find_off_branch_root,
    rescale_abundance,
    summarize_scenario,
)

make_ffl = partial(Scenario, "ffl")
make_noiseless = partial(Scenario, data={"noise": 0})
make_gc_only = partial(Scenario, options={"targets": ["gC"]})
FLAT_PRIORS = {"known": ("duration",), "priors": "flat"}

# Name: the scenario, and the paper's mean relative error of the parameters or its verdict on the gate.
GATE_SCENARIOS = {
    "toggle, root only": (Scenario(known=()), "and(gA+,gD-) first"),
    "toggle, root only, x0.01": (Scenario(known=(), readout=rescale_abundance), ""),
    "FFL, root only": (make_ffl(known=()), "or(gX+,gY-) first"),
    "FFL, root only, x0.01": (make_ffl(known=(), readout=rescale_abundance), ""),
    "FFL, root only, noise 20": (make_ffl(known=(), data={"noise": 20}), ""),
    "toggle as qPCR, root only": (make_noiseless(known=(), readout=convert_to_qpcr), ""),
    "toggle as counts, root only": (
        Scenario(known=(), data={"noise": 0, "n_cells": 2000}, readout=convert_to_counts),
        "",
    ),
    "mirrored": (Scenario("mirrored", known=()), ""),
    "mirrored as qPCR": (make_noiseless("mirrored", known=(), readout=convert_to_qpcr), ""),
    "mirrored as counts": (
        Scenario("mirrored", {"noise": 0, "n_cells": 2000}, convert_to_counts, known=()),
        "",
    ),
}
PARAMETER_SCENARIOS = {
    "FFL": (make_ffl(), "14.5%"),
    "noise 0": (make_gc_only(data={"noise": 0}), "6.8%"),
    "noise +20": (Scenario(), "7.6%"),
    "noise +40": (make_gc_only(data={"noise": 40}), "9.1%"),
    "noise x0.04": (make_gc_only(data={"noise": 0.04, "noise_kind": "multiplicative"}), "5.1%"),
    "noise x0.12": (make_gc_only(data={"noise": 0.12, "noise_kind": "multiplicative"}), "8.2%"),
    "noise +200": (make_gc_only(data={"noise": 200}), "gate right, parameters fail"),
    "noise +300": (make_gc_only(data={"noise": 300}), "both fail"),
    "no prior on decay": (make_gc_only(known=("duration",)), ""),
    "flat priors": (make_gc_only(**FLAT_PRIORS), "about 10%"),
    "FFL, flat priors": (make_ffl(**FLAT_PRIORS), ""),
    "5 neighbours": (make_gc_only(options={"targets": ["gC"], "n_neighbors": 5}), "about 10%"),
    "30 neighbours": (make_gc_only(options={"targets": ["gC"], "n_neighbors": 30}), "about 10%"),
    "root further along": (make_gc_only(root=find_late_root), "12%"),
    "root on another branch": (make_gc_only(root=find_off_branch_root), "17%"),
    "three peaks": (make_gc_only(data={"sampling": "three_peaks"}), "9.8%"),
    "two peaks": (make_gc_only(data={"sampling": "two_peaks"}), "9.8%"),
    "gaps": (make_gc_only(data={"sampling": "gaps"}), "92.5%"),
    "200 cells, two peaks": (make_gc_only(data={"sampling": "two_peaks", "n_cells": 200}), "32.3%"),
    "qPCR, censored": (make_noiseless(readout=convert_to_qpcr), ""),
    "qPCR, imputed as in the paper": (make_gc_only(data={"noise": 0}, readout=convert_to_imputed_qpcr), ""),
    "counts": (Scenario(data={"noise": 0, "n_cells": 2000}, readout=convert_to_counts), ""),
}
# The true gate, and its parameters with and without the prior on decay.
HEADLINE_ROWS = ["toggle, root only", "noise +20", "no prior on decay"]


def main() -> None:
    parser = make_seed_parser(__doc__, seed_count=2)
    parser.add_argument(
        "--only", nargs="*", default=[*GATE_SCENARIOS, *PARAMETER_SCENARIOS], help="names of rows"
    )
    parser.add_argument(
        "--headline", dest="only", action="store_const", const=HEADLINE_ROWS, help=f"only {HEADLINE_ROWS}"
    )
    arguments = parser.parse_args()
    seeds = get_seeds(arguments)
    for table in (GATE_SCENARIOS, PARAMETER_SCENARIOS):
        names = [name for name in table if name in arguments.only]
        for name in names:
            scenario, published = table[name]
            row = {"case": name, "paper": published} | summarize_scenario(
                scenario, seeds, parameters=table is PARAMETER_SCENARIOS
            )
            if name == names[0]:
                print(f"\n| {' | '.join(row)} |\n|{'---|' * len(row)}")
            print(f"| {' | '.join(row.values())} |", flush=True)


if __name__ == "__main__":
    main()
