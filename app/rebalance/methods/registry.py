"""Every method by its name. The package fills it, so that a chain can name the others and be one of them."""

from rebalance.methods.method import Method

METHODS: dict[str, Method] = {}
