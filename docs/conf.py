"""Sphinx configuration. The build runs the tutorials, on local copies of their data: it downloads nothing."""

import os
import shutil
from importlib.metadata import version as get_installed_version
from pathlib import Path

DOCS_DIRECTORY = Path(__file__).resolve().parent
DATA_DIRECTORY = Path(os.environ.get("SCGRN_DATA", DOCS_DIRECTORY.parents[1] / "shared" / "data")).resolve()
CACHE_DIRECTORY = DOCS_DIRECTORY / "_build" / "datasets"
TUTORIAL_DATASETS = {
    "blood_qpcr.ipynb": "moignard2013",
    "pancreas.ipynb": "pancreas",
    "rna_seq.ipynb": "paul2015_subset",
}

project = "scgrn"
author = "The scgrn developers"
copyright = "2027, the scgrn developers"
release = get_installed_version("scgrn")

extensions = ["myst_nb", "sphinx.ext.autosummary", "sphinx.ext.napoleon", "sphinx_copybutton"]
exclude_patterns = ["_build", "**/.ipynb_checkpoints"]
default_role = "literal"
myst_enable_extensions = ["amsmath", "colon_fence", "deflist", "dollarmath"]
myst_heading_anchors = 3
autodoc_typehints = "none"
napoleon_google_docstring = False
napoleon_use_param = False
napoleon_custom_sections = [("Returns", "notes_style")]  # these list fields and columns, not types
copybutton_exclude = ".linenos, .gp, .go"

html_theme = "sphinx_book_theme"
html_title = "scgrn"

# Sphinx reads nothing outside its source directory.
shutil.rmtree(DOCS_DIRECTORY / "tutorials", ignore_errors=True)
shutil.copytree(DOCS_DIRECTORY.parent / "tutorials", DOCS_DIRECTORY / "tutorials")

nb_execution_mode = "force"
nb_execution_timeout = 600
nb_execution_raise_on_error = True
nb_execution_in_temp = True
nb_output_stderr = "warn"  # a warning in a tutorial fails the build
nb_execution_excludepatterns = []
for notebook, dataset in TUTORIAL_DATASETS.items():
    if not (DATA_DIRECTORY / dataset).is_dir():
        print(f"Not running {notebook}: {DATA_DIRECTORY / dataset} is absent (set SCGRN_DATA).")
        nb_execution_excludepatterns.append(notebook)

CACHE_DIRECTORY.mkdir(parents=True, exist_ok=True)
for path in DATA_DIRECTORY.glob("*/*.rda"):  # The files that `scgrn.datasets` would download.
    shutil.copyfile(path, CACHE_DIRECTORY / path.name)

# The notebooks' kernels inherit these.
os.environ["TQDM_DISABLE"] = "1"
os.environ["SCGRN_DATA"] = str(DATA_DIRECTORY)
os.environ["SCGRN_CACHE_DIR"] = str(CACHE_DIRECTORY)
os.environ["PYTHONSTARTUP"] = str(DOCS_DIRECTORY / "local_paul15.py")
