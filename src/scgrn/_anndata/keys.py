"""The registry of the AnnData fields that scgrn reads and writes. The values are part of the stored format.

A result lives in `uns[key]`, whose `params["call"]` names the function that produced it. `*_KEY` is the
default of that key, `*_CALL` is the function, and `get_*` derives the result's other fields from its key.
"""

# io.read_qpcr
QPCR_KEY = "qpcr"
QPCR_CALL = "io.read_qpcr"
FAILED_LAYER = "failed"
CALLED_FAIL_LAYER = "called_fail"
PLATE_COLUMN = "plate"  # obs
SAMPLE_COLUMN = "sample"  # obs
SAMPLE_TYPE_COLUMN = "sample_type"  # obs
CONTROL_COLUMN = "control"  # obs
ASSAY_COUNT_COLUMN = "n_assays"  # var

# pp.ct_to_expression
MEASUREMENT_KEY = "measurement"
CONVERSION_CALL = "pp.ct_to_expression"
CT_LAYER = "ct"
DETECTED_LAYER = "detected"
LIMIT_ABOVE_FLOOR_COLUMN = "limit_above_floor"  # obs
HOUSEKEEPER_CT_COLUMN = "housekeeper_ct"  # obs
HOUSEKEEPER_COUNT_COLUMN = "n_housekeepers"  # obs
CT_LIMIT_COLUMN = "ct_limit"  # var
FLOOR_COLUMN = "expression_floor"  # var
HOUSEKEEPER_COLUMN = "housekeeper"  # var

# pp.mask_outliers
OUTLIERS_KEY = "outliers"
OUTLIERS_CALL = "pp.mask_outliers"
OUTLIER_LAYER = "outlier"

# pp.impute_non_detects
IMPUTATION_KEY = "imputation"
IMPUTATION_CALL = "pp.impute_non_detects"
IMPUTED_LAYER = "imputed"

# datasets.simulate
TRUTH_KEY = "truth"
TRUE_TIME_COLUMN = "true_time"  # obs
TRUE_FATE_COLUMN = "true_fate"  # obs
KNOCKOUT_COLUMN = "knockout"  # obs
UNSPLICED_LAYER = "unspliced"

# tl.diffmap
DIFFMAP_KEY = "scgrn_diffmap"
DIFFMAP_CALL = "tl.diffmap"
DIFFMAP_BASIS = "X_diffmap"  # obsm, as in scanpy
DIFFMAP_EIGENVALUES_KEY = "diffmap_evals"  # uns, as in scanpy

# tl.branches, which also sets obsm[key]
BRANCHES_KEY = "branches"
BRANCHES_CALL = "tl.branches"

# tl.wanderlust, which also sets obsm[key]
WANDERLUST_KEY = "wanderlust"
WANDERLUST_CALL = "tl.wanderlust"

# tl.genie3, which also sets varp[key]
GENIE3_KEY = "genie3"
GENIE3_CALL = "tl.genie3"

# tl.fit_logic_models and tl.refine_network, which also set varp[key]
FIT_KEY = "logic_models"
FIT_CALL = "tl.fit_logic_models"

# tl.sample_posterior and tl.model_evidence, whose default keys derive from the fit's
POSTERIOR_CALL = "tl.sample_posterior"
EVIDENCE_CALL = "tl.model_evidence"

# tl.compare_conditions
COMPARISON_KEY = "condition_differences"
COMPARISON_CALL = "tl.compare_conditions"

# Predictions
PERTURBATION_KEY = "perturbation"
PERTURBATION_CALL = "tl.perturb"
SCREEN_KEY = "perturbation_screen"
SCREEN_CALL = "tl.screen_perturbations"
EXPERIMENTS_KEY = "experiments"
EXPERIMENTS_CALL = "tl.suggest_experiments"
DRIVERS_KEY = "drivers"
DRIVERS_CALL = "tl.rank_drivers"

# tl.score_regulators, which also sets obsm[key]
ACTIVITY_KEY = "regulator_activity"
ACTIVITY_CALL = "tl.score_regulators"

# Fields of scanpy and other tools
LOG1P_KEY = "log1p"  # uns
NEIGHBORS_KEY = "neighbors"  # uns
SCANPY_2_DIFFMAP_KEY = "diffmap"  # uns and obsm
PCA_BASIS = "X_pca"  # obsm
UMAP_BASIS = "X_umap"  # obsm
HIGHLY_VARIABLE_COLUMN = "highly_variable"  # var
SCALING_SD_COLUMN = "std"  # var


def get_connectivities_key(diffmap_key: str) -> str:
    """obsp: the diffusion kernel."""
    return f"{diffmap_key}_connectivities"


def get_distances_key(diffmap_key: str) -> str:
    """obsp: the distances to each cell's nearest neighbors."""
    return f"{diffmap_key}_distances"


def get_label_column(branches_key: str) -> str:
    """obs: each cell's branch."""
    return "branch" if branches_key == BRANCHES_KEY else branches_key


def get_membership_key(key: str) -> str:
    """obsm: the fate probabilities of `tl.branches` or `tl.wanderlust`."""
    return f"{key}_membership"


def get_pseudotime_column(wanderlust_key: str) -> str:
    """obs: one pseudotime for each cell."""
    return f"{wanderlust_key}_pseudotime"


def get_correlation_key(genie3_key: str) -> str:
    """varp: Pearson's r of each regulator and target."""
    return f"{genie3_key}_correlation"


def get_sign_key(fit_key: str) -> str:
    """varp: the sign of each edge."""
    return f"{fit_key}_sign"


def get_time_key(fit_key: str) -> str:
    """obsm: each cell's time on each branch."""
    return f"{fit_key}_time"


def get_size_factor_column(fit_key: str) -> str:
    """obs: the divisor of each cell's stored abundances that gives the fitted ones."""
    return f"{fit_key}_size_factors"


def get_posterior_key(fit_key: str) -> str:
    """uns: the default key of `tl.sample_posterior`."""
    return f"{fit_key}_posterior"


def get_evidence_key(fit_key: str) -> str:
    """uns: the default key of `tl.model_evidence`."""
    return f"{fit_key}_evidence"


def get_transitions_key(perturbation_key: str) -> str:
    """obsp: the probability that the row's cell, once perturbed, resembles the column's."""
    return f"{perturbation_key}_transitions"


def get_colors_key(column: str) -> str:
    """uns: scanpy's colors for a categorical column of `obs`."""
    return f"{column}_colors"


def get_palantir_fates_key(pseudotime_column: str) -> str:
    """obsm: the fate probabilities that belong to Palantir's pseudotime."""
    return f"{pseudotime_column.removesuffix('_pseudotime')}_fate_probabilities"


def get_palantir_columns_key(obsm_key: str) -> str:
    """uns: the column names of an array that Palantir stored in `obsm`."""
    return f"{obsm_key}_columns"


def get_cellrank_states_column(lineages_key: str) -> str:
    """obs: CellRank's terminal states, which name the columns of its fate probabilities or memberships."""
    return lineages_key.removesuffix("_memberships").replace("lineages", "term_states")
