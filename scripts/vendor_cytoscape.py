"""Copy the official build of Cytoscape.js, which `io.write_report` embeds, from its npm package.

python scripts/vendor_cytoscape.py [VERSION]

It needs npm, which verifies the package's checksum. The default is the latest release.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

OUTPUT_DIRECTORY = Path(__file__).parents[1] / "src" / "scgrn" / "io" / "_report" / "assets" / "vendor"
# From each member of the package to its name in `OUTPUT_DIRECTORY`.
MEMBERS = {"package/dist/cytoscape.min.js": "cytoscape.min.js", "package/LICENSE": "cytoscape.LICENSE"}


def vendor_cytoscape(version: str) -> None:
    """Write the `MEMBERS` unchanged, and `cytoscape.json` with their version and digests."""
    with tempfile.TemporaryDirectory() as directory:
        command = [shutil.which("npm") or "npm", "pack", "--silent", f"cytoscape@{version}"]
        subprocess.run(command, cwd=directory, check=True, stdout=subprocess.DEVNULL)
        with tarfile.open(next(Path(directory).glob("*.tgz"))) as archive:
            archive.extractall(directory, filter="data")
        package = json.loads(Path(directory, "package", "package.json").read_bytes())
        contents = {name: Path(directory, member).read_bytes() for member, name in MEMBERS.items()}
    for name, content in contents.items():
        (OUTPUT_DIRECTORY / name).write_bytes(content)
    manifest = {field: package[field] for field in ("name", "version", "license")}
    manifest["sha256"] = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    (OUTPUT_DIRECTORY / "cytoscape.json").write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("version", nargs="?", default="latest")
    vendor_cytoscape(parser.parse_args().version)
