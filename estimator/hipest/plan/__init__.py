"""Stage 6: every figure, made once.

`estimate` fills in a result: its `items`, `components`, `grade` and prices. What a report shows besides is
made from the result alone, by `figures`, `first_port`, `next_steps`, `breakdown`, `rollups` and `what_if`.
All price by `pricing`.
"""
