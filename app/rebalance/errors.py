"""The one exception tree. Every error has a stable code and a detail that names the fix."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any


class RebalanceError(Exception):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return self.detail


class InvalidInputError(RebalanceError):
    """The table or a field cannot be used as it is."""


class UnsupportedFormatError(RebalanceError):
    """The file is of a kind that is not read."""


class TooLargeError(RebalanceError):
    """The request is past a stated limit."""


def shown(text: object, limit: int = 60) -> str:
    """A user's text, quoted and cut short for a message."""
    text = str(text)
    return repr(text if len(text) <= limit else text[:limit] + "…")


def listed(names: Iterable[object], limit: int = 12) -> str:
    every = list(names)
    rest = f" and {len(every) - limit:,} more" if len(every) > limit else ""
    return ", ".join(shown(name) for name in every[:limit]) + rest


def unknown_method(name: str, known: Collection[str]) -> InvalidInputError:
    hint = suggestion(name, known) or f" The methods are {listed(known, len(known))}."
    return InvalidInputError("unknown_method", f"There is no method {shown(name)}.{hint}")


def import_extra(module: str, extra: str, needed_by: str, otherwise: str = "") -> Any:
    """A module that only one of the package's extras installs."""
    try:
        return import_module(module)
    except ImportError:
        detail = f"{needed_by} needs the extra '{extra}' where it runs: pip install 'rebalance-service[{extra}]'."
        raise InvalidInputError("missing_extra", f"{detail} {otherwise}".rstrip()) from None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing."""
    by_folded = {other.casefold(): other for other in known}
    nearest = get_close_matches(name.casefold()[:200], by_folded, n=1)
    return f" Did you mean {shown(by_folded[nearest[0]])}?" if nearest else ""
