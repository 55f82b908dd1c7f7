"""The public functions of scgrn, and the examples in docstrings."""

import doctest

import matplotlib.pyplot as plt

import scgrn

PUBLIC_FUNCTIONS = {
    f"{package}.{name}": getattr(getattr(scgrn, package), name)
    for package in scgrn.__all__
    for name in getattr(scgrn, package).__all__
}


def parse_examples(docstring):
    """Return the source and the expected output of each example."""
    return [(example.source, example.want) for example in doctest.DocTestParser().get_examples(docstring)]


def assert_doctest_passes(docstring, name):
    test = doctest.DocTestParser().get_doctest(docstring, {}, name, None, 0)
    report = []
    try:
        result = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    finally:
        plt.close("all")
    assert not result.failed, "".join(report)
