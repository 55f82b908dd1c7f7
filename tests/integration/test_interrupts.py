"""Ctrl-C inside the kernels of a fit."""

from tests.helpers.interrupts import send_sigint_on_call
from tests.helpers.small_fits import assert_raises_unchanged, fit_models, simulate_ffl


def test_sigint_in_a_single_threaded_fit_raises_keyboard_interrupt_and_stores_nothing():
    fit_models(simulate_ffl(), n_jobs=1)  # compiles the kernels, so that the signal arrives during boxing
    adata = simulate_ffl()
    with assert_raises_unchanged(adata, KeyboardInterrupt), send_sigint_on_call("_numba_unpickle"):
        fit_models(adata, n_jobs=1)
