"""Knows the objects of other libraries. It loads none of them, not even NumPy."""

import sys
from typing import Any


def is_a(x: Any, module: str, *names: str) -> bool:
    """Whether `x` is of one of these classes, without importing their module."""
    return isinstance(x, tuple(getattr(sys.modules.get(module), name, ()) for name in names))
