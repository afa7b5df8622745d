"""The project around the C++ sources: Python code and packages, build files and containers."""
