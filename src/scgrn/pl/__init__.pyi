from ._embedding import branches as branches
from ._embedding import wanderlust as wanderlust
from ._network import network as network
from ._time_series import fit as fit
from ._time_series import trends as trends
