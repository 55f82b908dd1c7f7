from ._edges import edges as edges
from ._models import models as models
from ._models import parameters as parameters
