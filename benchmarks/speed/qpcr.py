"""`io.read_qpcr` against `pandas.read_csv`, which is given the layout and does no validation."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

import scgrn
from benchmarks.common.harness import DATA_DIRECTORY, measure_cpu_seconds

type PeerReader = Callable[[Path], pd.DataFrame]


def read_wide_table(path: Path, sep: str = ",", decimal: str = ".") -> pd.DataFrame:
    return pd.read_csv(path, index_col=0, sep=sep, decimal=decimal, na_values=["Undetermined", "999"])


def read_long_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, na_values="Undetermined").pivot(index="cell", columns="gene", values="Ct")


def read_biomark_table(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, skiprows=11, na_values={"Value": "999"}, index_col=False)
    table["Value"] = table["Value"].where(table["Call"] == "Pass")
    return table.assign(inlet=table["ID"].str[:3]).pivot(index="inlet", columns="Name.1", values="Value")


def simulate_ct_table(cell_count: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    ct = pd.DataFrame(rng.normal(20, 3, (cell_count, 96)).round(6)).add_prefix("Gene").add_prefix("c", axis=0)
    return ct.mask(rng.random(ct.shape) < 0.4).rename_axis(index="cell", columns="gene")


def iterate_cases(directory: Path) -> Iterator[tuple[str, Path, PeerReader]]:
    path = directory / "ct.csv"
    for cell_count in (96, 4_000, 50_000):
        simulate_ct_table(cell_count).to_csv(path, na_rep="Undetermined")
        yield f"Wide, {cell_count:,} x 96", path, read_wide_table
    simulate_ct_table(4_000).to_csv(path, na_rep="999", sep=";", decimal=",")
    yield "Wide with decimal commas, 4,000 x 96", path, partial(read_wide_table, sep=";", decimal=",")
    simulate_ct_table(4_000).melt(ignore_index=False, value_name="Ct").to_csv(path, na_rep="Undetermined")
    yield "Long, 4,000 x 96", path, read_long_table
    if DATA_DIRECTORY.is_dir():
        yield (
            "Biomark table, 96 x 96",
            DATA_DIRECTORY / "biomark" / "table_96x96_evagreen_plate1.csv",
            read_biomark_table,
        )
        yield "Moignard 2015, 3,934 x 46", DATA_DIRECTORY / "moignard2015" / "ct_raw.csv", read_wide_table
    else:
        print(f"Skipped the real files: {DATA_DIRECTORY} is absent (set SCGRN_DATA).")


def read_with_peer(peer: PeerReader, path: Path) -> AnnData:
    return AnnData(peer(path))


def main() -> None:
    logging.getLogger("scgrn").setLevel(logging.ERROR)
    print("| File | MB | scgrn (ms) | pandas (ms) | scgrn / pandas |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for name, path, peer in iterate_cases(Path(directory)):
            read_with_scgrn, read_with_pandas = (
                partial(scgrn.io.read_qpcr, path, controls="keep"),
                partial(read_with_peer, peer, path),
            )
            np.testing.assert_allclose(
                np.sort(read_with_scgrn().X, axis=None), np.sort(read_with_pandas().X, axis=None)
            )
            megabytes = path.stat().st_size / 1e6
            scgrn_seconds, pandas_seconds = (
                measure_cpu_seconds(read, 2 if megabytes > 10 else 5)
                for read in (read_with_scgrn, read_with_pandas)
            )
            print(
                f"| {name} | {megabytes:.1f} | {scgrn_seconds * 1e3:.0f} | {pandas_seconds * 1e3:.0f} | "
                f"{scgrn_seconds / pandas_seconds:.1f} |"
            )


if __name__ == "__main__":
    main()
