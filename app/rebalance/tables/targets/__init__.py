"""From a target to strata: one file for each kind of target."""
