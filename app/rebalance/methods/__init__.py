"""One small file for each method, in its family's folder. A file that defines `METHOD` is registered by being there."""

from importlib import import_module
from pkgutil import iter_modules

from rebalance.methods.method import FAMILIES
from rebalance.methods.registry import METHODS

__all__ = ["METHODS"]

for _package in (import_module(f"{__name__}.{family}") for family in FAMILIES):
    _modules = (import_module(f"{_package.__name__}.{module.name}") for module in iter_modules(_package.__path__))
    METHODS.update({module.METHOD.name: module.METHOD for module in _modules if hasattr(module, "METHOD")})
