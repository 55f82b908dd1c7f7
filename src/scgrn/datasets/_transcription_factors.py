"""`datasets.transcription_factors`."""

from scgrn._data.transcription_factors import read_transcription_factors


def transcription_factors() -> list[str]:
    """Return the symbols of human transcription factors, sorted. Nothing is downloaded.

    These are the genes annotated with GO:0003700, DNA-binding transcription factor activity, or with one of
    its descendant terms. They are the default `regulators` above 300 genes. As `regulators` they match mouse
    symbols without regard to case, which misses orthologs with another name, such as `Trp53` and most `Zfp`
    genes. Cofactors that do not bind DNA, such as `LMO2`, are not included.

    The annotations are by the `Gene Ontology Consortium <https://geneontology.org>`_, release 2022-07-01,
    under `CC BY 4.0 <https://creativecommons.org/licenses/by/4.0/>`_, from Bioconductor's org.Hs.eg.db 3.16.

    Examples
    --------
    >>> import scgrn
    >>> factors = scgrn.datasets.transcription_factors()
    >>> len(factors), "GATA1" in factors
    (1430, True)
    """
    return read_transcription_factors()
