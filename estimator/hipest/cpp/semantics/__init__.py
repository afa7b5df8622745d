"""What the syntax tree means: declarations, types, values and where values go."""
