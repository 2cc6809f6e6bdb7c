"""Splits and folds that do not leak."""
