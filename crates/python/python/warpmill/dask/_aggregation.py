"""Group-by and quantiles. Each portion gives a state, and the states merge into the answer."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from distributed import Future

from .. import _native
from .._errors import tell
from .._request import Grouping, Quantiles
from .._table import Table
from ._portions import Divided, Portion, Setting
from ._ranks import Held, pick
from ._tasks import first_fault, here, in_tree, submit, where_they_lie

Query = Grouping | Quantiles | bytes
Given: TypeAlias = "Query | Future[Any]"
"""A query as the tasks are given it."""


def _read(setting: Setting, query: Query, portion: Portion) -> bytes | Held:
    state, values = _native.gather(
        query, (portion, []), setting.surveys, setting.files, here(setting.resources)
    )
    return state if values is None else Held(state, values)


def _states(held: list[Held]) -> list[bytes]:
    return [one.state for one in held]


def _merge(setting: Setting, query: Query, states: list[bytes]) -> bytes:
    return _native.gather(query, (None, states), setting.surveys, setting.files, setting.on_cpu)[0]


def _finish(setting: Setting, query: Query, picked: Sequence[int], state: bytes) -> dict[str, Any]:
    ending = _native.finish(
        query, (state, list(picked)), setting.surveys, setting.files, setting.on_cpu
    )
    answer = ending["answer"]
    return {**ending, "answer": answer and (answer[0].to_bytes(), (answer[1][0], []))}


def _groups(divided: Divided, job: tuple[Setting, Given]) -> Any:
    states = divided.each(_read, job)
    ending = submit(
        divided.client, _finish, (*job, ()), in_tree(divided.client, _merge, job, states)
    )
    first_fault(states)
    del states
    return ending.result()


def _quantiles(divided: Divided, job: tuple[Setting, Given]) -> Any:
    client, held = divided.client, divided.each(_read, job)
    states = [state for some in where_they_lie(client, _states, held) for state in some]
    merged = submit(client, _merge, (*job, states))
    ending = submit(client, _finish, (*job, ()), merged).result()
    if not ending["ranks"]:
        return ending
    return submit(client, _finish, (*job, pick(client, held, *ending["ranks"])), merged).result()


def answer(divided: Divided, query: Given) -> _native.Table:
    """Does the job again for as long as it finds that it took a column for another type."""
    attempt = _quantiles if isinstance(query, Quantiles) else _groups
    types: list[tuple[str, str]] = []
    while not (ending := attempt(divided, (divided.planned(types), query)))["answer"]:
        for name, kind, notice in ending["types"]:
            types.append((name, kind))
            if notice:
                tell(([notice], []))
    rows, told = ending["answer"]
    tell(told)
    return _native.Table.from_bytes(rows)


def run(divided: Divided, query: Query) -> Table:
    with divided:
        return Table._of(answer(divided, query), ([], []))
