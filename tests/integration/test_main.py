"""The command-line entry point `python -m scgrn`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import anndata
import matplotlib.pyplot as plt
import pytest

import scgrn
from scgrn.__main__ import main


def test_prints_and_saves_gates_without_overwriting_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("scgrn_demo").mkdir()
    existing_paths = [Path("scgrn_demo/toggle_switch.h5ad"), Path("scgrn_demo_2")]
    for path in existing_paths:
        path.write_text("original")

    main([])

    assert [path.read_text() for path in existing_paths] == ["original", "original"]
    stdout = capsys.readouterr().out
    rows = {fields[0]: fields[1:] for fields in map(str.split, stdout.splitlines()) if fields}
    saved = anndata.read_h5ad("scgrn_demo_3/toggle_switch.h5ad")
    for gene, true_gate in saved.uns["truth"]["models"].itertuples(index=False):
        best_model = scgrn.get.models(saved, gene).iloc[0]
        assert rows[gene] == [best_model["model"], f"{best_model['weight']:.2f}", true_gate]
    assert "scgrn_demo_3" in stdout
    assert plt.imread("scgrn_demo_3/toggle_switch.png").std() > 0.05


def test_invalid_output_directory_fails_before_inference(tmp_path, capsys):
    (tmp_path / "file").touch()
    with pytest.raises(SystemExit):
        main(["--output", str(tmp_path / "file" / "demo")])
    captured = capsys.readouterr()
    assert "cannot create" in captured.err
    assert not captured.out


def test_runs_with_read_only_install_and_home_directories(tmp_path):
    # Root ignores permissions, so a regular file blocks each path of a cache directory.
    install_directory, home_directory = tmp_path / "site" / "scgrn", tmp_path / "home"
    shutil.copytree(
        Path(scgrn.__file__).parent, install_directory, ignore=shutil.ignore_patterns("__pycache__")
    )
    for package in list(install_directory.rglob("__init__.py")):
        (package.parent / "__pycache__").touch()
    home_directory.touch()
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    environment |= {
        "PYTHONPATH": str(install_directory.parent),
        "HOME": str(home_directory),
        "XDG_CACHE_HOME": str(home_directory),
    }
    code = "import scgrn.__main__ as cli; print(cli.__file__); cli.main([])"

    process = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True
    )

    assert process.returncode == 0, process.stderr
    assert process.stdout.startswith(str(install_directory))
    assert (tmp_path / "scgrn_demo" / "toggle_switch.h5ad").is_file()
    assert not list(tmp_path.rglob("*.nbi"))
