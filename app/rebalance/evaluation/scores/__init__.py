"""Thresholds and calibration, for the scores of a model that the user has trained."""
