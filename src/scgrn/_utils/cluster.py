"""Submission of tasks to a dask cluster."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any


class _OpaqueValue:
    """Wraps a value so that dask does not traverse its lists and tuples for tasks and keys."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _return_argument(argument: _OpaqueValue) -> _OpaqueValue:
    return argument


def _run_on_worker(task: _OpaqueValue, payload: _OpaqueValue) -> Any:
    return payload.value(task.value)


def send_function(client: Any, function: Callable[[Any], Any]) -> Any:
    """Return a future of `function` with its bound data, of which each worker then keeps one copy."""
    with warnings.catch_warnings():
        # dask advises `scatter`, but scattered data is lost with its worker, while a task's result is recomputed.
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_return_argument, _OpaqueValue(function), pure=False)


def submit_tasks(client: Any, function_future: Any, tasks: Sequence[Any]) -> list[Any]:
    """Return a future for the result of the function that was sent, on each of `tasks`."""
    return list(
        client.map(_run_on_worker, list(map(_OpaqueValue, tasks)), payload=function_future, pure=False)
    )
