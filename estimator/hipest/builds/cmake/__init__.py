"""CMake: its syntax, and its evaluation."""
