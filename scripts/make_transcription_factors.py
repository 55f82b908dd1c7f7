"""Generate the list behind `scgrn.datasets.transcription_factors` from Bioconductor's org.Hs.eg.db.

apt-get download r-bioc-org.hs.eg.db
dpkg-deb --extract r-bioc-org.hs.eg.db_*.deb package
python scripts/make_transcription_factors.py package/usr/lib/R/site-library/org.Hs.eg.db/extdata/org.Hs.eg.sqlite
"""

import argparse
import sqlite3
from contextlib import closing
from pathlib import Path

OUTPUT_PATH = Path(__file__).parents[1] / "src" / "scgrn" / "_data" / "transcription_factors.txt"
GO_TERM = "GO:0003700"
# `go_mf_all` is org.Hs.eg.db's GOALL: it includes the term's descendants, to which most factors are annotated.
SYMBOL_QUERY = (
    "SELECT DISTINCT symbol FROM go_mf_all JOIN gene_info USING (_id) WHERE go_id = ? ORDER BY symbol"
)
HEADER = """\
# Human genes annotated with {term} (DNA-binding transcription factor activity) or a descendant term.
# Source: the Gene Ontology Consortium, https://geneontology.org, release {GOSOURCEDATE}, with the annotations
# of NCBI Gene of {GOEGSOURCEDATE}, as distributed in Bioconductor's org.Hs.eg.db.
# License: CC BY 4.0, https://creativecommons.org/licenses/by/4.0/. Reduced to symbols by
# scripts/make_transcription_factors.py; do not edit.
"""


def format_factor_list(database_path: Path) -> str:
    """The credit, and one symbol on each line."""
    with closing(sqlite3.connect(f"{database_path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
        metadata = dict(connection.execute("SELECT name, value FROM metadata"))
        lines = [f"{symbol}\n" for (symbol,) in connection.execute(SYMBOL_QUERY, (GO_TERM,))]
    return HEADER.format_map(metadata | {"term": GO_TERM}) + "".join(lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("database_path", type=Path, help="the file org.Hs.eg.sqlite")
    OUTPUT_PATH.write_text(format_factor_list(parser.parse_args().database_path), encoding="utf-8")
