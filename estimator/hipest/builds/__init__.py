"""What a project's build does, worked out without running any of it. `evaluate` is the place to start."""
