"""One file for each kind of rule between columns: the rule, and the search for it. Formulas have several searches."""
