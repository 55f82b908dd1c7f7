"""Ctrl-C during `tl.sample_posterior` and `tl.model_evidence`."""

import threading
from queue import SimpleQueue

import pytest

import scgrn
from scgrn._inference.mcmc import metropolis
from scgrn._inference.mcmc.metropolis import raise_if_cancelled
from scgrn._inference.mcmc.priors import ModelPrior
from scgrn._utils.tasks import _THIS_THREAD
from tests.helpers.fitted_systems import FFL, get_noisy_ffl_fit
from tests.helpers.small_fits import assert_raises_unchanged


@pytest.fixture(scope="module")
def fitted_adata():
    return get_noisy_ffl_fit()


@pytest.mark.parametrize("run_step", [scgrn.tl.sample_posterior, scgrn.tl.model_evidence])
def test_interrupt_cancels_running_models_at_next_step(fitted_adata, monkeypatch, run_step):
    adata, thread_ids = fitted_adata.copy(), []
    workers_and_caller_barrier = threading.Barrier(3, timeout=600)

    def block_until_cancelled():
        raise_if_cancelled()
        thread_ids.append(threading.get_ident())
        assert len(thread_ids) <= 2
        workers_and_caller_barrier.wait()
        assert _THIS_THREAD.cancel_event.wait(600)

    class InterruptedQueue(SimpleQueue):
        """The caller waits for results in this queue."""

        def get(self):
            workers_and_caller_barrier.wait()
            raise KeyboardInterrupt

    monkeypatch.setattr(metropolis, "raise_if_cancelled", block_until_cancelled)
    monkeypatch.setattr("scgrn._utils.tasks.SimpleQueue", InterruptedQueue)
    with assert_raises_unchanged(adata, KeyboardInterrupt):
        run_step(adata, models=FFL, n_jobs=2)
    assert len(thread_ids) == len(set(thread_ids)) == 2


def test_interrupt_within_step_prints_nothing(fitted_adata, monkeypatch, capsys):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(
        metropolis,
        "raise_if_cancelled",
        lambda: monkeypatch.setattr(ModelPrior, "to_thetas", raise_interrupt),
    )
    with assert_raises_unchanged(fitted_adata, KeyboardInterrupt):
        scgrn.tl.sample_posterior(fitted_adata, models=FFL, n_jobs=1)
    assert capsys.readouterr().out == ""
