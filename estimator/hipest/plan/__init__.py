"""Stage 6: every figure."""
