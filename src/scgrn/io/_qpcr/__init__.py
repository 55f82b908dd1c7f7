"""The qPCR reader.

`loading` turns a file into a `Sheet` of text fields. Biomark exports and wide tables are parsed from that into a
`Plate` of reactions. QuantStudio exports, long tables and RDML files first become a `ReactionTable`, which a plate
layout can complete. `aggregation` reduces a `Plate` to a `PlateMatrix`, and `merging` concatenates the plates.
"""

from scgrn.io._qpcr.reader import read_qpcr

__all__ = ["read_qpcr"]
