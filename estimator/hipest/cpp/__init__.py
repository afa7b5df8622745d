"""C++ as the checks see it: packed by extraction, then parsed statement by statement, on demand.

`docs/checks.md` lists what can be asked.
"""
