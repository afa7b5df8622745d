"""The project around the C++ sources: Python code and packages, build files and containers."""

from hipest.ecosystem.survey import Survey, survey

__all__ = ["Survey", "survey"]
