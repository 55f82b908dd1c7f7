from ._ct import ct_to_expression as ct_to_expression
from ._imputation import impute_non_detects as impute_non_detects
from ._outliers import mask_outliers as mask_outliers
