"""Loads the knowledge in `rules/` and looks names up in it."""
