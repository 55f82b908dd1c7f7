"""Running the code blocks of documentation pages."""

import ast

import numpy as np
import pandas as pd

import scgrn


def write_ct_tables():
    """Two plates of a feed-forward loop and two housekeepers. The earliest cell is `P1 A2`."""
    source = scgrn.datasets.ffl()
    ct = 28 - np.log2(np.maximum(source.to_df(), 1))
    ct[["Actb", "Ubc"]] = np.random.default_rng(0).normal(12, 0.05, (len(ct), 2))
    ct = ct.rename(index={source.uns["truth"]["root"]: "P1 A2"}).rename_axis("cell")
    ct.iloc[::2].to_csv("chip1.csv")
    ct.iloc[1::2].to_csv("chip2.csv")
    return {}


def assert_block_runs(source, namespace, filename):
    """Run `source` one statement at a time. A table that an expression statement shows must not be empty."""
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Expr):
            value = eval(compile(ast.Expression(statement.value), filename, "eval"), namespace)
            if (code := ast.unparse(statement)).startswith("scgrn.get.") or isinstance(
                value, pd.DataFrame | pd.Series
            ):
                assert not value.empty, code
        else:
            exec(compile(ast.Module([statement], []), filename, "exec"), namespace)
