"""One file for each kind of rule within a column: the rule, and the search for it."""
