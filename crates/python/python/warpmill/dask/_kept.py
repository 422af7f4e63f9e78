"""The text that a job's surveys have decoded, which stays on the worker that did so."""

from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

from .. import _native
from .._request import Resources


class KeptText:
    """Each process has one for a job, until that ends or no task or result there refers to it."""

    def __init__(self, resources: Resources, job: str | None = None) -> None:
        self.job = job or uuid4().hex
        self.resources = resources
        self.native = _native.KeptText(resources)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only its name travels."""
        return _in_this_process, (self.resources, self.job)


_BY_JOB: WeakValueDictionary[str, KeptText] = WeakValueDictionary()


def _in_this_process(resources: Resources, job: str) -> KeptText:
    return _BY_JOB.setdefault(job, KeptText(resources, job))


def forget(job: str) -> None:
    """Frees a job's text in this process. The traceback of a failed task may still refer to it."""
    if kept := _BY_JOB.get(job):
        kept.native = _native.KeptText(kept.resources)
