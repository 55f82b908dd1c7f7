"""`datasets.transcription_factors`."""

import re
from importlib.resources import files

import scgrn


def test_factors_include_descendant_terms_and_exclude_other_genes():
    factors = scgrn.datasets.transcription_factors()
    assert factors == sorted(set(factors))
    assert {"GATA1", "SPI1", "NEUROG3", "ARX", "PAX4", "NKX6-1", "HHEX"} <= set(factors)
    assert not {"ACTB", "INS", "LMO2"} & set(factors)


def test_factors_agree_with_a_curated_list(public_data):
    curated = set((public_data / "priors" / "human_tfs_lambert2018.txt").read_text().split())
    factors = set(scgrn.datasets.transcription_factors())
    assert len(factors & curated) > 0.9 * len(factors)
    assert len(factors & curated) > 0.8 * len(curated)


def test_the_docstring_credits_the_packaged_release():
    text = files("scgrn._data").joinpath("transcription_factors.txt").read_text("utf-8")
    assert re.search(r"release [\d-]+", text)[0] in scgrn.datasets.transcription_factors.__doc__
