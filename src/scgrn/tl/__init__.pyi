from ._branches import branches as branches
from ._diffmap import diffmap as diffmap
from ._genie3 import genie3 as genie3
from ._infer_grn import infer_grn as infer_grn
from ._logic_models import fit_logic_models as fit_logic_models
from ._wanderlust import wanderlust as wanderlust
