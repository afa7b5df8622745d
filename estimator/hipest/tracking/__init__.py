"""The port over time: baselines, gates and history."""
