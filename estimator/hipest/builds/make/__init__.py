"""Make: its syntax, and its evaluation."""
