"""C++ as the checks see it: a syntax tree for each file, and what can be asked about its nodes.

`program` is the place to start. `syntax` knows nothing of the project, and `semantics` builds on both.
"""
