"""Gives each mention its verdict for one target and ROCm release, and folds mentions into sites."""
