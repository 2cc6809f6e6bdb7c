"""Tries a candidate on a fold: resample its training rows, fit a classifier, and score its test rows."""
