"""Checks of C++ that nvcc accepts and clang refuses or compiles otherwise."""
