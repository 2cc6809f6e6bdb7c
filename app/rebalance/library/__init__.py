"""The operations as Python calls in this process."""
