"""One file for each kind of rule between columns. `triples`, `spans` and `weighted` each search for formulas."""
