"""One small file for each method, in its family's folder. A file that defines `METHOD` is registered by being there."""

from importlib import import_module
from pkgutil import iter_modules

from rebalance.methods.method import FAMILIES, Method


def _family(name: str) -> list[Method]:
    package = import_module(f"{__name__}.{name}")
    modules = (import_module(f"{package.__name__}.{module.name}") for module in iter_modules(package.__path__))
    return [module.METHOD for module in modules if hasattr(module, "METHOD")]


METHODS: dict[str, Method] = {method.name: method for family in FAMILIES for method in _family(family)}
