"""Methods that drop the rows that fail a rule."""
