"""Reading of the XML document in an RDML file."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO
from xml.etree import ElementTree

from scgrn.io._qpcr.loading import validate_file_size

RDML_SUFFIXES = (".rdml", ".rdm", ".xml")

_MAX_XML_MB = 250
_DOCUMENT_NAME = "rdml_data.xml"


@contextmanager
def _open_document(path: Path) -> Iterator[IO[bytes]]:
    """Open the XML document in the archive `path`, or `path` itself if it has been extracted."""
    validate_file_size(path.stat().st_size, _MAX_XML_MB)
    if not zipfile.is_zipfile(path):
        with path.open("rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        # Bio-Rad names the document after the run. macOS adds hidden files to an archive.
        members = {PurePosixPath(member.filename).name.lower(): member for member in archive.infolist()}
        names = [name for name in members if name.endswith(".xml") and not name.startswith(".")]
        if _DOCUMENT_NAME not in names and len(names) != 1:
            raise ValueError(f"The archive has no {_DOCUMENT_NAME}. Export the run as RDML again.")
        member = members[_DOCUMENT_NAME if _DOCUMENT_NAME in names else names[0]]
        validate_file_size(member.file_size, _MAX_XML_MB)
        with archive.open(member) as file:
            yield file


def read_rdml_document(path: Path) -> ElementTree.Element:
    """Return the root element, without namespaces. Of each curve, only the last amplification point is kept."""
    try:
        with _open_document(path) as file:
            for _, element in ElementTree.iterparse(file):
                element.tag = element.tag.rpartition("}")[2]
                if element.tag == "data":
                    last_point = element.findall("adp")[-1:]
                    element[:] = [child for child in element if child.tag not in ("adp", "mdp")] + last_point
    # zipfile raises a RuntimeError for an encrypted member, and expat a LookupError for an unknown encoding.
    except (ElementTree.ParseError, zipfile.BadZipFile, zlib.error, RuntimeError, LookupError) as error:
        raise ValueError(
            f"This is not a readable RDML file ({error}). It may be truncated. Export it again."
        ) from error
    if element.tag != "rdml":
        raise ValueError(
            f"The XML root element is <{element.tag}>, not <rdml>. Export the run as RDML or as a table."
        )
    return element
