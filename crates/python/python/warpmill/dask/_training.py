"""Grows a forest on many workers. A tree depends only on its number, the seed and the rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from distributed import Client

from .. import _native
from .._errors import Told
from .._forest.examples import Examples
from .._forest.examples import grow as grow_here
from .._request import Resources
from ._tasks import each_with_data, here

if TYPE_CHECKING:
    from .._forest.fitting import Grower


def _grow_trees(
    parameters: dict[str, Any], trees: range, resources: Resources, examples: Examples
) -> tuple[bytes, Told]:
    model, told = grow_here(examples, parameters, trees, here(resources))
    return model.write(resources), told


def grower(client: Client, device: str) -> Grower:
    def grow(
        examples: Examples, parameters: dict[str, Any], trees: range, resources: Resources
    ) -> tuple[_native.Model, Told]:
        count = max(min(sum(client.nthreads().values()), len(trees)), 1)  # type: ignore[no-untyped-call]
        shares = (
            trees[len(trees) * at // count : len(trees) * (at + 1) // count] for at in range(count)
        )
        asked = resources._replace(device=device)
        arguments = [(parameters, share, asked) for share in shares]
        files, told = zip(*each_with_data(client, _grow_trees, arguments, examples), strict=True)
        notices = dict.fromkeys(notice for own, _ in told for notice in own)
        account = [line for _, own in told for line in own]
        return _native.Model.read("a worker's trees", list(files), resources), (
            list(notices),
            account,
        )

    return grow
