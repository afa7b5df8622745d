"""What the lanes of a wavefront do. `analysis.py` opens with the algorithm."""
