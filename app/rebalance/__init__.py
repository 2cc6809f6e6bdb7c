"""Rebalance class-imbalanced tables.

The names below are imported when first used, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rebalance.calls.calls import Result as Result
    from rebalance.client import Client as Client
    from rebalance.client import Job as Job
    from rebalance.client import ServerError as ServerError
    from rebalance.client import UnreachableError as UnreachableError
    from rebalance.errors import InvalidInputError as InvalidInputError
    from rebalance.errors import RebalanceError as RebalanceError
    from rebalance.errors import TooLargeError as TooLargeError
    from rebalance.errors import UnsupportedFormatError as UnsupportedFormatError
    from rebalance.library.classifier import BagClassifier as BagClassifier
    from rebalance.library.local import calibrate as calibrate
    from rebalance.library.local import compare as compare
    from rebalance.library.local import diagnose as diagnose
    from rebalance.library.local import resample as resample
    from rebalance.library.local import threshold as threshold
    from rebalance.library.sampler import Sampler as Sampler
    from rebalance.models.diagnostics import Diagnostics as Diagnostics

__version__ = "0.2.0"

_NAMES_BY_MODULE = {
    "client": ["Client", "Job", "ServerError", "UnreachableError"],
    "errors": ["InvalidInputError", "RebalanceError", "TooLargeError", "UnsupportedFormatError"],
    "library.local": ["calibrate", "compare", "diagnose", "resample", "threshold"],
    "calls.calls": ["Result"],
    "library.classifier": ["BagClassifier"],
    "library.sampler": ["Sampler"],
    "models.diagnostics": ["Diagnostics"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *_MODULE_OF])
