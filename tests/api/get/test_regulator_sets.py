"""`get.regulator_sets`, on stored weights that the tests choose."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from scgrn import get
from scgrn._anndata.results.parameter_columns import PARAMETER_COLUMNS
from scgrn._anndata.results.tables import make_long_table
from tests.helpers.workflow import read_fixture


@pytest.fixture(scope="module")
def store_weights():
    """Return a function that gives each target the models `{"a+ b-": weight}`, which are ANDs of these inputs."""
    adata = read_fixture(1)

    def replace_models(**weights_by_target):
        adata.uns["logic_models"].pop("pairs", None)
        rows = [
            (target, f"and({inputs.replace(' ', ',')})" if " " in inputs else inputs, weight)
            for target, weights in weights_by_target.items()
            for inputs, weight in weights.items()
        ]
        table = make_long_table(rows, ["target", "model", "weight"])
        adata.uns["logic_models"]["models"] = table.assign(
            effective_model=table["model"],
            log_likelihood=0,
            n_params=0,
            log_laplace=0,
            log_prior=0,
            **dict.fromkeys(PARAMETER_COLUMNS, np.nan),
        )
        return adata

    return replace_models


def list_sets(table):
    members = table["regulator"] + table["sign"].map({1: "+", -1: "-"}).astype(str)
    return [set(group) for _, group in members.groupby(table["set_id"])]


@pytest.mark.parametrize(
    ("weights", "expected"),
    [
        ({"a+ d-": 0.6, "b- d-": 0.4}, ["d-", "a+ b-"]),
        ({"a+": 0.95, "b-": 0.05}, ["a+"]),
        ({"a+": 0.6, "a-": 0.4}, ["a+ a-"]),
        # After d, the input that adds the most weight is a, which belongs to the other position.
        ({"a+ d-": 0.5, "b- d-": 0.42, "a+ e-": 0.05, "a+ f-": 0.03}, ["a+ b-", "d- e-"]),
        ({"a+ d-": 0.5, "b- d-": 0.42, "a+": 0.08}, ["a+ b-"]),
        ({"a+ b+": 0.8, "a+": 0.1, "b+": 0.1}, ["a+ b+"]),
        ({"a+": 0.94, "none": 0.03, "external": 0.03}, []),
        ({"none": 1.0}, []),
    ],
)
def test_each_supported_position_has_one_set(store_weights, weights, expected):
    assert list_sets(get.regulator_sets(store_weights(y=weights))) == [set(text.split()) for text in expected]


def test_table_has_each_members_score(store_weights):
    adata = store_weights(z={"a+ d-": 0.3, "b- d-": 0.7}, x={"external": 1.0}, y={"c+": 1.0})
    rows = [("z", 0, "d", -1, 1.0), ("z", 1, "b", -1, 0.7), ("z", 1, "a", 1, 0.3), ("y", 0, "c", 1, 1.0)]
    expected = pd.DataFrame(rows, columns=["target", "set_id", "regulator", "sign", "score"])
    pd.testing.assert_frame_equal(get.regulator_sets(adata), expected)
    pd.testing.assert_frame_equal(get.regulator_sets(adata, "z"), expected[:3])
    pd.testing.assert_frame_equal(get.regulator_sets(adata, "x"), expected[:0])
    with pytest.raises(KeyError, match="not a fitted target"):
        get.regulator_sets(adata, "w")


def sum_weights(weights, any_of, none_of=frozenset()):
    models = ((set(inputs.split()), weight) for inputs, weight in weights.items())
    return sum(weight for inputs, weight in models if inputs & any_of and not inputs & none_of)


def find_best_set_by_enumeration(weights, inputs):
    subsets = [set(subset) for size in range(len(inputs)) for subset in combinations(inputs, size + 1)]
    covers = [subset for subset in subsets if sum_weights(weights, subset) >= 0.95]
    exclusive_covers = [
        cover
        for cover in covers
        if all(
            2 * sum_weights(weights, {name}, cover - {name}) > sum_weights(weights, {name}) for name in cover
        )
    ]
    return min(
        exclusive_covers or covers, key=lambda cover: (len(cover), -sum_weights(weights, cover)), default=None
    )


@pytest.mark.parametrize("seed", range(40))
def test_sets_equal_those_of_exhaustive_enumeration(store_weights, seed):
    rng, inputs = np.random.default_rng(seed), ["a+", "a-", "b+", "c-", "d+", "e-", "f+", "g-"]
    models = {
        " ".join(sorted(rng.choice(inputs, size, replace=False))) for size in rng.choice([1, 2, 2, 3, 3], 14)
    }
    models = sorted(model for model in models if "a+ a-" not in model)
    weights = dict(zip(models, rng.dirichlet(np.full(len(models), 0.3)), strict=True))
    sets = list_sets(get.regulator_sets(store_weights(y=weights)))
    assert sets
    for members in sets:
        expected = find_best_set_by_enumeration(weights, inputs)
        assert members <= set(inputs) and len(members) == len(expected)
        assert sum_weights(weights, members) == pytest.approx(sum_weights(weights, expected))
        inputs = [name for name in inputs if name[0] not in {member[0] for member in members}]
    assert find_best_set_by_enumeration(weights, inputs) is None


def test_many_alternatives_in_two_positions_are_not_mixed(store_weights):
    first, second = np.random.default_rng(0).dirichlet(np.ones(15), 2)
    weights = {
        f"a{row}+ b{column}-": weight for (row, column), weight in np.ndenumerate(np.outer(first, second))
    }
    expected = []
    for template, probabilities in (("a{}+", first), ("b{}-", second)):
        order = np.argsort(-probabilities)
        expected.append(
            set(map(template.format, order[: np.searchsorted(probabilities[order].cumsum(), 0.95) + 1]))
        )
    assert sorted(list_sets(get.regulator_sets(store_weights(y=weights))), key=min) == expected


def store_coregulators(adata, probabilities):
    """Give the model `external` of `y` the co-regulators `{name: (activation, inhibition)}`."""
    columns = ["regulator", "activation_given_external", "inhibition_given_external"]
    pairs = make_long_table([(name, *values) for name, values in probabilities.items()], columns)
    adata.uns["logic_models"]["pairs"] = pairs.assign(
        target="y", activation_given_none=0.0, inhibition_given_none=0.0
    )
    return adata


@pytest.mark.parametrize(
    ("weights", "coregulators", "expected"),
    [
        ({"external": 1.0}, {"a": (0.99, 0), "b": (0, 0.96), "c": (0.5, 0)}, ["a+", "b-"]),
        # The signs of one regulator exclude each other: 0.9 + 0.08, and not 1 - 0.1 * 0.92.
        ({"external": 1.0}, {"a": (0.9, 0.08)}, ["a+ a-"]),
        # Two regulators are independent: 1 - 0.2 * 0.2, and 1 - 0.4 * 0.4.
        ({"external": 1.0}, {"a": (0.8, 0), "b": (0.8, 0)}, ["a+ b+"]),
        ({"external": 1.0}, {"a": (0.6, 0), "b": (0.6, 0)}, []),
        ({"external": 0.4, "a+": 0.6}, {"a": (0.9, 0)}, ["a+"]),
        ({"external": 0.4, "a+": 0.6}, {"a": (0.8, 0)}, []),
    ],
)
def test_coregulators_count_toward_sets(store_weights, weights, coregulators, expected):
    table = get.regulator_sets(store_coregulators(store_weights(y=weights), coregulators))
    assert list_sets(table) == [set(text.split()) for text in expected]
