"""The warnings that a job gives its caller, each once and in order."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rebalance.core.runtime.context import Warnings, context, entered


def warn(code: str, message: str, *, first: bool = False) -> None:
    found, warning = context().warnings, {"code": code, "message": message}
    if warning not in found:
        found.insert(0 if first else len(found), warning)


def warnings_so_far() -> Warnings:
    return list(context().warnings)


@contextmanager
def collecting_warnings() -> Iterator[Warnings]:
    """Gather the warnings given inside, and keep them from any outer collector."""
    with entered(replace(context(), warnings=[])) as inner:
        yield inner.warnings
