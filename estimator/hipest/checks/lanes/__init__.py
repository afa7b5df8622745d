"""Checks of code that counts on warps of 32 independent lanes."""
