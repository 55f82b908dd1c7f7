from ._moignard import moignard13 as moignard13
from ._pancreas import pancreas as pancreas
from ._paper import ffl as ffl
from ._paper import toggle_switch as toggle_switch
from ._simulate import simulate as simulate
from ._transcription_factors import transcription_factors as transcription_factors
