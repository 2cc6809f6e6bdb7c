"""Methods that run others in turn."""
