"""The packaged list of human transcription factors."""

from importlib.resources import files


def read_transcription_factors() -> list[str]:
    """The symbols, sorted. The file's header credits their source."""
    text = files("scgrn._data").joinpath("transcription_factors.txt").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]
