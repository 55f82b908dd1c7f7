"""Results survive saving: between any two steps, and from one version to the next."""

import anndata
import pandas as pd
import pytest

import scgrn
from scgrn._anndata.results.migrations import FORMAT_VERSION
from tests.helpers.small_fits import save_and_reload
from tests.helpers.workflow import (
    STEPS,
    make_snapshot,
    read_all_tables,
    read_fixture,
    read_recorded_tables,
    run_all_steps,
    to_json_table,
    write_fixture,
)

# By format version and table: the columns that CHANGELOG.md lists as changed. `test_migrations.py` covers them.
CHANGED_COLUMNS = {(1, "bayes_factors"): ["trust"], (1, "parameters gY"): ["lower", "upper"]}
# These hold solutions of the ODE in single precision, whose rounding depends on the processor.
SOLVED_TABLES = ("fit", "fit_quality")


@pytest.fixture(scope="module")
def in_memory():
    return run_all_steps()


def test_the_workflow_covers_every_step():
    # `compare_conditions` needs a column that the fixtures lack; test_compare_conditions.py saves and reloads it.
    assert {*STEPS, "compare_conditions", "infer_grn"} == set(scgrn.tl.__all__)


@pytest.mark.parametrize("kind", ["h5ad", "zarr"])
def test_saving_after_every_step_changes_nothing(in_memory, kind, tmp_path):
    adata = make_snapshot()
    for step in STEPS.values():
        step(adata)
        adata = save_and_reload(adata, tmp_path if kind == "h5ad" else None, kind)
    expected = read_all_tables(in_memory)
    for name, table in read_all_tables(adata).items():
        assert len(table) or name == "regulator_sets", name  # 60 cells need not exclude `external`
        pd.testing.assert_frame_equal(table, expected[name], check_exact=True, obj=name)


def test_no_step_changes_x(in_memory):
    assert (in_memory.X == make_snapshot().X).all()


@pytest.mark.parametrize("name", [name for name in STEPS if name not in ("diffmap", "genie3")])
def test_an_outdated_input_error_names_the_call_to_rerun(in_memory, name):
    with pytest.raises(ValueError, match=r"outdated.*Run `scgrn\.tl\.\w+` again"):
        STEPS[name](in_memory[1:].copy())


@pytest.mark.parametrize("name", [name for name in STEPS if name not in ("diffmap", "genie3")])
def test_a_missing_input_error_names_the_call_to_run(name):
    with pytest.raises(KeyError, match=r"Run `scgrn\.tl\.\w+`"):
        STEPS[name](make_snapshot())


@pytest.mark.parametrize("name", STEPS)
def test_no_step_overwrites_the_result_of_another(in_memory, name):
    other_key = "wanderlust" if name == "genie3" else "genie3"
    with pytest.raises(ValueError, match=f"would overwrite the result of `scgrn.tl.{other_key}`"):
        STEPS[name](in_memory.copy(), key_added=other_key)


@pytest.mark.parametrize("name", STEPS)
def test_a_view_of_a_backed_file_is_rejected_before_computing(name, tmp_path):
    make_snapshot().write_h5ad(tmp_path / "cells.h5ad")
    backed = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    with pytest.raises(ValueError, match=r"cannot hold results\. Give `copy=True`"):
        STEPS[name](backed[:50])
    backed.file.close()


@pytest.fixture(scope="module", params=range(1, FORMAT_VERSION + 1), ids="format_{}".format)
def version(request):
    return request.param


@pytest.fixture(scope="module")
def saved(version):
    return read_fixture(version)


def list_result_params(adata):
    return [entry["params"] for entry in adata.uns.values() if isinstance(entry, dict)]


def test_a_saved_file_gives_the_tables_recorded_with_it(saved, version):
    assert {params["format_version"] for params in list_result_params(saved)} == {version}
    tables = read_all_tables(saved)
    for name, recorded in read_recorded_tables(version).items():
        recorded = recorded.drop(columns=CHANGED_COLUMNS.get((version, name), []))
        table = pd.DataFrame(**to_json_table(tables[name]))[recorded.columns]
        pd.testing.assert_frame_equal(table, recorded, rtol=1e-4 if name in SOLVED_TABLES else 1e-6, obj=name)


def test_regulators_are_scored_on_a_saved_file(saved):
    assert scgrn.tl.score_regulators(saved, copy=True).obsm["regulator_activity"]["gX"].std() > 0


@pytest.mark.parametrize("name", [name for name in STEPS if name != "score_regulators"])  # it has no `rng`
def test_every_step_runs_on_a_saved_file(saved, name, tmp_path):
    result = save_and_reload(STEPS[name](saved, copy=True, rng=1), tmp_path)
    assert any(
        1 in (params.get("rng"), params.get("refinement_rng")) for params in list_result_params(result)
    )


@pytest.mark.parametrize("suffix", [".h5ad.gz", ".json"])
def test_an_existing_fixture_is_not_overwritten(suffix, tmp_path):
    existing = tmp_path / f"format_{FORMAT_VERSION}{suffix}"
    existing.write_text("released")
    with pytest.raises(FileExistsError, match="FORMAT_VERSION"):
        write_fixture(tmp_path)
    assert {path: path.read_text() for path in tmp_path.iterdir()} == {existing: "released"}


def describe_fields(adata):
    """The keys of every attribute, the fields of each result and the columns of its tables."""
    layout = {
        attribute: set(getattr(adata, attribute)) for attribute in ("obs", "obsm", "obsp", "varp", "uns")
    }
    for key, entry in adata.uns.items():
        for name, field in entry.items() if isinstance(entry, dict) else ():
            is_table = isinstance(field, pd.DataFrame)
            layout[key, name] = list(field) if is_table else set(field) if isinstance(field, dict) else None
    return layout


def test_new_results_have_the_fields_and_columns_of_the_current_format(in_memory):
    assert describe_fields(in_memory) == describe_fields(read_fixture(FORMAT_VERSION))


def test_a_newer_format_is_rejected(in_memory):
    adata = in_memory.copy()
    adata.uns["logic_models"]["params"]["format_version"] = 99
    with pytest.raises(ValueError, match="Upgrade scgrn"):
        scgrn.get.models(adata)


def test_tables_are_still_read_from_a_subset(in_memory):
    expected = read_all_tables(in_memory)
    for name, table in read_all_tables(in_memory[:30].copy()).items():
        pd.testing.assert_frame_equal(table, expected[name], obj=name)
