"""Meson: its grammar, its values, and what its functions build."""
