"""Checks a scan against the real hipify-perl and a HIP compiler. `run.py` has the steps."""
