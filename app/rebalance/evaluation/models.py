"""Where the cluster finds the classifiers' libraries."""

from rebalance.evaluation.trials.classifiers import load_libraries as load_libraries
