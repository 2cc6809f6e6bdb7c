"""Methods that leave the rows alone."""
