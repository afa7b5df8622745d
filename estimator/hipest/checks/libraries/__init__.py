"""Checks of how the names and types of the runtime and the libraries are used."""
