"""Methods that cut classes to a size."""
