"""What all jobs on a cluster do with their tasks.

Every task can be run again to the same effect, so Dask makes up for a lost worker by itself.
"""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from functools import partial
from typing import Any
from uuid import uuid4

import dask.config
from distributed import Client, Future, wait

from .._request import Resources, resources

_FAN_IN = 4


def _with_fixed(
    step: Callable[..., Any], plain: dict[int, Any], shared: dict[int, Any], *given: Any
) -> Any:
    fixed = plain | shared
    return step(*(fixed[place] for place in sorted(fixed)), *given)


def submit(
    client: Client,
    step: Callable[..., Any],
    fixed: tuple[Any, ...],
    *given: Any,
    best_on: str | None = None,
) -> "Future[Any]":
    """Starts a step. Dask looks for futures in what is `given`, but not within the `fixed`."""
    shared = {place: own for place, own in enumerate(fixed) if isinstance(own, Future)}
    plain = {place: own for place, own in enumerate(fixed) if place not in shared}
    key = f"{step.__name__.strip('_')}-{uuid4().hex}"
    task = partial(_with_fixed, step, plain)
    return client.submit(
        task, shared, *given, key=key, workers=best_on, allow_other_workers=best_on is not None
    )


def each(
    client: Client, step: Callable[..., Any], fixed: tuple[Any, ...], items: Iterable[Any]
) -> list["Future[Any]"]:
    """Starts a step for each item, which is its last argument."""
    return [submit(client, step, (*fixed, item)) for item in items]


def each_with_data(
    client: Client, step: Callable[..., Any], arguments: list[tuple[Any, ...]], data: Any
) -> list[Any]:
    """The results of a step on each of `arguments`, followed by `data`, which only this process has.

    Dask cannot make such data again, so it cancels the tasks if the last holder is lost. A copy on
    each worker would not do, since Dask drops the copies that no running task needs.
    """
    results: dict[int, Any] = {}
    losses_left = dask.config.get("distributed.scheduler.allowed-failures")
    while True:
        try:
            [held] = client.scatter([data], hash=False)  # type: ignore[no-untyped-call]
            undone = [at for at in range(len(arguments)) if at not in results]
            tasks = {at: submit(client, step, arguments[at], held) for at in undone}
            for at, task in tasks.items():
                results[at] = task.result()
            return [results[at] for at in range(len(arguments))]
        # An OSError says that the worker was lost while the data was on its way.
        except (CancelledError, OSError):
            # The job itself may be what kills the workers, so it is not tried for ever.
            if losses_left == 0:
                raise
            losses_left -= 1


def in_tree(
    client: Client, merge: Callable[..., Any], fixed: tuple[Any, ...], parts: list["Future[Any]"]
) -> "Future[Any]":
    """Merges a few neighbours at a time, until one is left."""
    while len(parts) > 1:
        starts = range(0, len(parts), _FAN_IN)
        parts = [submit(client, merge, fixed, parts[at : at + _FAN_IN]) for at in starts]
    return parts[0]


def first_fault(futures: list["Future[Any]"]) -> None:
    """Waits for tasks in order, and raises the fault of the first that has one."""
    for future in futures:
        wait(future)  # type: ignore[no-untyped-call]
        if future.status == "error":
            future.result()


async def _call(
    step: Callable[[list[Any]], Any], shares: dict[str, list[Any]], dask_worker: Any
) -> Any:
    keys = [key for key in shares[dask_worker.address] if key in dask_worker.data]
    return keys, await asyncio.to_thread(step, [dask_worker.data[key] for key in keys])


def where_they_lie(
    client: Client, step: Callable[[list[Any]], Any], held: list["Future[Any]"]
) -> list[Any]:
    """Has each worker take a step on the results that it holds, so that each is in just one.

    Tasks would not do, since Dask moves a task and its data to whichever worker is idle.
    """
    outcomes = []
    while held:
        first_fault(held)
        shares: dict[str, list[Any]] = {}
        for key, holders in client.who_has(held).items():  # type: ignore[no-untyped-call]
            for worker in holders[:1]:
                shares.setdefault(worker, []).append(key)
        for reply in client.run(
            _call, step, shares, workers=list(shares), on_error="return"
        ).values():
            if isinstance(reply, OSError):
                continue  # The worker is lost, and Dask makes its results again.
            if isinstance(reply, BaseException):
                raise reply
            done = set(reply[0])
            held = [future for future in held if future.key not in done]
            outcomes.append(reply[1])
    return outcomes


def here(asked: Resources) -> Resources:
    """The resources on this worker, whose own WARPMILL_DEVICE says what "auto" is."""
    return asked._replace(device=resources(asked.device, {}).device)
