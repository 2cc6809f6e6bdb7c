"""One file for each kind of rule between columns. `triples`, `spans`, `weighted` and `compound` find formulas."""
